"""The export with a family's primitives."""

import json

import pytest
from amaranth import Module, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib.multiplier import multiply
from alignpool.spec.errors import InputError
from alignpool.synth import flow
from alignpool.synth.export.platforms import platform_for
from alignpool.synth.export.verilog import convert
from alignpool.synth.families import ECP5


class TwoLanes(wiring.Component):
    left: In(signed(9))
    right: In(signed(9))
    weight: In(5)
    products: Out(28)

    def elaborate(self, platform):
        m = Module()
        for index, value in enumerate([self.left, self.right]):
            m.d.comb += self.products.word_select(index, 14).eq(
                multiply(m, value, self.weight, name="lane", index=index)
            )
        return m


def test_portable_verilog_has_none():
    text = convert(TwoLanes(), "top").text
    assert " * " in text and "MULT18X18D" not in text and "TRELLIS_FF" not in text


def test_each_multiplier_keeps_its_own_registers_through_synthesis():
    netlist = flow.synthesise({"top.v": convert(TwoLanes(), "top", "ecp5").text}, ECP5)
    assert (netlist.area.dsps, netlist.area.ffs) == (2, 2 * (9 + 5))
    top = json.loads(netlist.file.read_text())["modules"]["top"]
    dsps = [cell for cell in top["cells"].values() if cell["type"] == "MULT18X18D"]
    assert [cell["parameters"]["REG_OUTPUT_CLK"] for cell in dsps] == ["CLK0"] * 2
    products = sorted([cell["connections"][f"P{bit}"][0] for bit in range(14)] for cell in dsps)
    assert products == sorted([top["ports"]["products"]["bits"][:14], top["ports"]["products"]["bits"][14:]])


def test_an_unknown_family_is_refused():
    with pytest.raises(InputError, match="family is 'gowin'"):
        platform_for("gowin")
