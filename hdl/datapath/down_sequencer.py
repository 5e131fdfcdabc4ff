"""Feeds the pass down: each row step of the walker, for every word of its strip. Also places the results."""

from amaranth.build import Platform
from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.datapath.bin_accumulator import BLOCK_RAM_LOOP
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset, flow
from alignpool.hdl.lib.queues import WordFifo, fifo_read_port
from alignpool.spec.config import Config


def row_word(config: Config) -> data.StructLayout:
    """A result of the pass across, with the number of values in its mean."""
    return data.StructLayout(
        {"lanes": layouts.lanes(config, layouts.value_bits(config)), "count_minus_1": config.count_bits}
    )


class DownSequencer(wiring.Component):
    """Issues a word a cycle while its input has arrived and there is room for its result.

    Ports:
        job: the running job.
        steps: from the walker. A step is taken with the last word of its row.
        rows: the results of the pass across, for the steps that load.
        room: a word may be issued.
        issue: one is, in this cycle.
        o: the word with its tag, `LATENCY` cycles after its issue.
        writes: a tile's write request, `REQUEST_LATENCY` cycles after the issue of its last word. From then on its
            data waits for nothing.
        overflow: a pulse, if a row outgrows the line buffers.
    """

    LATENCY = WordFifo.LATENCY
    REQUEST_LATENCY = 1

    def __init__(self, config: Config) -> None:
        self._config = config
        lanes = layouts.lanes(config, layouts.value_bits(config))
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "steps": In(stream.Signature(layouts.row_step(config))),
                "rows": In(fifo_read_port(row_word(config))),
                "room": In(1),
                "issue": Out(1),
                "o": Out(flow(tag=layouts.tag(config), count_across_minus_1=config.count_bits, lanes=lanes)),
                "writes": Out(stream.Signature(layouts.request(config), always_ready=True)),
                "overflow": Out(1),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, step, issue = self._config, self.steps.payload, self.issue
        columns_are_one_bin = self.job.mode.max_of_samples
        # The word that is next to be issued.
        word = Signal(config.tile_bits)
        column = Signal(len(step.columns_minus_1))
        slot = Signal(config.line_bits)
        in_first_column = Signal(init=1)
        in_last_column = column == step.columns_minus_1
        ends_tile = word == step.words_minus_1
        ends_row = ends_tile & in_last_column
        tag = Signal(layouts.tag(config))
        m.d.comb += assign(tag, action=step.action, slot=slot, bin_slot=slot, ends_pixel=step.is_last_tile & ends_tile)
        with m.If(columns_are_one_bin):
            m.d.comb += tag.bin_slot.eq(word)
            m.d.comb += assign(
                tag.action, first=step.action.first & in_first_column, last=step.action.last & in_last_column
            )

        pause = Signal(BLOCK_RAM_LOOP - 1)  # a bit for each cycle still to wait
        m.d.comb += [
            issue.eq(self.steps.valid & ~pause[0] & self.room & (self.rows.available | ~step.action.load)),
            self.rows.take.eq(issue & step.action.load),
            self.steps.ready.eq(issue & ends_row),
        ]
        m.d.sync += pause.eq(pause >> 1)
        with m.If(issue):
            m.d.sync += [word.eq(Mux(ends_tile, 0, word + 1)), slot.eq(Mux(ends_row, 0, slot + 1))]
            with m.If(ends_tile):
                m.d.sync += [column.eq(Mux(in_last_column, 0, column + 1)), in_first_column.eq(in_last_column)]
            # Before the slots come round again, a short row waits for the accumulator's loop through block RAM.
            with m.If(ends_tile & (in_last_column | columns_are_one_bin)):
                m.d.sync += [bit.eq(tag.bin_slot < len(pause) - index) for index, bit in enumerate(pause)]
        m.d.sync += self.overflow.eq(issue & slot.all() & ~ends_row)

        arrived = delay_with_reset(m, issue, cycles=self.LATENCY)
        arrived_tag = delay(m, tag, cycles=self.LATENCY)
        row = self.rows.data
        m.d.comb += self.o.valid.eq(arrived)
        m.d.comb += assign(self.o.payload, tag=arrived_tag, count_across_minus_1=row.count_minus_1, lanes=row.lanes)

        address = Signal(config.word_address_bits, reset_less=True)
        with m.If(issue & ends_tile):
            next_column = address + self.job.target.pixel_stride[config.lane_bits :]
            m.d.sync += address.eq(Mux(in_first_column | columns_are_one_bin, step.target, next_column))
        words_minus_1 = delay(m, step.words_minus_1)
        m.d.sync += self.writes.valid.eq(issue & ends_tile & tag.action.emit & tag.action.last)
        m.d.comb += assign(self.writes.payload, address=address, words_minus_1=words_minus_1)
        return m
