PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint wheel-test benchmark

run: .venv/.run
	$(BIN)/bnlang compare specs/college_plans.bn

# The workers already fill the cores, so BLAS threads would only compete with them.
test: .venv/.test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs a built wheel outside the checkout, and runs the main job from there.
wheel-test: .venv/.run
	PYTHON=$(PYTHON) bash .ci/wheel

benchmark: .venv/.peers
	$(BIN)/python -m benchmarks $(ROWS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q bnlang
	touch $@

.venv/.test .venv/.dev .venv/.peers: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	$(BIN)/python -m compileall -q bnlang
	touch $@ .venv/.run
