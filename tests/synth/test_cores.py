from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib.ram import Ram
from alignpool.support.tools import Tool
from alignpool.synth import cores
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
