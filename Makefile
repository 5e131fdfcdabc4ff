# Every target sets up what it needs: a virtual environment here, and missing programs from the system's packages.
PYTHON ?= python3
VENV ?= .venv
TORCH_VENV ?= .venv-torch
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -n auto --dist loadfile
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

# $(call need,PROGRAM,APT PACKAGES,HOMEBREW FORMULA IF THERE IS ONE,ADVICE IF NEITHER SERVES)
need = @if command -v $(1) >/dev/null; then :; \
	elif command -v apt-get >/dev/null; then echo "Installing $(2)"; \
		$(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq $(2); \
	elif [ -n "$(3)" ] && command -v brew >/dev/null; then brew install $(3); \
	else echo "$(1) is missing: install it and run make again. $(4)" >&2; exit 1; fi

.PHONY: demo test lint docs c-example soc soc-ulx3s test-wheel test-torch test-lint test-cocotb test-driver test-formal \
	test-ranges test-soak test-planted test-netlists test-slow compiler clang icarus riscv verilator viewer

demo: $(VENV)/.base compiler
	$(BIN)/alignpool demo

test: $(VENV)/.dev compiler clang icarus riscv
	$(PYTEST) -m "not slow and not torch"

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.dev compiler
	$(BIN)/python -m alignpool.synth.export.register_page > docs/registers.md
	$(BIN)/python docs/tour.py

c-example: $(VENV)/.base compiler
	$(BIN)/python examples/c/run_on_rtl.py

# docs/litex.md describes these. OPTIONS go to the script: make soc OPTIONS="--spoil pool"
soc: $(VENV)/.litex compiler riscv verilator
	$(BIN)/python -m soc.simulate $(OPTIONS)

soc-ulx3s: $(VENV)/.litex riscv
	$(BIN)/python -m soc.ulx3s $(OPTIONS)

test-wheel: compiler
	PYTHON=$(PYTHON) tests/installed.sh

test-torch: $(TORCH_VENV)/.torch compiler
	$(TORCH_VENV)/bin/pytest -m torch

# docs/verification.md describes these. Each runs its tests in full, the slow ones included.
test-lint: TESTS = tests/export
test-cocotb: TESTS = tests/cocotb
test-driver: TESTS = tests/driver
test-formal: TESTS = tests/formal
test-ranges: TESTS = tests/golden/test_whole_ranges.py tests/hdl/boxes/test_reciprocal_rom.py
test-soak: TESTS = tests/faults --ignore tests/faults/test_planted.py
test-planted: TESTS = tests/faults/test_planted.py
test-netlists: TESTS = tests/synth/test_netlists.py
test-lint: verilator icarus
test-driver: clang riscv
test-cocotb test-planted: icarus
test-lint test-cocotb test-driver test-formal test-ranges test-soak test-planted test-netlists: $(VENV)/.dev compiler
	$(PYTEST) -m "not torch" $(TESTS)

test-slow: $(VENV)/.dev compiler icarus verilator viewer
	$(PYTEST) -m "slow and not torch"

compiler:
	$(call need,c++,g++,,On macOS: xcode-select --install)

clang:
	$(call need,clang,$(if $(shell command -v brew),llvm,clang))

icarus:
	$(call need,iverilog,iverilog,icarus-verilog)

riscv:
	$(call need,riscv64-unknown-elf-gcc,gcc-riscv64-unknown-elf,,It is GCC for bare-metal RISC-V.)

verilator:
	$(call need,verilator,verilator,verilator)

viewer:
	$(call need,gtkwave,gtkwave)
	$(call need,xvfb-run,xvfb xauth)

%/bin/pip:
	$(PYTHON) -m venv $*

$(VENV)/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	@touch $@

$(VENV)/.litex: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[litex,onnx]"
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[dev]"
	@touch $@

$(TORCH_VENV)/.torch: pyproject.toml | $(TORCH_VENV)/bin/pip
	$(TORCH_VENV)/bin/pip install -q -e ".[dev,torch]" onnxscript timm scikit-image
	@touch $@

.PRECIOUS: %/bin/pip
