"""`alignpool export`, and the tools that an integrator would point at its folder."""

import re
import subprocess
from pathlib import Path

import pytest

from alignpool.cli import main
from alignpool.hdl import Block
from alignpool.support.tools import YOSYS
from alignpool.synth.export.folder import MANIFEST, PATENT, export
from alignpool.synth.export.register_page import register_page
from alignpool.synth.export.verilog import verilog
from tests.export.builds import BUILDS

DOCS = Path(__file__).parents[2] / "docs"
RTL, CORE = "alignpool.v", "alignpool.core"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ip")
    assert main(["export", "-o", str(folder)]) == 0
    return folder


def test_the_core_names_every_source(folder):
    named = set(re.findall(r"^ +- ([\w./]+)", (folder / CORE).read_text(), re.MULTILINE))
    assert named == {path.relative_to(folder).as_posix() for path in folder.glob("*/*")}


def test_each_module_has_a_file_and_the_single_file_has_them_all(folder):
    whole = (folder / RTL).read_text()
    assert sorted(re.findall(r"^module (\w+)", whole, re.M)) == sorted(path.stem for path in folder.glob("rtl/*"))
    for path in folder.glob("rtl/*"):
        (module,) = re.findall(r"^module .*?^endmodule", path.read_text(), re.M | re.S)
        assert module.startswith(f"module {path.stem} ") and module in whole


def test_names_and_comments_come_from_the_source(folder):
    assert not re.search(r"\\|\b_\d+_\b|\w__\w|\$(?!signed)", re.sub(r"//.*", "", (folder / RTL).read_text()))
    assert not re.search(r"//.*\\[ux]\w+", (folder / RTL).read_text()), "a docstring's symbol has no ASCII form"
    block = (folder / "rtl/alignpool_block.v").read_text()
    assert f"// {Block.__doc__.splitlines()[0]}\n" in block and " m_axi_ar_payload_addr," in block


def test_the_patent_line_is_the_projects(folder):
    for readme in (folder / "README.md", DOCS.parent / "README.md"):
        assert PATENT in " ".join(readme.read_text("utf-8").split())


def test_two_builds_share_a_chip(folder, tmp_path):
    assert main(["export", "-o", str(tmp_path), "--preset", "small", "--prefix", "tiny"]) == 0
    files = [*tmp_path.glob("rtl/*"), tmp_path / "tiny.v"]
    assert (
        all(path.name.startswith("tiny") for path in files) and "name: ::tiny:" in (tmp_path / "tiny.core").read_text()
    )
    assert not any("alignpool" in re.sub(r"//.*", "", path.read_text()).lower() for path in files)
    command = ["iverilog", "-g2005", "-Wall", "-tnull", "-salignpool", "-stiny", *folder.glob("rtl/*"), *files[:-1]]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stderr == ""


def test_the_verilog_has_no_initial_state_and_nothing_of_this_machine(folder):
    text = (folder / RTL).read_text()
    assert text.isascii() and not re.search(r"\.py:\d|(?<!\w)/\w+/", text)
    assert not re.search(r"\binitial\b|\breg [^;,]*=", re.sub(r"//.*", "", text))


def test_the_guide_lists_every_pin(folder):
    top = re.search(r"^module alignpool \((.*?)\);", (folder / RTL).read_text(), re.MULTILINE | re.DOTALL)[1]
    guide, pins = (DOCS / "integration.md").read_text("utf-8"), re.findall(r"(\w+),?$", top, re.MULTILINE)
    assert len(pins) > 50 and [pin for pin in pins if f"`{re.sub('^._axi_', '', pin)}`" not in guide] == []


def test_every_ram_can_be_replaced(folder, tmp_path):
    own = tmp_path / "own.v"
    own.write_text(re.sub(r"^`.*", "", (folder / "rtl/alignpool_ram.v").read_text(), flags=re.MULTILINE))
    command = ["iverilog", "-g2005", "-DALIGNPOOL_EXTERNAL_RAM", "-tnull", "-s", "alignpool", folder / RTL]
    missing = subprocess.run(command, capture_output=True, text=True).stderr
    assert f"alignpool_ram referenced {len(verilog(BUILDS['default']).rams)} times" in missing
    assert len(re.findall(r"\breg .*\];", (folder / RTL).read_text())) == 1, "an array outside alignpool_ram"
    subprocess.run([*command, own], check=True)


def test_options_reach_the_build(tmp_path):
    options = "--preset pool --lanes 8 --address-bits 40 --max-burst 256 --cache 0b1111 --prot 1"
    assert main(["export", "-o", str(tmp_path / "new" / "ip"), *options.split()]) == 0
    assert (tmp_path / "new" / "ip" / RTL).read_text() == verilog(BUILDS["options"]).text


@pytest.mark.parametrize(
    "option",
    ["--address-bits=65", "--max-burst=3", "--cache=16", "--prot=-1"]
    + [f"--prefix={name}" for name in ("", "2x", "a-b", "../up", "Npu", "small", "é", "a" * 65)],
)
def test_a_bad_option_is_one_line_and_writes_nothing(tmp_path, capsys, option):
    assert main(["export", "-o", str(tmp_path / "ip"), option]) == 1
    assert capsys.readouterr().err.count("\n") == 1 and not (tmp_path / "ip").exists()


def test_it_replaces_its_own_files_and_nobody_elses(folder, tmp_path, capsys):
    assert main(["export", "-o", str(folder)]) == 0
    (tmp_path / "README.md").write_text("mine")
    assert main(["export", "-o", str(tmp_path)]) == main(["export", "-o", str(tmp_path / "README.md")]) == 1
    assert "README.md" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def listing(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_second_export_leaves_nothing_of_the_first(folder, tmp_path):
    export(BUILDS["small"], tmp_path, "tiny")
    mine = {Path(name): b"mine" for name in ("rtl/tiny_wrapper.v", "rtl/alignpool_pads.v", "notes.md")}
    for name, contents in mine.items():
        (tmp_path / name).write_bytes(contents)
    export(BUILDS["default"], tmp_path)
    assert listing(tmp_path) == listing(folder) | mine


def test_a_file_of_the_users_beside_an_export_is_not_replaced(tmp_path, capsys):
    export(BUILDS["small"], tmp_path, "tiny")
    (tmp_path / "rtl/alignpool_ram.v").write_text("mine")
    before = listing(tmp_path)
    assert main(["export", "-o", str(tmp_path)]) == 1
    assert "rtl/alignpool_ram.v" in capsys.readouterr().err and listing(tmp_path) == before


def test_a_folder_with_a_core_and_no_manifest_is_an_export(folder, tmp_path):
    for name in (RTL, CORE, "README.md"):
        (tmp_path / name).write_text("old")
    export(BUILDS["default"], tmp_path)
    assert listing(tmp_path) == listing(folder)


def test_a_manifest_reaches_nothing_outside_its_folder(tmp_path):
    (tmp_path / "ip").mkdir()
    (tmp_path / "mine.v").write_text("mine")
    (tmp_path / "ip" / MANIFEST).write_text(f"../mine.v\n{tmp_path / 'mine.v'}\n")
    export(BUILDS["default"], tmp_path / "ip")
    assert (tmp_path / "mine.v").read_text() == "mine"


def test_the_register_page_is_current():
    assert (DOCS / "registers.md").read_text("utf-8") == register_page(), "run `make docs`"


@pytest.mark.slow
@pytest.mark.parametrize("build", BUILDS)
def test_lint(tmp_path, build):
    """Verilator, Icarus and Yosys all take it without a word, and no input reaches an output within a cycle."""
    export(BUILDS[build], tmp_path)
    for command in (["verilator", "--lint-only", "-Wall"], ["iverilog", "-g2005", "-Wall", "-tnull"]):
        for sources in ([RTL], sorted(tmp_path.glob("rtl/*.v"))):
            result = subprocess.run([*command, *sources], cwd=tmp_path, capture_output=True, text=True)
            assert (result.returncode, result.stderr) == (0, "")
    script = f"read_verilog {RTL}; hierarchy -check -top alignpool; proc; flatten; opt_clean; check -assert"
    script += "; select -assert-none t:$dlatch t:$adff; select -assert-none i:* %co*:-$dff o:* %i"
    assert (YOSYS.run(tmp_path, "-q", "-p", script), YOSYS.log(tmp_path).read_text()) == (0, "")
