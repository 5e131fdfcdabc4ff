"""The AXI4 reader: descriptors, boxes and pixels."""

from typing import Any

from amaranth.hdl import Module, Mux, ResetInserter, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from alignpool.hdl import layouts
from alignpool.hdl.boxes.box_reader import box_bus
from alignpool.hdl.control.descriptor_loader import descriptor_bus
from alignpool.hdl.lib.pipeline import assign, fired, flagged, registered
from alignpool.hdl.lib.queues import Ring, pull
from alignpool.hdl.memory import axi
from alignpool.hdl.memory.address_channel import AddressChannel
from alignpool.hdl.memory.burst_planner import BurstPlanner
from alignpool.hdl.walk.walker import READ_SLACK
from alignpool.spec.config import Config

BOX_ID = 1


class Reader(wiring.Component):
    """Asks only for pixels that its FIFO has space for, so it never holds the read data channel up.

    Until the job is `cleared`, data with ID 0 is its descriptor. `clear` empties the queues; the bus must be `quiet`.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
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
                "pixels": Out(pull(layouts.lanes(config, 8))),
                "clear": In(1),
                "cleared": In(1),
                "halt": In(1),
                "beat": Out(1),
                "error": Out(1),
                "quiet": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        # Half of the FIFO may be promised; the other half covers the bursts that start before the count catches up.
        depth = max(config.line_words, 8 * config.burst_words)
        planner, fifo = BurstPlanner(config, patience=2, slack=READ_SLACK), Ring(layouts.lanes(config, 8), depth)
        m.submodules.planner = ResetInserter(self.clear)(planner)
        m.submodules.fifo = ResetInserter(self.clear)(fifo)
        m.submodules.channel = channel = AddressChannel(config)
        connect(m, flipped(self.requests), planner.i)
        connect(m, fifo.o, flipped(self.pixels))
        connect(m, channel.o, flipped(self.ar))
        m.d.comb += [self.room.eq(planner.room), self.quiet.eq(channel.quiet)]

        promised = Signal(range(depth))
        asked = registered(m, Mux(fired(planner.o), planner.o.payload.last_beat + 1, 0), "asked")
        m.d.sync += promised.eq(Mux(self.clear, 0, promised + asked - flagged(m, self.pixels.take, "taken")))

        descriptor, box, chosen = self.descriptor.burst, self.boxes.address, channel.i.payload
        with m.If(~self.cleared):
            m.d.comb += [channel.i.valid.eq(descriptor.valid), chosen.burst.eq(descriptor.payload)]
            m.d.comb += descriptor.ready.eq(channel.i.ready)
        with m.Elif(box.valid):
            m.d.comb += [channel.i.valid.eq(1), chosen.id.eq(BOX_ID), chosen.burst.address.eq(box.payload)]
            m.d.comb += box.ready.eq(channel.i.ready)
        with m.Else():
            m.d.comb += [channel.i.valid.eq(planner.o.valid & ~promised[-1]), chosen.burst.eq(planner.o.payload)]
            m.d.comb += planner.o.ready.eq(channel.i.ready & ~promised[-1])

        r = self.r.payload
        failed, word = axi.failed(r.resp), registered(m, r.data, "word")
        good = self.r.valid & ~failed
        m.d.comb += self.r.ready.eq(1)
        m.d.sync += [self.beat.eq(self.r.valid), self.error.eq(self.r.valid & failed)]
        answered = flagged(m, self.r.valid & r.last, "answered")
        m.d.comb += assign(channel, address_high=self.address_high, halt=self.halt, answered=answered)
        for port, wanted in [
            (self.descriptor.data, (r.id != BOX_ID) & ~self.cleared),
            (fifo.i, (r.id != BOX_ID) & self.cleared),
            (self.boxes.data, r.id == BOX_ID),
        ]:
            m.d.sync += port.valid.eq(good & wanted)
            m.d.comb += port.payload.eq(word)
        return m
