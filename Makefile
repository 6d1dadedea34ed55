# Each target sets up what it needs in .venv, and touches nothing outside this folder.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint mutants

demo: .venv/.product
	$(BIN)/fvdevice demo

test: .venv/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

mutants: .venv/.mutants
	$(BIN)/python -m tests.mutants

.venv/.product: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	@touch $@

.venv/.dev: .venv/.product
	$(INSTALL) --editable ".[dev]"
	@touch $@

.venv/.mutants: .venv/.product
	$(INSTALL) --editable ".[mutants]"
	@touch $@
