import json
import re

import pytest
from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.cli import main
from alignpool.hdl.lib.ram import Ram
from alignpool.spec.config import small
from alignpool.spec.errors import InputError
from alignpool.support.tools import Tool
from alignpool.synth import cores
from alignpool.synth.export.verilog import verilog
from alignpool.synth.families import XC7
from alignpool.synth.report import Area


class Product(wiring.Component):
    """More ports than the part has pins, and a multiplier straight from input to output."""

    def __init__(self):
        super().__init__({"i": In(stream.Signature(400, always_ready=True)), "same": Out(400), "product": Out(32)})

    def elaborate(self, platform):
        assert platform.family == "ecp5"
        m = Module()
        m.d.comb += [self.same.eq(self.i.payload), self.product.eq(self.i.payload[:16] * self.i.payload[16:32])]
        return m


def test_ports_cost_only_flip_flops_and_their_paths_are_timed_once(empty_cache, monkeypatch):
    netlist = cores.synthesise(Product())
    assert netlist.area == Area(luts=0, ffs=400 + 400 + 32, dsps=1, brams=0)
    layout = cores.place_and_route(netlist)
    assert 50 < layout.timing.fmax_mhz < 250  # the multiplier alone takes 4 ns
    assert "product" in layout.timing.path_to
    assert "Critical path report" in (layout.folder / "nextpnr-ecp5.log").read_text()

    monkeypatch.delattr(Tool, "run")
    assert cores.place_and_route(cores.synthesise(Product())) == layout


def test_lut_ram_counts_as_luts_and_block_ram_does_not():
    assert cores.synthesise(Ram(8, 16, clocked=False)).area.luts == 2 * 6
    area = cores.synthesise(Ram(36, 512, clocked=True)).area
    assert (area.luts, area.brams) == (0, 1)


@pytest.mark.slow
def test_xilinx_gives_area_in_its_own_units_and_no_clock():
    netlist = cores.synthesise(Ram(36, 1024, clocked=True), XC7)
    assert (netlist.area.brams, netlist.area.ffs) == (2, 2 * (1 + 10 + 36))  # one RAMB36, and the ports
    with pytest.raises(InputError, match="no router for xc7"):
        cores.place_and_route(netlist)


@pytest.mark.slow
def test_the_block_is_measured_as_it_is_exported():
    netlist = cores.synthesise_export(small())
    assert (netlist.folder / "block.v").read_text() == verilog(small(), family="ecp5").text
    cells = json.loads(netlist.file.read_text())["modules"]["top"]["cells"].values()
    assert {cell["parameters"]["REG_OUTPUT_CLK"] for cell in cells if cell["type"] == "MULT18X18D"} == {"CLK0"}


@pytest.mark.parametrize("option", ["--bus-bytes=8", "--pixel-cache=32", "--family=xc7", "--portable"])
def test_a_board_refuses_the_options_of_a_core(option, capsys):
    assert main(["synth", "--board", "icebreaker", option]) == 1
    assert re.search(f"{option.partition('=')[0]} (needs --core|is .* but the board's build)", capsys.readouterr().err)
