PYTHON ?= python3
BIN := .venv/bin
DATA ?= ../shared/data

.PHONY: demo test bench

demo: .venv/train
	$(BIN)/nirvis demo

test: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

bench: .venv/bench
	$(BIN)/python -m benchmarks $(DATA) $(ONLY)

# A stamp for each extra, so that pip runs again only when the requirements change.
.venv/train .venv/dev .venv/bench: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$(@F)]"
	touch $@
