# Each target sets up .venv first. PYTHON chooses the interpreter, and ARGS is passed on to pytest or the benchmark.
PYTHON ?= python3
BIN = .venv/bin
PYTEST = PYTHONDONTWRITEBYTECODE= OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadgroup

.PHONY: demo test test-slow lint bench speed reference examples check-venv

demo: .venv/.core
	$(BIN)/cfsql --db demo.db import data/u.data
	$(BIN)/cfsql --db demo.db recommend 1 -n 10

# The tests start many processes, which need cached bytecode to start quickly, and no threads of OpenBLAS's.
test: .venv/.test
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: .venv/.test
	$(PYTEST) -m slow $(ARGS)

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.core
	$(BIN)/python benchmarks/suite.py $(ARGS)

speed: .venv/.core
	$(BIN)/python benchmarks/compare.py $(ARGS)

reference: .venv/.core
	$(BIN)/python docs/make_reference.py

examples: .venv/.core
	$(BIN)/python docs/make_examples.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15))' || \
		{ echo "cfsql needs Python 3.15, and $(PYTHON) is $$($(PYTHON) -V 2>&1): run make PYTHON=python3.15"; exit 1; }
	$(PYTHON) -m venv .venv

# Also for a .venv that an older Python made.
check-venv: | $(BIN)/python
	@$(BIN)/python -c 'import sys; sys.exit(sys.version_info < (3, 15))' || \
		{ echo "cfsql needs Python 3.15, and .venv has $$($(BIN)/python -V 2>&1): delete .venv"; exit 1; }

.venv/.core: pyproject.toml | check-venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.test: pyproject.toml | check-venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[test,lint]'
	@touch $@ .venv/.core
