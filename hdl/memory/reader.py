"""The AXI4 reader: descriptors, boxes and pixels."""

from amaranth.build import Platform
from amaranth.hdl import Module, Mux, ResetInserter, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from alignpool.hdl import layouts
from alignpool.hdl.boxes.box_reader import box_bus
from alignpool.hdl.control.descriptor_loader import descriptor_bus
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset, fired
from alignpool.hdl.lib.queues import WordFifo, fifo_read_port
from alignpool.hdl.memory import axi
from alignpool.hdl.memory.address_channel import AddressChannel
from alignpool.hdl.memory.burst_planner import BurstPlanner
from alignpool.spec.config import Config

BOX_ID = 1


class Reader(wiring.Component):
    """Asks only for pixels that its FIFO has space for, so it never holds the read data channel up.

    Ports:
        ar, r: AXI4.
        address_high: bits 32 and up of every address.
        descriptor, boxes: their reads go before those of pixels.
        requests: for pixels, up to `request_latency` cycles after `room`.
        room: there is space for them.
        pixels: their words, in order.
        job_reset: empties the queues. The bus must be `quiet`.
        job_valid: data with ID 0 is pixels. Before, it is the descriptor.
        halt: no new burst may start.
        beat, error: a pulse for each beat, and for each that failed.
        quiet: no burst is under way.
    """

    def __init__(self, config: Config, *, request_latency: int) -> None:
        self._config, self._request_latency = config, request_latency
        bus = axi.memory_bus(config).members
        super().__init__(
            {
                "ar": bus["ar"],
                "r": bus["r"],
                "address_high": In(config.address_bits - config.offset_bits),
                "descriptor": In(descriptor_bus(config)),
                "boxes": In(box_bus(config)),
                "requests": In(stream.Signature(layouts.request(config), always_ready=True)),
                "room": Out(1),
                "pixels": Out(fifo_read_port(layouts.lanes(config, 8))),
                "job_reset": In(1),
                "job_valid": In(1),
                "halt": In(1),
                "beat": Out(1),
                "error": Out(1),
                "quiet": Out(1),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config = self._config
        # Half of the FIFO may be promised; the other half covers the bursts that start before the count catches up.
        depth = max(config.line_words, 8 * config.burst_beats)
        planner = BurstPlanner(config, patience=2, producer_latency=self._request_latency)
        fifo = WordFifo(layouts.lanes(config, 8), depth, producer_latency=None)
        m.submodules.planner = ResetInserter(self.job_reset)(planner)
        m.submodules.fifo = ResetInserter(self.job_reset)(fifo)
        m.submodules.channel = channel = AddressChannel(config)
        connect(m, flipped(self.requests), planner.i)
        connect(m, fifo.o, flipped(self.pixels))
        connect(m, channel.o, flipped(self.ar))
        m.d.comb += [self.room.eq(planner.room), self.quiet.eq(channel.quiet)]

        promised = Signal(range(depth))
        asked = delay(m, Mux(fired(planner.o), planner.o.payload.beats_minus_1 + 1, 0))
        m.d.sync += promised.eq(
            Mux(self.job_reset, 0, promised + asked - delay_with_reset(m, self.pixels.take, name="taken"))
        )

        descriptor, box, chosen = self.descriptor.burst, self.boxes.address, channel.i.payload
        with m.If(~self.job_valid):
            m.d.comb += [channel.i.valid.eq(descriptor.valid), chosen.burst.eq(descriptor.payload)]
            m.d.comb += descriptor.ready.eq(channel.i.ready)
        with m.Elif(box.valid):
            m.d.comb += [channel.i.valid.eq(1), chosen.id.eq(BOX_ID), chosen.burst.address.eq(box.payload)]
            m.d.comb += box.ready.eq(channel.i.ready)
        with m.Else():
            m.d.comb += [channel.i.valid.eq(planner.o.valid & ~promised[-1]), chosen.burst.eq(planner.o.payload)]
            m.d.comb += planner.o.ready.eq(channel.i.ready & ~promised[-1])

        r = self.r.payload
        failed = axi.failed(r.resp)
        word = delay(m, r.data)
        good = self.r.valid & ~failed
        m.d.comb += self.r.ready.eq(1)
        m.d.sync += [self.beat.eq(self.r.valid), self.error.eq(self.r.valid & failed)]
        answered = delay_with_reset(m, self.r.valid & r.last)
        m.d.comb += assign(channel, address_high=self.address_high, halt=self.halt, answered=answered)
        for port, wanted in [
            (self.descriptor.data, (r.id != BOX_ID) & ~self.job_valid),
            (fifo.i, (r.id != BOX_ID) & self.job_valid),
            (self.boxes.data, r.id == BOX_ID),
        ]:
            m.d.sync += port.valid.eq(good & wanted)
            m.d.comb += port.payload.eq(word)
        return m
