"""Turns a job's items, whole images or boxes, into regions."""

from amaranth.build import Platform
from amaranth.hdl import Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from alignpool.hdl import layouts
from alignpool.hdl.boxes.box_reader import BoxReader, box_bus, box_offset
from alignpool.hdl.boxes.box_scheduler import BoxScheduler
from alignpool.hdl.boxes.coordinate_scaling_unit import CoordinateScalingUnit
from alignpool.hdl.lib.contracts import require
from alignpool.hdl.lib.pipeline import Assign, assign, delay, delay_with_reset, fired
from alignpool.spec import formats, modes
from alignpool.spec.config import Config


class ItemSequencer(wiring.Component):
    """Counts through a job's items, from the end of its reset. An image's grids are the descriptor's.

        count ─► [box scheduler] ─► box reader ─► coordinate-scaling unit ─► o

    Only a cached job goes through the box scheduler. Any other takes its boxes as they lie in memory.

    Ports:
        job: the running job. Its axes are enough for a window job's first region.
        job_valid: the rest has arrived and is legal.
        boxes: to the reader.
        o: a region for each item, but for the boxes of other levels. A cached job has one for each tile.
        bad_box: a box past a limit has been scaled.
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
        self.begun = Signal(config.item_bits)
        self.more = Signal(reset_less=True)  # items are left to begin
        self.begins = Signal()  # an image is taken, or a box is fetched
        self.ends = Signal()  # its region is taken, or skipped
        self.counted_out = Signal()  # the count in memory has been reached

    def _window_grid(self, grid: data.View, name: modes.AxisName) -> list[Assign]:
        config, fraction = self._config, self._config.position_fraction
        return assign(
            grid,
            origin=getattr(self.job, name).origin.shift_left(fraction - formats.ORIGIN_FRACTION),
            step=Value.cast(modes.step(self.job, name)).shift_left(fraction - formats.POSITION_FRACTION),
            extent=Value.cast(modes.extent(self.job, name)).shift_left(
                layouts.extent_fraction(config) - formats.WEIGHT_FRACTION
            ),
        )

    def _count_images(self, m: Module) -> None:
        """What a window job does. A box job overrides the source, and the handshake."""
        config, job, region = self._config, self.job, self.o.payload
        with m.If(self.begins):
            m.d.sync += self.begun.eq(self.begun + 1)
        m.d.sync += self.more.eq((self.begun != job.items) & ~self.counted_out)
        just_began = delay_with_reset(m, self.begins)
        require(m, "no two items begin in successive cycles, so `more` may lag by one", ~just_began, given=self.begins)

        # The strides may arrive after the first region has gone, and come before the second.
        source_offset = Signal(layouts.address_bits(config))
        target_offset = Signal(layouts.address_bits(config))
        stride_due = Signal()
        m.d.sync += stride_due.eq(self.ends | (stride_due & ~self.job_valid))
        with m.If(stride_due & self.job_valid):
            m.d.sync += source_offset.eq(source_offset + layouts.address(job.source.item_stride, config))
            m.d.sync += target_offset.eq(target_offset + layouts.address(job.target.item_stride, config))

        m.d.comb += self._window_grid(region.y, "y") + self._window_grid(region.x, "x")
        m.d.comb += assign(region, source_offset=source_offset, target_offset=target_offset)
        if config.pixel_cache_bytes:
            pixel_last_word = delay(m, layouts.pixel_last_word(job, config))
            m.d.comb += region.words.last.eq(pixel_last_word)
        m.d.comb += [self.o.valid.eq(self.more), self.begins.eq(fired(self.o)), self.ends.eq(fired(self.o))]
        m.d.comb += self.done.eq(~self.more)

    def _schedule(self, m: Module, reader: BoxReader, scaler: CoordinateScalingUnit, next_box: Signal) -> None:
        """What a cached job does instead."""
        m.submodules.scheduler = scheduler = BoxScheduler(self._config)
        connect(m, flipped(self.job), scheduler.job)
        m.d.comb += assign(scheduler, exhausted=~self.more, reader_idle=reader.idle, takes_region=self.o.ready)
        m.d.comb += [scheduler.in_order.payload.eq(next_box), scheduler.scaled.payload.eq(scaler.o.payload)]
        with m.If(self.job.mode.cached):
            m.d.comb += [scheduler.in_order.valid.eq(self.more), self.begins.eq(fired(scheduler.in_order))]
            connect(m, scheduler.fetch, reader.fetch)
            m.d.comb += [scheduler.scaled.valid.eq(scaler.o.valid), scaler.o.ready.eq(scheduler.scaled.ready)]
            m.d.comb += [scaler.level_known.eq(scheduler.level_known), self.done.eq(scheduler.done)]
            placement = scheduler.placement
            m.d.comb += self.o.valid.eq(scheduler.is_region)
            m.d.comb += assign(self.o.payload, target_offset=placement.target_offset, words=placement.words)
            m.d.comb += self.o.payload.blank.eq(scaler.o.payload.blank | placement.bad)

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, job, region = self._config, self.job, self.o.payload
        self._count_images(m)
        if not config.roi:
            return m

        m.submodules.box_reader = reader = BoxReader(config)
        m.submodules.coordinate_scaling_unit = scaler = CoordinateScalingUnit(config)
        connect(m, flipped(job), reader.job, scaler.job)
        connect(m, reader.bus, flipped(self.boxes))
        connect(m, reader.box, scaler.box)
        box = scaler.o.payload
        reads_boxes = delay_with_reset(m, job.mode.has_boxes & self.job_valid)
        next_box = Signal(box_offset(config))
        with m.If(self.begins & reads_boxes):
            m.d.sync += next_box.eq(next_box + job.boxes.stride[2:])
        m.d.comb += [reader.enabled.eq(reads_boxes), *assign(reader.fetch, valid=self.more, payload=next_box)]
        m.d.comb += [self.counted_out.eq(self.begun == reader.count), scaler.o.ready.eq(self.o.ready | box.skip)]
        m.d.sync += self.bad_box.eq(scaler.o.valid & box.bad)
        with m.If(job.mode.has_boxes):
            m.d.comb += [self.begins.eq(fired(reader.fetch)), self.ends.eq(fired(scaler.o))]
            m.d.comb += [self.o.valid.eq(scaler.o.valid & ~box.skip), self.done.eq(~self.more & reader.idle)]
            m.d.comb += assign(region, y=box.y, x=box.x, source_offset=box.image_offset, blank=box.blank)
        if config.pixel_cache_bytes:
            self._schedule(m, reader, scaler, next_box)
        # A blank box's grids may hold anything, and one span a bin is enough to write real zero.
        blank = box.blank | (region.blank if config.pixel_cache_bytes else 0)
        with m.If(job.mode.has_boxes & blank):
            m.d.comb += [region.y.samples_minus_1.eq(0), region.x.samples_minus_1.eq(0)]
        return m
