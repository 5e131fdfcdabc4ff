import json
from pathlib import Path
from unittest import mock

import pytest
from amaranth.back import rtlil
from amaranth.hdl import Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib import contracts
from alignpool.hdl.lib.contracts import require, require_steady
from alignpool.hdl.memory.axi import block_signature
from alignpool.sim.bench import Bench, build_bench
from alignpool.sim.netlist import write_netlist
from alignpool.spec.config import Config
from alignpool.spec.errors import DeviceError
from alignpool.support.tools import YOSYS
from tests.hdl.bench import drive, simulate

ANY_PLATFORM = object()


class Unit(wiring.Component):
    value: In(4)
    enable: In(1)
    total: Out(4)

    def elaborate(self, platform):
        m = Module()
        m.d.sync += self.total.eq(self.total + self.value)
        require(m, "the value is below 9", self.value < 9, given=self.enable)
        require_steady(m, "the top bit holds", self.value[-1], given=self.enable)
        return m


def run(values, enables, in_reset=False):
    unit, reset = Unit(), Signal(init=in_reset)

    async def bench(ctx):
        for value, enable in zip(values, enables, strict=True):
            drive(ctx, unit, value=value, enable=enable)
            await ctx.tick()
        ctx.set(unit.enable, 0)
        for _ in range(2):
            await ctx.tick()
        assert ctx.get(unit.total) == (0 if in_reset else (sum(values) + 2 * values[-1]) % 16)

    simulate(ResetInserter(reset)(unit), bench)


@pytest.mark.parametrize(("values", "text"), [([8, 9], "the value is below 9"), ([7, 8], "the top bit holds")])
def test_a_breach_fails_with_its_text_unless_it_is_not_given_or_in_reset(values, text):
    run(values, [0, 0])
    run(values, [0, 1], in_reset=True)
    with pytest.raises(AssertionError, match=f"it must hold that {text}"):
        run(values, [0, 1])


def test_a_contract_that_is_kept_is_silent():
    run([1, 7, 8, 8], [1, 1, 0, 1])


class Counting(wiring.Component):
    """Has the block's ports, and two levels down a unit whose value counts the cycles."""

    def __init__(self):
        super().__init__(block_signature(Config()))

    def elaborate(self, platform):
        m = Module()
        m.submodules.outer = outer = Module()
        outer.submodules.inner = unit = Unit()
        m.d.sync += unit.value.eq(unit.value + 1)
        m.d.comb += [unit.enable.eq(unit.value == 12), self.idle.eq(1)]
        return m


def test_the_compiled_simulator_names_the_unit_whose_contract_is_broken():
    key = [Path(__file__), Path(contracts.__file__)]
    bench = Bench(Config(), build=build_bench(key, lambda folder: write_netlist(Counting(), folder), Config().lanes))
    bench.step(10)
    with pytest.raises(
        DeviceError, match=r"a contract is broken in outer\.inner: it must hold that the value is below 9"
    ):
        bench.step(10)


def test_a_design_for_a_platform_has_no_assertion_and_synthesis_keeps_no_cell_of_a_contract(tmp_path):
    def cells(platform):
        (tmp_path / "unit.il").write_text(rtlil.convert(Unit(), platform=platform))
        assert YOSYS.run(tmp_path, "-p", "read_rtlil unit.il; proc; flatten; opt_clean; write_json unit.json") == 0
        kept = json.loads((tmp_path / "unit.json").read_text())["modules"]["top"]["cells"]
        return sorted(cell["type"] for cell in kept.values() if cell["type"] != "$scopeinfo")

    assert "$check" in rtlil.convert(Unit()) and "$check" not in rtlil.convert(Unit(), platform=ANY_PLATFORM)
    with mock.patch(f"{__name__}.require"), mock.patch(f"{__name__}.require_steady"):
        without_contracts = cells(None)
    assert cells(ANY_PLATFORM) == without_contracts
