"""What keeps the RTL safe to change: each unit has its test, each port its line, and each signal one name."""

import ast
import re
from pathlib import Path

import pytest
from amaranth.lib import wiring

from alignpool.hdl.block import Block
from alignpool.hdl.board.system import System
from alignpool.sim.netlist import Design
from alignpool.spec.config import Config
from tests.hdl.cases import NARROW

ROOT = Path(__file__).parents[2]

TOPS = {
    "board": lambda: System(Config(address_bits=14), divisor=4, single_port=False),
    "cache and narrow bus": lambda: Block(NARROW),
}


@pytest.fixture(scope="module", params=TOPS)
def design(request):
    """Between them, these have every unit of the block."""
    return Design(TOPS[request.param]())


def test_each_component_has_a_test_file_of_its_name():
    def has_test(unit):
        folder = ROOT / "tests" / ("" if unit.parts[0] == "board" else "hdl") / unit.parent
        return (folder / f"test_{unit.name}").exists()

    sources = {path.relative_to(ROOT / "hdl"): path.read_text("utf-8") for path in ROOT.glob("hdl/**/*.py")}
    units = [unit for unit, text in sources.items() if re.search(r"^class \w+\(.*Component\):", text, re.MULTILINE)]
    assert {unit.as_posix() for unit in units if not has_test(unit)} == set()


def test_each_component_lists_exactly_its_ports(design):
    origins = [origin for fragment in design.fragments.values() for origin in fragment.origins or ()]
    components = [origin for origin in origins if type(origin).__module__.startswith("alignpool")]
    for component in components:
        if isinstance(component, wiring.Component):
            lines = re.findall(r"^\s+(\w+(?:, \w+)*):", component.__doc__.partition("Ports:")[2], re.MULTILINE)
            assert set(", ".join(lines).split(", ")) == set(component.signature.members), type(component)


def test_no_signal_is_unnamed(design):
    assert not [name for name, signal in design.signals() if "unnamed" in name or signal.name.startswith("$")]


def test_a_variable_is_the_name_of_its_signal():
    for path in ROOT.glob("hdl/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            match node:
                case ast.Assign(targets=[ast.Name(id=variable)], value=ast.Call(keywords=keywords)):
                    for name in (keyword.value for keyword in keywords if keyword.arg == "name"):
                        text = name.values[0] if isinstance(name, ast.JoinedStr) else name
                        if isinstance(text, ast.Constant):
                            assert text.value.rstrip("_") == variable, f"{path.name}:{node.lineno}"
