# Every target first installs what it needs into .venv, with nothing but Python 3.11 to 3.13.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint results

run: .venv/installed
	$(BIN)/corebound run experiment=laws

test: .venv/installed-dev
	$(BIN)/pytest -n auto --dist loadgroup

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

results: .venv/installed-dev
	$(BIN)/python -m benchmarks.results

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
