PYTHON ?= python3
# transformers needs tokenizers 0.23, and a plain install gives 1.x. A third environment has the
# lowest version that pyproject.toml allows of each dependency, beside transformers 4.
OLD := .venv-0.23
NEW := .venv
LOWEST := .venv-lowest
PYTEST := -m pytest -q
TWO_WORKERS := -n 2 --dist worksteal
# Most modules of torch and transformers are never imported, so compiling them all is a waste.
INSTALL := -m pip install -q --no-compile
# Many tests start a process, which would compile the package anew each time without its bytecode.
unexport PYTHONDONTWRITEBYTECODE

# Every test runs on 0.23. The other two environments repeat those in which they could differ.
NOT_ABOUT_TOKENIZERS := read kernels spm bpe/test_proof.py interop/test_merge_proof.py test_imports.py
LOWEST_TESTS := hf_unigram_fix $(addprefix tests/, \
	kernels unigram bpe spm read corpus pretokenize hf cli stock released \
	interop/test_adapter.py interop/test_gguf_files.py tasks/test_convert.py tasks/test_sweep.py \
	tasks/test_resize_outcomes.py defaults/test_originals.py \
	test_drop_in.py test_other_loaders.py test_trainer.py)

.PHONY: demo check test test-0.23 test-others coverage lint benchmark

demo: $(NEW)/ready
	$(NEW)/bin/python examples/demo.py

check: lint
	$(OLD)/bin/python $(PYTEST) $(TWO_WORKERS) -m "not slow"

# The environments run side by side, so that no core waits.
test:
	$(MAKE) -j 3 lint $(NEW)/ready $(LOWEST)/ready
	$(MAKE) -j 2 --output-sync test-0.23 test-others

# With the tests on every core, threads of torch would only get in each other's way.
test: export OMP_NUM_THREADS := 1

test-0.23: $(OLD)/ready
	$(OLD)/bin/python $(PYTEST) $(TWO_WORKERS)

test-others: $(NEW)/ready $(LOWEST)/ready $(OLD)/ready
	NUMBA_BOUNDSCHECK=1 $(LOWEST)/bin/python $(PYTEST) -m "not slow" $(LOWEST_TESTS)
	$(NEW)/bin/python $(PYTEST) -m "not slow or also_on_1x" $(NOT_ABOUT_TOKENIZERS:%=--ignore tests/%)

coverage: $(OLD)/ready
	NUMBA_DISABLE_JIT=1 $(OLD)/bin/python $(PYTEST) $(TWO_WORKERS) -m "not slow and not compiled" \
		--cov --cov-report=term-missing:skip-covered

lint: $(OLD)/ready
	$(OLD)/bin/ruff check .
	$(OLD)/bin/ruff format --check .
	$(OLD)/bin/mypy
	$(OLD)/bin/lint-imports

benchmark: $(OLD)/ready
	$(OLD)/bin/python -m benchmarks $(ARGS)

$(NEW)/ready: pyproject.toml
	$(PYTHON) -m venv $(NEW)
	$(NEW)/bin/python $(INSTALL) -e ".[test]" "tokenizers>=1"
	touch $@

$(OLD)/ready: pyproject.toml
	$(PYTHON) -m venv $(OLD)
	$(OLD)/bin/python $(INSTALL) -e ".[dev]" "tokenizers<1" "torch==2.13.0"
	touch $@

$(LOWEST)/ready: pyproject.toml
	$(PYTHON) -m venv $(LOWEST)
	$(PYTHON) .ci/lowest.py > $(LOWEST)/lowest.txt
	$(LOWEST)/bin/python $(INSTALL) -e ".[test]" -r $(LOWEST)/lowest.txt "transformers==4.57.*"
	touch $@
