# Every target sets up what it needs: a virtual environment here, and missing programs from the system's packages.
PYTHON ?= python3
VENV ?= .venv
TORCH_VENV ?= .venv-torch
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -n auto --dist loadfile
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

# $(call need,PROGRAM,PACKAGE)
need = @command -v $(1) >/dev/null || { echo "Installing $(2)"; \
	if command -v brew >/dev/null; then brew install $(2); \
	else $(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq $(2); fi; }

.PHONY: demo test lint test-torch compiler icarus

demo: $(VENV)/.base compiler
	$(BIN)/alignpool demo

test: $(VENV)/.dev compiler icarus
	$(PYTEST) -m "not slow and not torch"

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-torch: $(TORCH_VENV)/.torch compiler
	$(TORCH_VENV)/bin/pytest -m torch

compiler:
	$(call need,c++,g++)

icarus:
	$(call need,iverilog,$(if $(shell command -v brew),icarus-verilog,iverilog))

%/bin/pip:
	$(PYTHON) -m venv $*

$(VENV)/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[dev]"
	@touch $@

$(TORCH_VENV)/.torch: pyproject.toml | $(TORCH_VENV)/bin/pip
	$(TORCH_VENV)/bin/pip install -q -e ".[dev,torch]" timm
	@touch $@

.PRECIOUS: %/bin/pip
