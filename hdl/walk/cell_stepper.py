"""The last part of an axis walker: from spans to the steps that load their cells and emit their samples."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset
from alignpool.hdl.walk import payloads
from alignpool.spec.config import Config
from alignpool.spec.modes import AxisName


class CellStepper(wiring.Component):
    """Takes one step for each cell that a span has to load, or one in all if it loads none.

    Where the pass keeps cells in its history, a span loads only those past the span before it, and its last step
    emits. Samples at 1.25, 1.75 and 2.25, for instance, take four steps:

        load 1 | load 2, emit | emit | load 3, emit

    Otherwise a span loads all of its cells, and each is emitted as a sample of the span's bin.

    Ports:
        job: the running job.
        samples_minus_1: in a bin of the sweep's grid. It must hold while the unit is `busy`.
        i: clamped spans. `i.ready` is low while a span's steps go out.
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

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, job, advance, incoming = self._config, self.job, self.i.ready, self.i.payload
        keeps_cells, is_across = getattr(job.mode, self._axis).keeps_cells, self._axis == "x"
        length_bits = layouts.grid(config)["extent"].width - layouts.extent_fraction(config) + 1
        tap_bits = layouts.action(config)["taps_minus_1"].width

        # Cycle 0: compare the incoming span with the one before, which `span` still holds.
        span = delay(m, incoming, enable=advance)
        span_valid = delay_with_reset(m, self.i.valid, enable=advance)
        may_share = keeps_cells & ~incoming.starts_walk & (incoming.outside == span.outside)
        # Spans outside the map all stand for the same cell of padding, so they share it too.
        shares_cells = delay(
            m, may_share & (incoming.outside | (incoming.first_cell <= span.last_cell)), enable=advance
        )
        new_cells = delay(m, Mux(incoming.outside, 0, (incoming.last_cell - span.last_cell)[:tap_bits]), enable=advance)
        cells_minus_1 = delay(
            m, Mux(incoming.outside, 0, (incoming.last_cell - incoming.first_cell)[:length_bits]), enable=advance
        )

        # Cycle 1: set up the span's first step. In the packed mode a cell across holds two of the bin's values.
        values_minus_1 = Mux(job.packed & is_across, Cat(1, cells_minus_1), cells_minus_1)
        count_minus_1 = Mux(job.mode.interpolates, self.samples_minus_1, values_minus_1)
        sample_is_own_bin = job.mode.max_of_samples & is_across
        with m.If(span_valid & job.average & count_minus_1[config.count_bits :].any()):
            m.d.sync += self.overflow.eq(1)

        # These describe the step on `o`.
        outside = delay(m, span.outside, enable=advance)
        row = delay(m, span.row, enable=advance)
        action = Signal(layouts.action(config), reset_less=True)
        cell = Signal(layouts.cell(config), reset_less=True)
        steps_left = Signal(length_bits, reset_less=True)
        starts_span = Signal(reset_less=True)
        ends_span = Signal(reset_less=True)
        m.d.comb += advance.eq(~self.o.valid | (self.o.ready & ends_span))
        with m.If(advance):
            loads = ~shares_cells | (new_cells != 0)
            m.d.sync += [
                self.o.valid.eq(span_valid),
                cell.eq(Mux(shares_cells, cell + loads, span.first_cell)),
                steps_left.eq(Mux(shares_cells, (new_cells - 1)[:tap_bits], cells_minus_1)),
                starts_span.eq(1),
                ends_span.eq(Mux(shares_cells, new_cells <= 1, cells_minus_1 == 0)),
            ]
            m.d.sync += assign(
                action,
                load=loads,
                first=span.starts_bin | sample_is_own_bin,
                last=span.ends_bin | sample_is_own_bin,
                weight=span.weight,
                taps_minus_1=cells_minus_1,
                count_minus_1=Mux(job.average, count_minus_1, 0),
            )
        with m.Elif(self.o.ready):
            m.d.sync += [cell.eq(cell + 1), steps_left.eq(steps_left - 1)]
            m.d.sync += [starts_span.eq(0), ends_span.eq(steps_left == 1)]

        # Read as unsigned, a cell before the map is past its size too.
        off_map = cell.as_unsigned() >= getattr(job, self._axis).size
        m.d.comb += assign(self.o.payload, action=action, cell=cell, padding=outside | off_map, row=row)
        m.d.comb += assign(
            self.o.payload.action,
            emit=ends_span | ~keeps_cells,
            first=action.first & (starts_span | keeps_cells),
            last=action.last & ends_span,
        )
        m.d.comb += self.busy.eq(span_valid | self.o.valid)
        return m
