"""The walk along one axis: from a grid of positions to the steps of a pass."""

from typing import Any, NamedTuple

from amaranth.hdl import Cat, Const, Module, Mux, ShapeLike, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.datapath.pooling_engine import slides
from alignpool.hdl.lib.pipeline import assign, flagged, registered
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Kind


class _Span(NamedTuple):
    """Cells `low` to `high`: the neighbours of one sample, or one window."""

    valid: Value
    low: Value
    high: Value
    outside: Value
    label: Any


class AxisWalker(wiring.Component):
    """Each `start` walks `last_bin` + 1 bins of `grid`, at one step a cycle and with no gap between walks.

    Samples and windows are both spans of cells. The walker clamps a span to the map, steps through the cells of
    it that the history does not hold yet, and emits. `context` comes out again with every step of its walk.
    All other inputs must hold while it is `busy`. `resume` is the position after the last walk's last span.
    `overflow` rises, and stays, when a window has more cells than an average can count.
    """

    def __init__(self, config: Config, axis: str, bin_bits: int, context: ShapeLike) -> None:
        self._config, self._axis, self._context = config, axis, context
        step = {"action": layouts.action(config), "cell": config.size_bits, "fill": 1, "context": context}
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "grid": In(layouts.grid(config)),
                "blank": In(1),
                "start": In(stream.Signature(data.StructLayout({"last_bin": bin_bits, "context": context}))),
                "o": Out(stream.Signature(data.StructLayout(step))),
                "resume": Out(layouts.position(config)),
                "busy": Out(1),
                "overflow": Out(1),
            }
        )
        self._advance = Signal(name="advance")
        self._splits_clamp = config.size_bits > 8  # wide cells take a whole cycle to compare
        self._sampled = Signal(name="sampled", reset_less=True)

    def _stage(self, m: Module, span: _Span, name: str) -> _Span:
        valid = flagged(m, span.valid, f"{name}_valid", when=self._advance)
        rest = (registered(m, getattr(span, part), f"{name}_{part}", when=self._advance) for part in span._fields[1:])
        return _Span(valid, *rest)

    def _generate(self, m: Module) -> _Span:
        """Stage 1: one position a cycle."""
        config, grid, start = self._config, self.grid, self.start
        running = Signal()
        opens_walk = Signal(reset_less=True)
        opens_bin = Signal(reset_less=True)
        position, resume = (Signal(grid.origin.shape(), name=name, reset_less=True) for name in ("position", "resume"))
        samples_left = Signal(len(grid.last_sample), reset_less=True)
        bins_left = Signal(len(start.payload.last_bin), reset_less=True)
        context = Signal(self._context, reset_less=True)
        closes_bin = Signal(reset_less=True)
        last_bin = Signal(reset_less=True)
        free = Signal(init=1)
        m.d.comb += [free.eq(~running | (closes_bin & last_bin)), start.ready.eq(self._advance & free)]
        m.d.comb += self.resume.eq(resume)
        with m.If(self._advance):
            following = position + grid.step
            with m.If(running):
                m.d.sync += resume.eq(following)
            m.d.sync += [opens_walk.eq(free), opens_bin.eq(free | closes_bin)]
            m.d.sync += samples_left.eq(Mux(free | closes_bin, grid.last_sample, samples_left - 1))
            m.d.sync += closes_bin.eq(Mux(free | closes_bin, grid.last_sample == 0, samples_left == 1))
            with m.If(free):
                m.d.sync += [running.eq(start.valid), position.eq(grid.origin)]
                m.d.sync += [bins_left.eq(start.payload.last_bin), context.eq(start.payload.context)]
                m.d.sync += last_bin.eq(start.payload.last_bin == 0)
            with m.Else():
                m.d.sync += position.eq(following)
                with m.If(closes_bin):
                    m.d.sync += [bins_left.eq(bins_left - 1), last_bin.eq(bins_left == 1)]

        fraction = layouts.extent_fraction(config)
        begin = position[config.position_fraction - fraction :].as_signed()
        end = begin + grid.extent
        weight = ~end[: fraction * config.roi]
        parts = {"fresh": opens_walk, "first": opens_bin, "last": closes_bin, "weight": weight, "context": context}
        label = Signal(data.StructLayout({name: value.shape() for name, value in parts.items()}))
        m.d.comb += assign(label, **parts)
        return _Span(running, begin[fraction:].as_signed(), end[fraction:].as_signed(), self.blank, label)

    def _clamp(self, m: Module, span: _Span) -> _Span:
        """Stages 2 and 3: the part of a span that counts. A sample within a cell of the map is moved onto it."""
        config, axis = self._config, getattr(self.job, self._axis)
        last = registered(m, (axis.size + axis.padding_after - 1)[: config.size_bits + 1], "last_cell")
        tests = [cell[-1] & ~self.job.count_padding for cell in (span.low, span.high)]
        tests += [span.low > last, span.high > last, (span.low[-1] & ~span.low.all()) | (span.high > axis.size)]
        verdicts = Cat(tests)
        if self._splits_clamp:
            verdicts, span = registered(m, verdicts, "verdicts", when=self._advance), self._stage(m, span, "tested")
        low_before, high_before, low_after, high_after, far = verdicts
        bits = layouts.cell(config).width
        low = Mux(low_before, 0, Mux(low_after, last, span.low))[:bits].as_signed()
        high = Mux(high_before, 0, Mux(high_after, last, span.high))[:bits].as_signed()
        outside = span.outside | Mux(self._sampled, far, high_before | low_after)
        return _Span(span.valid, low, high, outside, span.label)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, job, advance, sampled = self._config, self.job, self._advance, self._sampled
        axis = getattr(job, self._axis)
        m.d.sync += sampled.eq((job.kind == Kind.ROI_ALIGN) & config.roi)
        keeps = registered(m, sampled | slides(job, self._axis, config), "keeps") if config.taps > 1 else Const(0)
        generated = self._generate(m)
        reaching = self._stage(m, generated, "reaching")
        tested = self._clamp(m, reaching)
        clamped = self._stage(m, tested, "clamped")

        # Stage 4: which of the span's cells are new. The registers of `span` still hold the one before.
        span = self._stage(m, clamped, "span")
        length_bits, tap_bits = (
            len(self.grid.extent) - layouts.extent_fraction(config) + 1,
            len(self.o.p.action.last_tap),
        )
        follows = keeps & ~clamped.label.fresh & (clamped.outside == span.outside)
        overlaps = registered(m, follows & (clamped.outside | (clamped.low <= span.high)), "overlaps", when=advance)
        length = Mux(clamped.outside, 0, (clamped.high - clamped.low)[:length_bits])
        last_cell = registered(m, length, "last_of_span", when=advance)
        gain = registered(m, Mux(clamped.outside, 0, (clamped.high - span.high)[:tap_bits]), "gain", when=advance)

        # Stage 5: one step a cycle through those cells.
        valid = Signal()
        ends = Signal(reset_less=True)
        cell = Signal(layouts.cell(config), reset_less=True)
        cells_left = Signal(length_bits, reset_less=True)
        action = Signal(layouts.action(config), reset_less=True)
        opens = Signal(reset_less=True)
        m.d.comb += advance.eq(~valid | (self.o.ready & ends))
        count = Mux(sampled, self.grid.last_sample, Mux(job.packed & (self._axis == "x"), Cat(1, last_cell), last_cell))
        with m.If(advance):
            loads = ~overlaps | (gain != 0)
            m.d.sync += [valid.eq(span.valid), opens.eq(1), cell.eq(Mux(overlaps, cell + loads, span.low))]
            m.d.sync += cells_left.eq(Mux(overlaps, (gain - 1)[:tap_bits], last_cell))
            m.d.sync += ends.eq(Mux(overlaps, gain <= 1, last_cell == 0))
            m.d.sync += assign(action, load=loads, weight=span.label.weight, last_tap=last_cell)
            # In RoiAlign's max mode a sample across is a bin of its own.
            alone = ~job.average & (self._axis == "x")
            m.d.sync += assign(action, first=span.label.first | alone, last=span.label.last | alone)
            m.d.sync += action.last_count.eq(Mux(job.average, count, 0))
        with m.Elif(self.o.ready):
            m.d.sync += [opens.eq(0), cell.eq(cell + 1), cells_left.eq(cells_left - 1), ends.eq(cells_left == 1)]
        with m.If(span.valid & job.average & count[config.count_bits :].any()):
            m.d.sync += self.overflow.eq(1)

        outside = registered(m, span.outside, "outside", when=advance)
        context = registered(m, span.label.context, "context", when=advance)
        m.d.comb += assign(self.o.p, action=action, cell=cell, context=context)
        m.d.comb += self.o.p.fill.eq(outside | (cell.as_unsigned() >= axis.size))
        # Where the history keeps cells, a span emits once. Otherwise each cell is a sample of the span's bin.
        m.d.comb += assign(
            self.o.p.action, emit=ends | ~keeps, first=action.first & (keeps | opens), last=action.last & ends
        )
        m.d.comb += self.o.valid.eq(valid)
        m.d.comb += self.busy.eq(
            valid | Cat(stage.valid for stage in (generated, reaching, tested, clamped, span)).any()
        )
        return m
