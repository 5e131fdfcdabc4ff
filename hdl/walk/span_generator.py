"""The first part of an axis walker: from a grid to its spans."""

from amaranth.build import Platform
from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.lib.pipeline import assign
from alignpool.hdl.walk import payloads
from alignpool.spec import formats
from alignpool.spec.config import Config
from alignpool.spec.modes import AxisName


class SpanGenerator(wiring.Component):
    """Adds the grid's step to a position, once for each sample of each bin, with no gap between walks.

    Ports:
        grid, blank: of the sweep. They must hold while `o` is valid.
        start: a walk. The next is taken as the last span of this one leaves.
        o: a span a cycle, from the cycle after `start`. While `o.ready` is low the whole unit stands still.
        end_position: where a further span would lie, once a walk has ended. The next strip starts there.
    """

    LATENCY = 1

    def __init__(self, config: Config, axis: AxisName) -> None:
        self._config, self._axis = config, axis
        super().__init__(
            {
                "grid": In(layouts.grid(config)),
                "blank": In(1),
                "start": In(stream.Signature(payloads.walk(config, axis))),
                "o": Out(stream.Signature(payloads.span(config, axis, clamped=False))),
                "end_position": Out(layouts.position(config)),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, grid, walk = self._config, self.grid, self.start.payload
        # These describe the span on `o`. The counters hold how many come after it.
        position = Signal(layouts.position(config), reset_less=True)
        row = Signal(payloads.row(config, self._axis), reset_less=True)
        samples_left = Signal(len(grid.samples_minus_1), reset_less=True)
        bins_left = Signal(len(walk.bins_minus_1), reset_less=True)
        starts_walk = Signal(reset_less=True)
        starts_bin = Signal(reset_less=True)
        ends_bin = Signal(reset_less=True)
        in_last_bin = Signal(reset_less=True)
        next_position = Signal(layouts.position(config))
        after_last_span = Signal(layouts.position(config), reset_less=True)
        m.d.comb += [next_position.eq(position + grid.step), self.end_position.eq(after_last_span)]

        next_starts_walk = Signal()
        next_starts_bin = next_starts_walk | ends_bin
        m.d.comb += next_starts_walk.eq(~self.o.valid | (ends_bin & in_last_bin))
        m.d.comb += self.start.ready.eq(self.o.ready & next_starts_walk)
        with m.If(self.o.ready):
            m.d.sync += [starts_walk.eq(next_starts_walk), starts_bin.eq(next_starts_bin)]
            m.d.sync += samples_left.eq(Mux(next_starts_bin, grid.samples_minus_1, samples_left - 1))
            m.d.sync += ends_bin.eq(Mux(next_starts_bin, grid.samples_minus_1 == 0, samples_left == 1))
            with m.If(self.o.valid):
                m.d.sync += after_last_span.eq(next_position)
            with m.If(next_starts_walk):
                m.d.sync += [self.o.valid.eq(self.start.valid), position.eq(grid.origin), row.eq(walk.row)]
                m.d.sync += [bins_left.eq(walk.bins_minus_1), in_last_bin.eq(walk.bins_minus_1 == 0)]
            with m.Else():
                m.d.sync += position.eq(next_position)
                with m.If(ends_bin):
                    m.d.sync += [bins_left.eq(bins_left - 1), in_last_bin.eq(bins_left == 1)]

        # The coordinate-scaling unit gives a sample an extent of one cell less an LSB of a weight. One at n + f
        # then ends in cell n + 1, or in n itself if f is 0, and the fraction of its end is f less an LSB.
        # Inverted, that is 1 - f: the weight of cell n.
        fraction = layouts.extent_fraction(config)
        assert not config.roi or fraction == formats.WEIGHT_FRACTION
        begin = position[config.position_fraction - fraction :].as_signed()
        end = begin + grid.extent
        m.d.comb += assign(
            self.o.payload,
            first_cell=begin[fraction:].as_signed(),
            last_cell=end[fraction:].as_signed(),
            weight=~end[:fraction],
            outside=self.blank,
            starts_walk=starts_walk,
            starts_bin=starts_bin,
            ends_bin=ends_bin,
            row=row,
        )
        return m
