"""Turns a job's items, whole images or boxes, into regions."""

from amaranth.build import Platform
from amaranth.hdl import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from alignpool.hdl import layouts
from alignpool.hdl.boxes.box_reader import BoxReader, box_bus
from alignpool.hdl.boxes.coordinate_scaling_unit import CoordinateScalingUnit
from alignpool.hdl.lib.contracts import require
from alignpool.hdl.lib.pipeline import Assign, assign, delay, delay_with_reset, fired
from alignpool.spec import formats
from alignpool.spec.config import Config


class ItemSequencer(wiring.Component):
    """Starts when its reset ends. An image's grids are the descriptor's; a box's come from the coordinate-scaling unit.

    Ports:
        job: the running job. Its axes are enough for a window job's first region.
        job_valid: the rest has arrived and is legal.
        boxes: to the reader.
        o: a region for each item, but for the boxes of other levels.
        bad_box: a box past a limit is on `o`.
        done: the last region has been taken.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "job_valid": In(1),
                "boxes": Out(box_bus(config)),
                "o": Out(stream.Signature(layouts.region(config))),
                "bad_box": Out(1),
                "done": Out(1),
            }
        )

    def _window_grid(self, grid: data.View, axis: wiring.PureInterface) -> list[Assign]:
        fraction = self._config.position_fraction
        return assign(
            grid,
            origin=axis.origin.shift_left(fraction - formats.ORIGIN_FRACTION),
            step=axis.step.shift_left(fraction - formats.STEP_FRACTION),
            extent=axis.extent.shift_left(layouts.extent_fraction(self._config) - formats.WEIGHT_FRACTION),
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, job, region = self._config, self.job, self.o.payload
        begun = Signal(config.item_bits)
        source = Signal(config.word_address_bits)
        target = Signal(config.word_address_bits)
        begins = Signal()  # an image is offered, or a box is fetched
        ends = Signal()  # its region is taken, or skipped
        counted_out = Signal()
        with m.If(begins):
            m.d.sync += begun.eq(begun + 1)
        just_began = delay_with_reset(m, begins)
        require(m, "no two items begin in successive cycles, so `more` may lag by one", ~just_began, given=begins)
        more = delay(m, (begun != job.items) & ~counted_out)
        # The strides may arrive after the first region has gone, and come before the second.
        stride_due = Signal()
        m.d.sync += stride_due.eq(ends | (stride_due & ~self.job_valid))
        with m.If(stride_due & self.job_valid):
            m.d.sync += source.eq(source + job.source.item_stride[config.lane_bits :])
            m.d.sync += target.eq(target + job.target.item_stride[config.lane_bits :])

        m.d.comb += self._window_grid(region.y, job.y) + self._window_grid(region.x, job.x)
        m.d.comb += assign(region, source_offset=source, target_offset=target)
        m.d.comb += [self.o.valid.eq(more), begins.eq(fired(self.o)), ends.eq(begins), self.done.eq(~more)]
        if not config.roi:
            return m

        m.submodules.box_reader = reader = BoxReader(config)
        m.submodules.coordinate_scaling_unit = scaler = CoordinateScalingUnit(config)
        connect(m, flipped(job), reader.job, scaler.job)
        connect(m, reader.bus, flipped(self.boxes))
        connect(m, reader.box, scaler.box)
        box = scaler.o.payload
        reads_boxes = delay_with_reset(m, job.mode.has_boxes & self.job_valid)
        m.d.comb += [reader.enabled.eq(reads_boxes), reader.fetch.valid.eq(more)]
        m.d.comb += [counted_out.eq(begun == reader.count), scaler.o.ready.eq(self.o.ready | box.skip)]
        m.d.sync += self.bad_box.eq(scaler.o.valid & box.bad)
        with m.If(job.mode.has_boxes):
            m.d.comb += [begins.eq(fired(reader.fetch)), ends.eq(fired(scaler.o)), self.done.eq(~more & reader.idle)]
            m.d.comb += self.o.valid.eq(scaler.o.valid & ~box.skip)
            m.d.comb += assign(region, y=box.y, x=box.x, source_offset=box.image_offset, blank=box.blank)
            with m.If(box.blank):
                m.d.comb += [region.y.samples_minus_1.eq(0), region.x.samples_minus_1.eq(0)]
        return m
