"""Feeds the pass down: each row step of the walker, for every word of its strip. Also places the results."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.datapath.bin_accumulator import BLOCK_RAM_LOOP
from alignpool.hdl.datapath.total_serialiser import last_chunk, most_cycles
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset, flow
from alignpool.hdl.lib.queues import WordFifo, fifo_read_port
from alignpool.spec.config import Config


def row_word(config: Config) -> data.StructLayout:
    """A result of the pass across, with the number of values in its mean."""
    return data.StructLayout(
        {"lanes": layouts.lanes(config, layouts.value(config)), "count_minus_1": config.long_count_bits}
    )


class DownSequencer(wiring.Component):
    """Issues a word a cycle while its input has arrived and there is room for its result.

    After a word that ends a bin it waits for as long as the requantiser takes with that word.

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
        lanes = layouts.lanes(config, layouts.value(config))
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "steps": In(stream.Signature(layouts.row_step(config))),
                "rows": In(fifo_read_port(row_word(config))),
                "room": In(1),
                "issue": Out(1),
                "o": Out(flow(tag=layouts.tag(config), count_across_minus_1=config.long_count_bits, lanes=lanes)),
                "writes": Out(stream.Signature(layouts.request(config), always_ready=True)),
                "overflow": Out(1),
            }
        )

    def _result_pause(self, *, ends_pixel: bool) -> Value:
        """A bit for each cycle beyond the first that the requantiser takes with a word."""
        chunks_minus_1 = last_chunk(self.job, self._config, Const(ends_pixel))
        cycles_minus_1 = Mux(self.job.extension.long_bins, layouts.doubled(chunks_minus_1), chunks_minus_1)
        return Cat(cycles_minus_1 > cycle for cycle in range(most_cycles(self._config) - 1))

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, step, issue = self._config, self.steps.payload, self.issue
        columns_are_one_bin = self.job.mode.max_of_samples
        # The word that is next to be issued.
        word = Signal(config.tile_bits)
        columns_left = Signal(len(step.columns_minus_1), reset_less=True)  # from the second column on, with this one
        in_later_last_column = Signal(reset_less=True)  # found a column ahead, since `steps.ready` waits for it
        slot = Signal(config.line_bits)
        in_first_column = Signal(init=1)
        in_last_column = Mux(in_first_column, step.columns_minus_1 == 0, in_later_last_column)
        ends_tile = word == step.words_minus_1
        ends_row = ends_tile & in_last_column
        tag = Signal(layouts.tag(config))
        m.d.comb += assign(tag, action=step.action, slot=slot, bin_slot=slot, ends_pixel=step.is_last_tile & ends_tile)
        with m.If(columns_are_one_bin):
            m.d.comb += tag.bin_slot.eq(word)
            m.d.comb += assign(
                tag.action, first=step.action.first & in_first_column, last=step.action.last & in_last_column
            )

        pause = Signal(max(BLOCK_RAM_LOOP, most_cycles(config)) - 1)  # a bit for each cycle still to wait
        ends_bin = tag.action.emit & tag.action.last
        m.d.comb += [
            issue.eq(self.steps.valid & ~pause[0] & self.room & (self.rows.available | ~step.action.load)),
            self.rows.take.eq(issue & step.action.load),
            self.steps.ready.eq(issue & ends_row),
        ]
        word_pause = delay(m, self._result_pause(ends_pixel=False))
        last_word_pause = delay(m, self._result_pause(ends_pixel=True))
        m.d.sync += pause.eq(pause >> 1)
        with m.If(issue):
            m.d.sync += [word.eq(Mux(ends_tile, 0, word + 1)), slot.eq(Mux(ends_row, 0, slot + 1))]
            with m.If(ends_tile):
                columns_to_come = Mux(in_first_column, step.columns_minus_1, columns_left - 1)[: len(columns_left)]
                m.d.sync += [columns_left.eq(columns_to_come), in_first_column.eq(in_last_column)]
                m.d.sync += in_later_last_column.eq(Mux(in_first_column, step.columns_minus_1 == 1, columns_left == 2))
            # Before the slots come round again, a short row waits for the accumulator's loop through block RAM.
            wraps = ends_tile & (in_last_column | columns_are_one_bin)
            loop_pause = Cat(wraps & (tag.bin_slot < cycles) for cycles in range(BLOCK_RAM_LOOP - 1, 0, -1))
            m.d.sync += pause.eq(loop_pause | Mux(ends_bin, Mux(tag.ends_pixel, last_word_pause, word_pause), 0))
        m.d.sync += self.overflow.eq(issue & slot.all() & ~ends_row)

        arrived = delay_with_reset(m, issue, cycles=self.LATENCY)
        arrived_tag = delay(m, tag, cycles=self.LATENCY)
        row = self.rows.data
        m.d.comb += self.o.valid.eq(arrived)
        m.d.comb += assign(self.o.payload, tag=arrived_tag, count_across_minus_1=row.count_minus_1, lanes=row.lanes)

        address = Signal(layouts.address_bits(config), reset_less=True)
        with m.If(issue & ends_tile):
            next_column = address + layouts.address(self.job.target.pixel_stride, config)
            m.d.sync += address.eq(Mux(in_first_column | columns_are_one_bin, step.target, next_column))
        length_minus_1 = delay(m, layouts.run_length_minus_1(self.job, config, step.words_minus_1, step.is_last_tile))
        m.d.sync += self.writes.valid.eq(issue & ends_tile & ends_bin)
        m.d.comb += assign(self.writes.payload, address=address, length_minus_1=length_minus_1)
        return m
