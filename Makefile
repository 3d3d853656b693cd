PYTHON ?= python3
BIN := .venv/bin
DATA ?= ../shared/data
CORE_TESTS := tests/cli tests/faces tests/keypoints tests/media/test_files.py tests/models tests/stored \
	tests/experiments/test_breakdown.py tests/gallery/test_gallery.py tests/tracking

.PHONY: demo test test-lowest bench

demo: .venv/serve
	$(BIN)/nirvis demo

test: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

# What needs no extra, on the lowest version that we declare of each dependency.
test-lowest: .venv/lowest/ready
	.venv/lowest/bin/pytest $(CORE_TESTS)

.venv/lowest/ready: pyproject.toml .venv/dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --resolution lowest-direct --editable .
	$(BIN)/uv pip install --quiet --python $(@D) pytest hypothesis
	touch $@

bench: .venv/bench
	$(BIN)/python -m benchmarks $(DATA) $(ONLY)

# A stamp for each extra, so that pip runs again only when the requirements change.
.venv/serve .venv/dev .venv/bench: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$(@F)]"
	touch $@
