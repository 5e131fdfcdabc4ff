"""The second part of an axis walker: cuts each span down to the cells that count."""

from amaranth.build import Platform
from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.lib.compare import less_than
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset
from alignpool.hdl.walk import payloads
from alignpool.spec import modes
from alignpool.spec.config import Config
from alignpool.spec.modes import AxisName

QUICK_COMPARE_BITS = 8  # wider cells take a cycle of their own to compare

EDGE_TESTS = data.StructLayout(
    dict.fromkeys(
        [
            "first_before_map",
            "last_before_map",
            "first_past_map",
            "last_past_map",
            "last_past_padding",
            "too_far_for_sample",
        ],
        1,
    )
)


class SpanClamp(wiring.Component):
    """A window keeps its cells on the map, and with none it is `outside`.

    Padding that counts is walked like the map, except in a job that centres its codes, where it is only counted.

    A sample within one cell of the map moves onto the map's edge, as RoiAlign defines, and further off it is `outside`.
    A job with samples never counts padding. A sample on the edge has one cell, so the MAC ignores its weight.

    Ports:
        job: the running job.
        i: spans as the grid gives them.
        o: the same spans, clamped, `latency` cycles later. While `o.ready` is low the whole unit stands still.
        busy: a span is inside.
    """

    def __init__(self, config: Config, axis: AxisName) -> None:
        self._config, self._axis = config, axis
        self._compare_cycles = int(config.size_bits > QUICK_COMPARE_BITS)
        self.latency = 2 + self._compare_cycles
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "i": In(stream.Signature(payloads.span(config, axis, clamped=False))),
                "o": Out(stream.Signature(payloads.span(config, axis, clamped=True))),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        job, axis, advance = self.job, getattr(self.job, self._axis), self.o.ready
        bits = max(self._config.size_bits, layouts.span_bits(self._config) * self._config.long_windows) + 1
        last_counted_cell = delay(m, (axis.size + modes.padding_after(job, self._axis) - 1)[:bits])
        last_walked_cell = last_counted_cell
        if self._config.long_windows:
            last_walked_cell = delay(m, Mux(job.mode.centres_codes, axis.size - 1, last_counted_cell)[:bits])
        walks_padding = job.count_padding & ~job.mode.centres_codes

        # Cycle 1: compare both ends with both edges.
        span = delay(m, self.i.payload, enable=advance)
        span_valid = delay_with_reset(m, self.i.valid, enable=advance)
        comparisons = Signal(EDGE_TESTS)
        first_is_negative, last_is_negative = span.first_cell[-1], span.last_cell[-1]
        first_below_minus_1 = first_is_negative & ~span.first_cell.all()  # cheaper than a compare
        m.d.comb += assign(
            comparisons,
            first_before_map=first_is_negative & ~walks_padding,
            last_before_map=last_is_negative & ~walks_padding,
            first_past_map=less_than(last_walked_cell, span.first_cell),
            last_past_map=less_than(last_walked_cell, span.last_cell),
            last_past_padding=less_than(last_counted_cell, span.last_cell),
            too_far_for_sample=first_below_minus_1 | less_than(axis.size, span.last_cell),
        )

        # Cycle 2, or still cycle 1 on small maps: move the ends.
        tests = delay(m, comparisons, cycles=self._compare_cycles, enable=advance)
        tested = delay(m, span, cycles=self._compare_cycles, enable=advance)
        tested_valid = delay_with_reset(m, span_valid, cycles=self._compare_cycles, enable=advance)
        misses_map = Mux(job.mode.interpolates, tests.too_far_for_sample, tests.last_before_map | tests.first_past_map)
        clamped = Signal(self.o.payload.shape(), reset_less=True)
        with m.If(advance):
            m.d.sync += self.o.valid.eq(tested_valid)
            m.d.sync += [clamped[name].eq(tested[name]) for name in clamped.shape().members]
            m.d.sync += assign(
                clamped,
                first_cell=Mux(
                    tests.first_before_map, 0, Mux(tests.first_past_map, last_walked_cell, tested.first_cell)
                ),
                last_cell=Mux(tests.last_before_map, 0, Mux(tests.last_past_map, last_walked_cell, tested.last_cell)),
                counted_minus_1=Mux(tests.last_past_padding, last_counted_cell, tested.last_cell) - tested.first_cell,
                outside=tested.outside | misses_map,
            )
        m.d.comb += [self.o.payload.eq(clamped), self.i.ready.eq(advance)]
        m.d.comb += self.busy.eq(span_valid | tested_valid | self.o.valid)
        return m
