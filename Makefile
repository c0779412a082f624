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

.PHONY: demo check test test-all test-setup check-1.x check-lowest coverage lint benchmark

demo: $(NEW)/ready
	$(NEW)/bin/python examples/demo.py

check: lint
	$(OLD)/bin/python $(PYTEST) $(TWO_WORKERS) -m "not slow"

# For their quick tests, 1.x and the lowest versions get one process each, side by side. Each then
# compiles the kernels only once.
test: test-setup
	$(OLD)/bin/python $(PYTEST) $(TWO_WORKERS) -m "not thorough"
	$(MAKE) -j 2 check-1.x check-lowest
	NUMBA_BOUNDSCHECK=1 $(NEW)/bin/python $(PYTEST) $(TWO_WORKERS) -m "also_on_1x and not thorough"

test-all: test-setup
	$(OLD)/bin/python $(PYTEST) $(TWO_WORKERS)
	NUMBA_BOUNDSCHECK=1 $(NEW)/bin/python $(PYTEST) $(TWO_WORKERS) \
		--ignore tests/runtimes/test_llama_cpp.py
	$(LOWEST)/bin/python $(PYTEST) $(TWO_WORKERS) -m "not slow"

# With the tests on every core, threads of torch would only get in each other's way.
test test-all: export OMP_NUM_THREADS := 1

test-setup:
	$(MAKE) -j 3 lint $(NEW)/ready $(LOWEST)/ready

check-1.x: $(NEW)/ready
	NUMBA_BOUNDSCHECK=1 $(NEW)/bin/python $(PYTEST) -m "not slow"

check-lowest: $(LOWEST)/ready
	$(LOWEST)/bin/python $(PYTEST) -m "not slow"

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
	$(LOWEST)/bin/python $(INSTALL) -e ".[test]" -r $(LOWEST)/lowest.txt "transformers==4.57.*" jinja2
	touch $@
