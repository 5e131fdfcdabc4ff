"""The block as an Amaranth component."""

import subprocess
import sys
from pathlib import Path

import alignpool.hdl
import alignpool.hdl.block


def test_the_public_name():
    assert alignpool.hdl.Block is alignpool.hdl.block.Block and not hasattr(alignpool.hdl, "Blok")


def test_amaranth_is_loaded_only_on_demand():
    code = "import sys, alignpool, alignpool.hdl; print('amaranth' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_the_example():
    script = Path(__file__).parents[2] / "examples/amaranth_design.py"
    output = subprocess.check_output([sys.executable, script], text=True, timeout=300)
    assert output.startswith("fault: NONE;") and "\n0 of 16 results are wrong" in output
