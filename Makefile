# Needs only Python 3.11 or later. Everything is installed under this folder, at the versions in uv.lock.
PYTHON ?= python3
UV := .tools/bin/uv
SYNC := $(UV) sync --locked --inexact --compile-bytecode --python $(PYTHON)
BIN := .venv/bin

.PHONY: demo test lint benchmark

demo: $(UV)
	$(SYNC) --no-dev
	$(BIN)/foreshock demo -o out/demo

test: $(UV)
	$(SYNC)
	$(BIN)/pytest --numprocesses auto

lint: $(UV)
	$(SYNC)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(UV)
	$(SYNC) --group benchmarks
	$(BIN)/python benchmarks/speed.py

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
