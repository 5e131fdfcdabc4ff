"""Turns a job's items, whole images or boxes, into regions."""

from typing import Any

from amaranth.hdl import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from alignpool.hdl import layouts
from alignpool.hdl.boxes.box_reader import BoxReader, box_bus
from alignpool.hdl.boxes.coordinate_scaling_unit import CoordinateScalingUnit
from alignpool.hdl.lib.pipeline import assign, fired, flagged, registered
from alignpool.spec import formats
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Kind


class ItemSequencer(wiring.Component):
    """Starts when its reset ends. A window job's first region needs only the axes; the rest waits for `cleared`."""

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "cleared": In(1),
                "boxes": Out(box_bus(config)),
                "o": Out(stream.Signature(layouts.region(config))),
                "bad_box": Out(1),
                "done": Out(1),
            }
        )

    def _window_grid(self, grid: Any, axis: Any) -> list[Any]:
        fraction = self._config.position_fraction
        return assign(
            grid,
            origin=axis.origin.shift_left(fraction - formats.ORIGIN_FRACTION),
            step=axis.step.shift_left(fraction - formats.STEP_FRACTION),
            extent=axis.extent.shift_left(layouts.extent_fraction(self._config) - formats.WEIGHT_FRACTION),
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, job, region = self._config, self.job, self.o.payload
        begun = Signal(config.item_bits)
        source = Signal.like(region.source)
        target = Signal.like(region.target)
        begins = Signal()
        passes = Signal()
        counted_out = Signal()
        with m.If(begins):
            m.d.sync += begun.eq(begun + 1)
        # No two items begin in successive cycles, so this may lag by one.
        more = registered(m, (begun != job.items) & ~counted_out, "more")
        # The strides may arrive after the first region has gone, and come before the second.
        stride_due = Signal()
        m.d.sync += stride_due.eq(passes | (stride_due & ~self.cleared))
        with m.If(stride_due & self.cleared):
            m.d.sync += source.eq(source + job.source.item_stride[config.lane_bits :])
            m.d.sync += target.eq(target + job.target.item_stride[config.lane_bits :])

        m.d.comb += self._window_grid(region.y, job.y) + self._window_grid(region.x, job.x)
        m.d.comb += assign(region, source=source, target=target)
        m.d.comb += [self.o.valid.eq(more), begins.eq(fired(self.o)), passes.eq(begins), self.done.eq(~more)]
        if not config.roi:
            return m

        m.submodules.box_reader = reader = BoxReader(config)
        m.submodules.scaler = scaler = CoordinateScalingUnit(config)
        connect(m, flipped(job), reader.job, scaler.job)
        connect(m, reader.bus, flipped(self.boxes))
        connect(m, reader.box, scaler.box)
        boxed, box = registered(m, job.kind != Kind.WINDOW, "boxed"), scaler.o.payload
        m.d.comb += [reader.enabled.eq(flagged(m, boxed & self.cleared, "enabled")), reader.fetch.valid.eq(more)]
        m.d.comb += [counted_out.eq(begun == reader.count), scaler.o.ready.eq(self.o.ready | box.skip)]
        m.d.sync += self.bad_box.eq(scaler.o.valid & box.bad)
        with m.If(boxed):
            m.d.comb += [begins.eq(fired(reader.fetch)), passes.eq(fired(scaler.o)), self.done.eq(~more & reader.idle)]
            m.d.comb += self.o.valid.eq(scaler.o.valid & ~box.skip)
            m.d.comb += assign(region, y=box.y, x=box.x, source=box.image, blank=box.blank)
            with m.If(box.blank):
                m.d.comb += [region.y.last_sample.eq(0), region.x.last_sample.eq(0)]
        return m
