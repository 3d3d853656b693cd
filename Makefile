PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test

demo: .venv/train
	$(BIN)/nirvis demo

test: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

# A stamp for each extra, so that pip runs again only when the requirements change.
.venv/train .venv/dev: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$(@F)]"
	touch $@
