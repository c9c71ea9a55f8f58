PYTHON ?= python3
BIN := .venv/bin
# Test workers already fill the cores.
test soak: export OPENBLAS_NUM_THREADS = 1

.PHONY: demo test lint soak

demo: .venv/installed
	$(BIN)/loopid demo

test: .venv/installed-dev
	$(BIN)/python -m pytest -q -rs -n auto

soak: .venv/installed-dev
	$(BIN)/python -m pytest -q -n auto -m long --timeout 0

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[dev]'
	touch $@ .venv/installed
