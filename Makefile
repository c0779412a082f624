PYTHON ?= python3
# Two environments, because transformers needs tokenizers 0.23 and a plain install gives 1.x.
OLD := .venv-0.23
NEW := .venv

.PHONY: demo test lint benchmark

demo: $(NEW)/ready
	$(NEW)/bin/python examples/demo.py

test: lint $(NEW)/ready
	$(OLD)/bin/python -m pytest -q -n 2
	$(NEW)/bin/python -m pytest -q -n 2

lint: $(OLD)/ready
	$(OLD)/bin/ruff check .
	$(OLD)/bin/ruff format --check .
	$(OLD)/bin/mypy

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
