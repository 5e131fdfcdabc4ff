"""Shows that the tests of `make test` can fail: each planted fault goes into a copy of the tree, and must be caught."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults.planted import PLANTED

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
NO_LOGIC = {"__init__", "layouts", "pipeline"}
STILL_BUILDS = """
from amaranth.back import rtlil
from alignpool.hdl import block
rtlil.convert(block.Block(block.Config()))
print(block.__file__)
"""


def copy_tree(folder):
    for name in ("src", "golden", "hdl", "sim", "synth", "tests"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("*.egg-info"))
    shutil.copy(ROOT / "pyproject.toml", folder)


def run_tests(folder, files, **settings):
    options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(folder / "src"), **settings}, "text": True}
    assert subprocess.check_output([sys.executable, "-c", STILL_BUILDS], **options).startswith(str(folder))
    command = [sys.executable, "-m", "pytest", "-xq", "--tb=line", "-m", "not slow and not torch", *files]
    return subprocess.run(command, stdout=subprocess.PIPE, **options)


def test_every_unit_has_a_planted_fault():
    assert {fault.unit for fault in PLANTED.values()} == {path.stem for path in ROOT.glob("hdl/*.py")} - NO_LOGIC


def test_an_unchanged_copy_passes(tmp_path):
    copy_tree(tmp_path)
    result = run_tests(tmp_path, sorted({fault.tests for fault in PLANTED.values()}))
    assert result.returncode == pytest.ExitCode.OK, result.stdout


@pytest.mark.parametrize("name", PLANTED)
def test_it_is_caught(tmp_path, name):
    fault = PLANTED[name]
    copy_tree(tmp_path)
    path = tmp_path / "hdl" / f"{fault.unit}.py"
    source = path.read_text("utf-8")
    assert source.count(fault.right) == 1, f"{path.name} has changed; plant this fault anew"
    path.write_text(source.replace(fault.right, fault.wrong), "utf-8")
    # A cache of its own keeps faulty builds out of the user's.
    result = run_tests(tmp_path, [fault.tests], ALIGNPOOL_CACHE=str(tmp_path / "cache"))
    assert result.returncode == pytest.ExitCode.TESTS_FAILED, "the fault went unnoticed"
    assert "failed on the simulator" not in result.stdout and "could not write the Verilog" not in result.stdout
    print(f"\n{name}: {next(line for line in result.stdout.splitlines() if line.startswith('FAILED'))}")
