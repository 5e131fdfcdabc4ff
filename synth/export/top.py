"""The top module: the block's streams as the conventional AXI pins."""

from collections.abc import Iterator

from amaranth.hdl import ClockDomain, Module, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In


def _pins(block: wiring.Component | wiring.PureInterface) -> Iterator[tuple[str, wiring.Flow, Value]]:
    """`m_axi.ar.payload.addr` is `m_axi_araddr`, and `m_axi.ar.valid` is `m_axi_arvalid`."""
    for path, member, port in block.signature.flatten(block):
        channel = f"{path[0]}_{path[1]}" if path[1:] else ""
        is_struct = isinstance(member.shape, data.StructLayout)
        fields = {name: port[name] for name in member.shape.members} if is_struct else {path[-1]: port}
        yield from ((channel + name, member.flow, Value.cast(value)) for name, value in fields.items())


def pin_members(block: wiring.Component | wiring.PureInterface) -> dict[str, wiring.Member]:
    """Every pin but the clock and the reset."""
    return {name: flow(len(value)) for name, flow, value in _pins(block)}


class Top(wiring.Component):
    """int8 RoiAlign and pooling: registers on `s_axi_*` (AXI4-Lite), and memory on `m_axi_*` (AXI4).

    Everything runs on the rising edge of `aclk`. `aresetn` is synchronous and active low.
    """

    def __init__(self, block: wiring.Component) -> None:
        self._block = block
        super().__init__({"aclk": In(1), "aresetn": In(1), **pin_members(block)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.block = self._block
        m.domains.sync = sync = ClockDomain()
        m.d.comb += [sync.clk.eq(self.aclk), sync.rst.eq(~self.aresetn)]
        for name, flow, value in _pins(self._block):
            pin = getattr(self, name)
            m.d.comb += value.eq(pin) if flow == In else pin.eq(value)
        return m
