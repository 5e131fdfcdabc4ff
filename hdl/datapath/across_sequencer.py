"""Feeds the pass across: each step of the walker, for every word of its tile."""

from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.datapath.requantiser import to_code
from alignpool.hdl.lib.pipeline import assign, flagged, flow, registered
from alignpool.hdl.lib.queues import Ring, pull
from alignpool.spec.config import Config


class AcrossSequencer(wiring.Component):
    """Issues a word a cycle while its pixel has arrived and there is `room` behind the pass. `o` carries codes.

    In the packed mode two words become their even bytes and then their odd bytes, as two samples of one bin.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "steps": In(stream.Signature(layouts.pixel_step(config))),
                "pixels": In(pull(layouts.lanes(config, 8))),
                "room": In(1),
                "o": Out(flow(tag=layouts.tag(config), note=0, lanes=layouts.lanes(config, 8))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, job, step = self._config, self.job, self.steps.payload
        word = Signal(config.tile_bits)
        reads = step.action.load & ~step.fill
        issue = Signal()
        m.d.comb += [
            issue.eq(self.steps.valid & self.room & (self.pixels.available | ~reads)),
            self.pixels.take.eq(issue & reads),
            self.steps.ready.eq(issue & (word == step.last_word)),
        ]
        with m.If(issue):
            m.d.sync += word.eq(Mux(word == step.last_word, 0, word + 1))

        issued = flagged(m, issue, "issued", cycles=Ring.LATENCY)
        action = registered(m, step.action, "action", cycles=Ring.LATENCY)
        fill = registered(m, step.fill, "fill", cycles=Ring.LATENCY)
        slot = registered(m, word, "slot", cycles=Ring.LATENCY)
        arriving = [Mux(fill, job.input_zero_point, byte) for byte in self.pixels.data]
        tag = Signal(layouts.tag(config), reset_less=True)
        lanes = [Signal(8, name=f"code{lane}", reset_less=True) for lane in range(config.lanes)]

        def send(values: list[Any]) -> None:
            m.d.sync += [lane.eq(to_code(value, job)) for lane, value in zip(lanes, values, strict=True)]

        m.d.sync += [self.o.valid.eq(issued), *assign(tag, action=action, slot=slot, bin_slot=slot)]
        send(arriving)
        if config.packed:
            pair = [registered(m, byte, f"held{lane}", when=issued) for lane, byte in enumerate(arriving)] + arriving
            odds = [registered(m, byte, f"odd{lane}") for lane, byte in enumerate(pair[1::2])]
            paired, closes = issued & slot[0], registered(m, action.last, "closes")
            with m.If(flagged(m, job.packed & paired, "odds_due")):
                m.d.sync += [self.o.valid.eq(1), tag.eq(tag)]
                m.d.sync += assign(tag.action, first=0, last=closes)
                send(odds)
            with m.Elif(job.packed):
                m.d.sync += [self.o.valid.eq(paired), tag.bin_slot.eq(slot[1:]), tag.action.last.eq(0)]
                send(pair[0::2])
        m.d.comb += self.o.payload.tag.eq(tag)
        m.d.comb += [port.eq(lane) for port, lane in zip(self.o.payload.lanes, lanes, strict=True)]
        return m
