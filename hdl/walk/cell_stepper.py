"""The last part of an axis walker: from spans to the steps that load their cells and emit their samples."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.lib.compare import less_than
from alignpool.hdl.lib.contracts import require
from alignpool.hdl.lib.pipeline import assign, delay, delay_or_zero, delay_with_reset, fired
from alignpool.hdl.walk import payloads
from alignpool.spec.config import Config
from alignpool.spec.modes import AxisName


class CellStepper(wiring.Component):
    """Takes one step for each cell that a span has to load, or one in all if it loads none.

    Where the pass keeps cells in its history, a span loads only those past the span before it, and its last step
    emits. Samples at 1.25, 1.75 and 2.25, for instance, take four steps:

        load 1 | load 2, emit | emit | load 3, emit

    In a running sum, a window that overlaps the one before goes on with its total. It first takes off the cells that
    have left, and then adds those that have entered, or one cell of padding if none has. From cells 0-6 to 2-8:

        take off 0 | take off 1 | add 7 | add 8, and end the bin

    Otherwise a span loads all of its cells, and each is emitted as a sample of the span's bin.

    Ports:
        job: the running job.
        samples_minus_1: in a bin of the sweep's grid. It must hold while the unit is `busy`.
        i: clamped spans, with no gap within a walk. `i.ready` is low while a span's steps go out.
        o: a step a cycle, from `LATENCY` cycles after its span.
        busy: a span is inside.
        overflow: a window has more cells than an average can count. It stays high until reset.
    """

    LATENCY = 2

    def __init__(self, config: Config, axis: AxisName) -> None:
        self._config, self._axis = config, axis
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "samples_minus_1": In(layouts.grid(config)["samples_minus_1"].shape),
                "i": In(stream.Signature(payloads.span(config, axis, clamped=True))),
                "o": Out(stream.Signature(payloads.step(config, axis))),
                "busy": Out(1),
                "overflow": Out(1),
            }
        )

    def _count(self, m: Module, span: data.View, span_valid: Signal, cells_minus_1: Signal) -> Value:
        """What the span's bin is divided by, less one."""
        config, job = self._config, self.job
        if config.long_windows:
            counted = Mux(span.counted_minus_1[-1], 0, span.counted_minus_1[: len(cells_minus_1)])
            cells_minus_1 = Mux(job.mode.centres_codes & job.count_padding, counted, cells_minus_1)
        # In the packed mode a cell across holds two of the bin's values.
        values_minus_1 = Mux(job.packed & (self._axis == "x"), layouts.doubled(cells_minus_1), cells_minus_1)
        count_minus_1 = Mux(job.mode.interpolates, self.samples_minus_1, values_minus_1)
        too_many = Mux(
            job.extension.long_bins, count_minus_1[config.long_count_bits :], count_minus_1[config.count_bits :]
        )
        overflows = delay_with_reset(m, span_valid & job.average & too_many.any())
        with m.If(overflows):
            m.d.sync += self.overflow.eq(1)
        return Mux(job.average, count_minus_1, 0)

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, job, takes_span, incoming = self._config, self.job, self.i.ready, self.i.payload
        keeps_cells, runs_sum = getattr(job.mode, self._axis).keeps_cells, getattr(job.mode, self._axis).runs_sum
        length_bits = layouts.span_bits(config) + 1
        # A span that shares cells adds fewer than it has, and without running sums it then has at most `taps`.
        new_bits = length_bits if config.long_windows else layouts.action(config)["taps_minus_1"].width

        # Cycle 0: compare the incoming span with the one before, which `span` still holds.
        span = delay(m, incoming, enable=takes_span)
        span_valid = delay_with_reset(m, self.i.valid, enable=takes_span)
        previous_first_cell = delay(m, span.first_cell, enable=takes_span)
        previous_last_cell = delay(m, span.last_cell, enable=takes_span)
        overlaps = ~incoming.outside & ~span.outside & ~less_than(span.last_cell, incoming.first_cell)
        # Spans outside the map all stand for the same cell of padding, so the history shares that too.
        both_outside = incoming.outside & span.outside
        shares = ~incoming.starts_walk & ((keeps_cells & both_outside) | ((keeps_cells | runs_sum) & overlaps))
        shares_cells = delay(m, shares, enable=takes_span)
        cells_minus_1 = delay_or_zero(
            m, (incoming.last_cell - incoming.first_cell)[:length_bits], keep=~incoming.outside, enable=takes_span
        )
        new_cells = delay_or_zero(
            m, (incoming.last_cell - span.last_cell)[:new_bits], keep=~incoming.outside, enable=takes_span
        )
        # The extra low bit borrows the 1.
        old_cells_minus_1 = delay(
            m, (Cat(0, incoming.first_cell) - Cat(1, span.first_cell))[1:][:length_bits], enable=takes_span
        )

        # Cycle 1: set up the first step of a group: the old cells that leave a running sum, or the span's own.
        drops_cells = Signal()
        start_moves = incoming.first_cell != span.first_cell
        continues_sum, has_new_cells = runs_sum & shares_cells, new_cells != 0
        sample_is_own_bin = job.mode.max_of_samples & (self._axis == "x")
        count_minus_1 = self._count(m, span, span_valid, cells_minus_1)

        # These hold for the whole group on `o`.
        takes_group = Signal()
        group_action = Signal(layouts.action(config), reset_less=True)
        is_padding = delay(m, span.outside | (continues_sum & ~has_new_cells & ~drops_cells), enable=takes_group)
        row = delay(m, span.row, enable=takes_group)
        # These describe the step on `o`.
        cell = Signal(layouts.cell(config), reset_less=True)
        steps_left = Signal(length_bits, reset_less=True)  # after it; unused in a group of one step
        starts_group = Signal(reset_less=True)
        ends_group = Signal(reset_less=True)
        m.d.comb += takes_group.eq(~self.o.valid | (self.o.ready & ends_group))
        m.d.comb += takes_span.eq(takes_group & ~drops_cells)
        with m.If(takes_group):
            m.d.sync += [self.o.valid.eq(span_valid), starts_group.eq(1)]
            m.d.sync += drops_cells.eq(~drops_cells & self.i.valid & runs_sum & shares & start_moves)
            with m.If(drops_cells):
                m.d.sync += [cell.eq(previous_first_cell), steps_left.eq(old_cells_minus_1)]
                m.d.sync += ends_group.eq(old_cells_minus_1 == 0)
            with m.Elif(shares_cells):
                m.d.sync += [cell.eq(previous_last_cell + has_new_cells), steps_left.eq((new_cells - 1)[:new_bits])]
                m.d.sync += ends_group.eq(new_cells <= 1)
            with m.Else():
                m.d.sync += [cell.eq(span.first_cell), steps_left.eq(cells_minus_1), ends_group.eq(cells_minus_1 == 0)]
            m.d.sync += assign(
                group_action,
                load=~shares_cells | has_new_cells | runs_sum,
                first=(span.starts_bin | sample_is_own_bin) & ~continues_sum,
                last=(span.ends_bin | sample_is_own_bin) & ~drops_cells,
                negate=drops_cells,
                weight=span.weight,
                taps_minus_1=cells_minus_1,
                count_minus_1=count_minus_1,
            )
        with m.Elif(self.o.ready):
            m.d.sync += [cell.eq(cell + 1), steps_left.eq(steps_left - 1)]
            m.d.sync += [starts_group.eq(0), ends_group.eq(steps_left == 1)]

        # Read as unsigned, a cell before the map is past its size too.
        off_map = ~less_than(cell.as_unsigned(), getattr(job, self._axis).size)
        m.d.comb += assign(self.o.payload, action=group_action, cell=cell, padding=is_padding | off_map, row=row)
        m.d.comb += assign(
            self.o.payload.action,
            emit=ends_group | ~keeps_cells,
            first=group_action.first & (starts_group | keeps_cells),
            last=group_action.last & ends_group,
        )
        require(
            m,
            "a span follows the one before it in its walk at once",
            span_valid,
            given=fired(self.i) & ~incoming.starts_walk,
        )
        m.d.comb += self.busy.eq(span_valid | self.o.valid)
        return m
