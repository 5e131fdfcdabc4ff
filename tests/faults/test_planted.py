"""Shows that the tests of `make test` can fail: each planted fault goes into a copy of the tree, and must be caught."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults.planted import PLANTED

ROOT = Path(__file__).parents[2]
NO_LOGIC = {"__init__", "layouts", "payloads"}
DOES_NOT_BUILD = ("in elaborate", "in __init__", "failed on the simulator", "could not write the Verilog")


def copy_tree(folder):
    for name in ("src", "golden", "hdl", "sim", "synth", "tests"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("*.egg-info"))
    shutil.copy(ROOT / "pyproject.toml", folder)


def run_tests(folder, files, **settings):
    options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(folder / "src"), **settings}, "text": True}
    command = [sys.executable, "-m", "pytest", "-xq", "--tb=short", "-m", "not slow and not torch", *files]
    return subprocess.run(command, stdout=subprocess.PIPE, **options)


def test_every_unit_has_a_planted_fault():
    units = {path for path in ROOT.glob("hdl/**/*.py") if path.stem not in NO_LOGIC and path.parent.name != "board"}
    assert {ROOT / fault.source for fault in PLANTED.values()} == units


def test_every_fault_still_has_its_one_place_and_its_tests():
    stale = [
        name for name, fault in PLANTED.items() if (ROOT / fault.source).read_text("utf-8").count(fault.right) != 1
    ]
    assert not stale, "the source has changed; plant these faults anew"
    assert [fault.tests for fault in PLANTED.values() if not (ROOT / fault.tests).exists()] == []


@pytest.mark.slow
def test_an_unchanged_copy_passes(tmp_path):
    copy_tree(tmp_path)
    result = run_tests(tmp_path, sorted({fault.tests for fault in PLANTED.values()}))
    assert result.returncode == pytest.ExitCode.OK, result.stdout


@pytest.mark.slow
@pytest.mark.parametrize("name", PLANTED)
def test_it_is_caught(tmp_path, name):
    fault = PLANTED[name]
    copy_tree(tmp_path)
    path = tmp_path / fault.source
    path.write_text(path.read_text("utf-8").replace(fault.right, fault.wrong), "utf-8")
    # A cache of its own keeps faulty builds out of the user's.
    result = run_tests(tmp_path, [fault.tests], ALIGNPOOL_CACHE=str(tmp_path / "cache"))
    assert result.returncode == pytest.ExitCode.TESTS_FAILED, "the fault went unnoticed"
    assert not any(sign in result.stdout for sign in DOES_NOT_BUILD), "the fault is not one that could go unnoticed"
    assert fault.named in result.stdout, "the failure does not name the place"
    print(f"\n{name}: {next(line for line in result.stdout.splitlines() if line.startswith('FAILED'))}")
