# Each target sets up .venv first. PYTHON chooses the interpreter, and ARGS is passed on to pytest or the benchmark.
PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint bench speed reference

demo: .venv/.core
	$(BIN)/cfsql --db demo.db import data/u.data
	$(BIN)/cfsql --db demo.db recommend 1 -n 10

test: .venv/.test
	$(BIN)/python -m pytest -n auto --maxprocesses 4 $(ARGS)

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

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[test,lint]'
	@touch $@ .venv/.core
