"""Systems other than the one that runs the tests, as far as they can be imitated."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from alignpool import cli


@pytest.mark.parametrize("command", [["demo"], ["emulate", "--board", "icebreaker"]])
def test_windows_is_pointed_to_wsl(command, monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("alignpool.support.tools.sys", type("sys", (), {"platform": "win32"}))
    assert cli.main(command) == 1
    assert capsys.readouterr().err.endswith("needs Linux or macOS; on Windows, run it in WSL\n")


@pytest.mark.parametrize(
    ("target", "advice"), [("compiler", "xcode-select --install"), ("icarus", "brew install icarus-verilog")]
)
def test_homebrew_is_asked_only_for_formulas_that_it_has(target, advice, tmp_path):
    (tmp_path / "brew").write_text('#!/bin/sh\necho "brew $*"\n')
    (tmp_path / "brew").chmod(0o755)
    command = [shutil.which("make"), "-C", Path(__file__).parents[1], target]
    result = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert advice in result.stdout + result.stderr
    assert "g++" not in result.stdout


def test_the_demo_needs_no_scikit_image(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "skimage", None)
    assert cli.main(["demo", "--device", "golden", "-o", str(tmp_path / "demo.png")]) == 0
