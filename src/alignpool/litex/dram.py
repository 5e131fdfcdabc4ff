"""The way from the block's AXI4 bus to LiteDRAM's crossbar."""

from litedram.common import LiteDRAMNativePort
from litedram.frontend.axi import LiteDRAMAXI2NativeR, LiteDRAMAXI2NativeW
from litex.gen import LiteXModule
from litex.soc.integration.soc import SoCRegion
from litex.soc.interconnect import axi, stream
from migen import Cat, If, Mux, Signal, log2_int

BUFFER_BEATS = 32  # covers the time from a command to its data, so that reads follow each other without a gap
WAITING_WRITES = 8  # bursts whose address may come before their data


class WidePort(LiteXModule):
    """`port` is a whole multiple as wide as `narrow`, and keeps it busy in every cycle.

    LiteDRAM's own converter rests for a cycle after each command, which costs a 16-bit SDRAM a third of its speed.
    """

    def __init__(self, narrow: LiteDRAMNativePort, data_width: int) -> None:
        part = Signal(log2_int(data_width // narrow.data_width))
        self.port = wide = LiteDRAMNativePort("both", narrow.address_width - len(part), data_width)
        self.comb += [
            wide.cmd.connect(narrow.cmd, keep={"valid", "we"}),
            narrow.cmd.addr.eq(Cat(part, wide.cmd.addr)),
            wide.cmd.ready.eq(narrow.cmd.ready & (part == 2 ** len(part) - 1)),
        ]
        self.sync += If(narrow.cmd.valid & narrow.cmd.ready, part.eq(part + 1))
        for source, sink in [(wide.wdata, narrow.wdata), (narrow.rdata, wide.rdata)]:
            converter = stream.StrideConverter(source.description, sink.description)
            self.submodules += converter, stream.Pipeline(source, converter, sink)


class RangeCheck(LiteXModule):
    """Answers DECERR to each burst of `manager` that is outside `region`, and lets it write nothing.

    LiteDRAM ignores the high bits of an address, so a tensor left in the SoC's SRAM would stand for some part of the
    DRAM. Such a burst still goes on to `bus`, without strobes, and with a mark in its ID that its response brings back.
    """

    def __init__(self, manager: axi.AXIInterface, region: SoCRegion) -> None:
        mark = manager.id_width
        self.bus = bus = axi.AXIInterface(manager.data_width, manager.address_width, id_width=mark + 1)
        self.addresses = addresses = stream.SyncFIFO(bus.aw.description, WAITING_WRITES)
        self.verdicts = verdicts = stream.SyncFIFO([("outside", 1)], 2 * WAITING_WRITES)

        for request, passed in [(manager.ar, bus.ar), (manager.aw, addresses.sink)]:
            outside = (request.addr < region.origin) | (request.addr >= region.origin + region.size)
            self.comb += [request.connect(passed, omit={"id"}), passed.id.eq(Cat(request.id, outside))]
        for response, passed in [(bus.r, manager.r), (bus.b, manager.b)]:
            self.comb += [
                response.connect(passed, omit={"resp"}),
                passed.resp.eq(Mux(response.id[mark], axi.RESP_DECERR, response.resp)),
            ]

        # Write data waits for the verdict on its address. A verdict leaves with its last beat, and LiteDRAM holds only
        # one address that lacks data, so `verdicts` never has more than `addresses` and that one.
        self.comb += [
            addresses.source.connect(bus.aw),
            verdicts.sink.valid.eq(manager.aw.valid & manager.aw.ready),
            verdicts.sink.outside.eq(addresses.sink.id[mark]),
            If(verdicts.source.valid, manager.w.connect(bus.w, omit={"strb"})),
            bus.w.strb.eq(Mux(verdicts.source.outside, 0, manager.w.strb)),
            verdicts.source.ready.eq(manager.w.valid & manager.w.ready & manager.w.last),
        ]


class DramBridge(LiteXModule):
    """Serves `manager` from two ports whose memory is at `region`. The bus is at least as wide as they are.

    A port uses one bank at a time, in the order of its commands. With a port each, reads and writes open their rows
    behind each other's data, and the controller batches them to save turnarounds.
    """

    def __init__(
        self, manager: axi.AXIInterface, reads: LiteDRAMNativePort, writes: LiteDRAMNativePort, region: SoCRegion
    ) -> None:
        self.range_check = RangeCheck(manager, region)
        for half, port in [(LiteDRAMAXI2NativeR, reads), (LiteDRAMAXI2NativeW, writes)]:
            if manager.data_width > port.data_width:
                self.submodules += (wide := WidePort(port, manager.data_width))
                port = wide.port
            self.submodules += (frontend := half(self.range_check.bus, port, BUFFER_BEATS, region.origin))
            self.comb += frontend.cmd_grant.eq(1)
