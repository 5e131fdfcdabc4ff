"""`alignpool export`, and the tools that an integrator would point at its folder."""

import re
import subprocess
from pathlib import Path

import pytest

from alignpool.cli import main
from alignpool.support.tools import YOSYS
from alignpool.synth.export.folder import CORE, RTL, export
from alignpool.synth.export.memories import RAM_MODEL
from alignpool.synth.export.register_page import register_page
from alignpool.synth.export.verilog import verilog
from tests.export.builds import BUILDS

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ip")
    assert main(["export", "-o", str(folder)]) == 0
    return folder


def test_the_core_names_every_source(folder):
    named = set(re.findall(r"^ +- ([\w./]+)", (folder / CORE).read_text(), re.MULTILINE))
    assert named == {path.relative_to(folder).as_posix() for path in folder.rglob("*.[vch]")}


def test_the_verilog_has_no_initial_state_and_nothing_of_this_machine(folder):
    text = (folder / RTL).read_text()
    assert not re.search(r"\.py\b|/\w+/", text)
    assert not re.search(r"\binitial\b|\breg [^;,]*=", re.sub(r"//.*", "", text))


def test_the_guide_lists_every_pin(folder):
    top = re.search(r"^module alignpool \((.*?)\);", (folder / RTL).read_text(), re.MULTILINE | re.DOTALL)[1]
    guide, pins = (DOCS / "integration.md").read_text("utf-8"), re.findall(r"(\w+),?$", top, re.MULTILINE)
    assert len(pins) > 50 and [pin for pin in pins if f"`{re.sub('^._axi_', '', pin)}`" not in guide] == []


def test_every_ram_can_be_replaced(folder, tmp_path):
    own = tmp_path / "own.v"
    own.write_text(re.sub(r"^`.*", "", RAM_MODEL.read_text(), flags=re.MULTILINE))
    command = ["iverilog", "-g2005", "-DALIGNPOOL_EXTERNAL_RAM", "-tnull", "-s", "alignpool", folder / RTL]
    missing = subprocess.run(command, capture_output=True, text=True).stderr
    assert f"alignpool_ram referenced {len(verilog(BUILDS['default']).rams)} times" in missing
    assert len(re.findall(r"\breg .*\];", (folder / RTL).read_text())) == 1, "an array outside alignpool_ram"
    subprocess.run([*command, own], check=True)


def test_options_reach_the_build(tmp_path):
    options = "--preset pool --lanes 8 --address-bits 40 --max-burst 256 --cache 0b1111 --prot 1"
    assert main(["export", "-o", str(tmp_path / "new" / "ip"), *options.split()]) == 0
    assert (tmp_path / "new" / "ip" / RTL).read_text() == verilog(BUILDS["options"]).text


@pytest.mark.parametrize("option", ["--address-bits=65", "--max-burst=3", "--cache=16", "--prot=-1"])
def test_a_bad_option_is_one_line_and_writes_nothing(tmp_path, capsys, option):
    assert main(["export", "-o", str(tmp_path / "ip"), option]) == 1
    assert capsys.readouterr().err.count("\n") == 1 and not (tmp_path / "ip").exists()


def test_it_replaces_its_own_files_and_nobody_elses(folder, tmp_path, capsys):
    assert main(["export", "-o", str(folder)]) == 0
    (tmp_path / "README.md").write_text("mine")
    assert main(["export", "-o", str(tmp_path)]) == main(["export", "-o", str(tmp_path / "README.md")]) == 1
    assert "README.md" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_register_page_is_current():
    assert (DOCS / "registers.md").read_text("utf-8") == register_page(), "run `make docs`"


@pytest.mark.slow
@pytest.mark.parametrize("build", BUILDS)
def test_lint(tmp_path, build):
    """Verilator, Icarus and Yosys all take it without a word, and no input reaches an output within a cycle."""
    export(BUILDS[build], tmp_path)
    for command in (["verilator", "--lint-only", "-Wall"], ["iverilog", "-g2005", "-Wall", "-tnull"]):
        result = subprocess.run([*command, RTL], cwd=tmp_path, capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, "")
    script = f"read_verilog {RTL}; hierarchy -check -top alignpool; proc; flatten; opt_clean; check -assert"
    script += "; select -assert-none t:$dlatch t:$adff; select -assert-none i:* %co*:-$dff o:* %i"
    assert (YOSYS.run(tmp_path, "-q", "-p", script), YOSYS.log(tmp_path).read_text()) == (0, "")
