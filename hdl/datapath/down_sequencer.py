"""Feeds the pass down: each row step of the walker, for every word of its strip. Also places the results."""

from typing import Any

from amaranth.hdl import Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.datapath.bin_accumulator import BLOCK_RAM_LOOP
from alignpool.hdl.lib.pipeline import assign, flagged, flow, registered
from alignpool.hdl.lib.queues import Ring, pull
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Kind


def row_word(config: Config) -> data.StructLayout:
    """A result of the pass across, with the number of values in its mean."""
    return data.StructLayout(
        {"lanes": layouts.lanes(config, layouts.value_bits(config)), "last_count": config.count_bits}
    )


def takes_largest_sample(job: Any) -> Any:
    """RoiAlign's max mode. Its columns are the samples of one bin, which meet only in the pass down."""
    return (job.kind == Kind.ROI_ALIGN) & ~job.average


class DownSequencer(wiring.Component):
    """Issues a word a cycle while its input has arrived and there is `room` for its result.

    A pixel's write request follows the issue of its last word, so its data no longer waits for anything.
    `overflow` means that a row has outgrown the line buffers.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        lanes = layouts.lanes(config, layouts.value_bits(config))
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "steps": In(stream.Signature(layouts.row_step(config))),
                "rows": In(pull(row_word(config))),
                "room": In(1),
                "o": Out(flow(tag=layouts.tag(config), note=config.count_bits, lanes=lanes)),
                "writes": Out(stream.Signature(layouts.request(config), always_ready=True)),
                "overflow": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, step = self._config, self.steps.payload
        one_bin = registered(m, takes_largest_sample(self.job), "one_bin") if config.roi else Const(0)
        word = Signal(config.tile_bits)
        column = Signal(len(step.last_column))
        slot = Signal(config.line_bits)
        first_column = Signal(init=1)
        pause = Signal(BLOCK_RAM_LOOP - 1)
        pixel_ends, last_column = word == step.last_word, column == step.last_column
        row_ends = pixel_ends & last_column

        issue = Signal()
        tag = Signal(layouts.tag(config))
        m.d.comb += [
            issue.eq(self.steps.valid & ~pause[0] & self.room & (self.rows.available | ~step.action.load)),
            self.rows.take.eq(issue & step.action.load),
            self.steps.ready.eq(issue & row_ends),
        ]
        m.d.comb += assign(tag, action=step.action, slot=slot, bin_slot=slot, partial=step.partial & pixel_ends)
        with m.If(one_bin):
            m.d.comb += tag.bin_slot.eq(word)
            m.d.comb += assign(tag.action, first=step.action.first & first_column, last=step.action.last & last_column)

        m.d.sync += pause.eq(pause >> 1)
        with m.If(issue):
            m.d.sync += [word.eq(Mux(pixel_ends, 0, word + 1)), slot.eq(Mux(row_ends, 0, slot + 1))]
            with m.If(pixel_ends):
                m.d.sync += [column.eq(Mux(last_column, 0, column + 1)), first_column.eq(last_column)]
            # Before the slots come round again, a short row waits for the accumulator's loop through block RAM.
            with m.If(pixel_ends & (last_column | one_bin)):
                m.d.sync += [bit.eq(tag.bin_slot < len(pause) - index) for index, bit in enumerate(pause)]
        m.d.sync += self.overflow.eq(issue & slot.all() & ~row_ends)

        m.d.comb += self.o.valid.eq(flagged(m, issue, "issued", cycles=Ring.LATENCY))
        tags = registered(m, tag, "tag", cycles=Ring.LATENCY)
        m.d.comb += assign(self.o.payload, tag=tags, note=self.rows.data.last_count, lanes=self.rows.data.lanes)

        address = Signal(config.word_address_bits, reset_less=True)
        with m.If(issue & pixel_ends):
            following = address + self.job.target.pixel_stride[config.lane_bits :]
            m.d.sync += address.eq(Mux(first_column | one_bin, step.target, following))
        m.d.sync += self.writes.valid.eq(issue & pixel_ends & tag.action.emit & tag.action.last)
        m.d.comb += assign(self.writes.payload, address=address, last_word=registered(m, step.last_word, "last_word"))
        return m
