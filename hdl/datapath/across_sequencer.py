"""Feeds the pass across: each step of the walker, for every word of its tile."""

from amaranth.build import Platform
from amaranth.hdl import Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.datapath.requantiser import to_code
from alignpool.hdl.lib.pipeline import assign, assign_lanes, delay, delay_with_reset, flow
from alignpool.hdl.lib.queues import WordFifo, fifo_read_port
from alignpool.spec.config import Config


class AcrossSequencer(wiring.Component):
    """Issues a word a cycle while its pixel has arrived and there is room behind the pass.

    In the packed mode two words become their even bytes and then their odd bytes, as two samples of one bin.

    Ports:
        job: the running job.
        steps: from the walker. A step is taken with the last word of its tile.
        pixels: the words that those steps load.
        room: a word may be issued.
        issue: one is, in this cycle.
        o: the word as codes, with its tag, at most `latency` cycles after its issue. A step that negates inverts them.
        offset: what the pass adds to those codes, to give ±(code - zero point) where it centres them.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self.latency = WordFifo.LATENCY + 1 + config.packed
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "steps": In(stream.Signature(layouts.pixel_step(config))),
                "pixels": In(fifo_read_port(layouts.lanes(config, 8))),
                "room": In(1),
                "issue": Out(1),
                "o": Out(flow(tag=layouts.tag(config), count_across_minus_1=0, lanes=layouts.lanes(config, 8))),
                "offset": Out(signed(9)),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, job, step = self._config, self.job, self.steps.payload

        # Cycle 0: take the word from the reader, unless the step needs none.
        word = Signal(config.tile_bits)
        ends_tile = word == step.words_minus_1
        reads = step.action.load & ~step.padding & ~(step.lacks_last_word & ends_tile)
        m.d.comb += [
            self.issue.eq(self.steps.valid & self.room & (self.pixels.available | ~reads)),
            self.pixels.take.eq(self.issue & reads),
            self.steps.ready.eq(self.issue & ends_tile),
        ]
        with m.If(self.issue):
            m.d.sync += word.eq(Mux(ends_tile, 0, word + 1))

        # Cycle 2: the word arrives.
        arrived = delay_with_reset(m, self.issue, cycles=WordFifo.LATENCY)
        action = delay(m, step.action, cycles=WordFifo.LATENCY)
        padding = delay(m, step.padding, cycles=WordFifo.LATENCY)
        slot = delay(m, word, cycles=WordFifo.LATENCY)
        zero_code = to_code(job.input_zero_point, job)
        inversion = action.negate.replicate(8)
        arriving = [Mux(padding, zero_code, to_code(byte, job)) ^ inversion for byte in self.pixels.data]
        tag = Signal(layouts.tag(config), reset_less=True)
        codes = [Signal(8, name=f"codes_{lane}", reset_less=True) for lane in range(config.lanes)]

        plain_offset = delay(m, Mux(job.mode.centres_codes, -zero_code, 0))
        inverted_offset = delay(m, zero_code - 255)  # an inverted code is 255 less the code

        def send(values: list[Value], negate: Value) -> None:
            m.d.sync += assign_lanes(codes, values)
            m.d.sync += self.offset.eq(Mux(negate, inverted_offset, plain_offset))

        m.d.sync += [self.o.valid.eq(arrived), *assign(tag, action=action, slot=slot, bin_slot=slot)]
        send(arriving, action.negate)
        if config.packed:
            earlier = [delay(m, byte, enable=arrived, name="earlier", index=n) for n, byte in enumerate(arriving)]
            pair = earlier + arriving
            odd_bytes = [delay(m, byte, name="odd_bytes", index=n) for n, byte in enumerate(pair[1::2])]
            pair_complete = arrived & slot[0]
            odd_bytes_due = delay_with_reset(m, job.packed & pair_complete)
            odd_bytes_end_bin = delay(m, action.last)
            with m.If(odd_bytes_due):
                m.d.sync += [self.o.valid.eq(1), tag.eq(tag), *assign(tag.action, first=0, last=odd_bytes_end_bin)]
                send(odd_bytes, tag.action.negate)
            with m.Elif(job.packed):
                m.d.sync += [self.o.valid.eq(pair_complete), tag.bin_slot.eq(slot[1:]), tag.action.last.eq(0)]
                send(pair[0::2], action.negate)
        m.d.comb += [self.o.payload.tag.eq(tag), *assign_lanes(self.o.payload.lanes, codes)]
        return m
