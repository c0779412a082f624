PYTHON ?= python3
# transformers needs tokenizers 0.23, and a plain install gives 1.x. A third environment has the
# lowest version that pyproject.toml allows of each dependency, beside transformers 4.
OLD := .venv-0.23
NEW := .venv
LOWEST := .venv-lowest
PYTEST := -m pytest -q -n 2 --dist worksteal
# Many tests start a process, which would compile the package anew each time without its bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo check test coverage lint benchmark

demo: $(NEW)/ready
	$(NEW)/bin/python examples/demo.py

check: lint
	$(OLD)/bin/python $(PYTEST) -m "not slow"

test:
	$(MAKE) -j 3 lint $(NEW)/ready $(LOWEST)/ready
	$(OLD)/bin/python $(PYTEST)
	NUMBA_BOUNDSCHECK=1 $(NEW)/bin/python $(PYTEST) --ignore tests/runtimes/test_llama_cpp.py
	$(LOWEST)/bin/python $(PYTEST) -m "not slow"

coverage: $(OLD)/ready
	NUMBA_DISABLE_JIT=1 $(OLD)/bin/python $(PYTEST) -m "not slow and not compiled" \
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
	$(NEW)/bin/python -m pip install -q -e ".[test]" "tokenizers>=1"
	touch $@

$(OLD)/ready: pyproject.toml
	$(PYTHON) -m venv $(OLD)
	$(OLD)/bin/python -m pip install -q -e ".[dev]" "tokenizers<1" "torch==2.13.0"
	touch $@

$(LOWEST)/ready: pyproject.toml
	$(PYTHON) -m venv $(LOWEST)
	$(PYTHON) .ci/lowest.py > $(LOWEST)/lowest.txt
	$(LOWEST)/bin/python -m pip install -q -e ".[test]" -r $(LOWEST)/lowest.txt "transformers==4.57.*" jinja2
	touch $@
