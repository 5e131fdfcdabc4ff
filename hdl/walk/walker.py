"""The address walker: from regions to read requests and to the steps of both passes."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from alignpool.hdl import layouts
from alignpool.hdl.lib.multiplier import MULTIPLY_LATENCY, multiply
from alignpool.hdl.lib.pipeline import assign, fired, flagged, registered
from alignpool.hdl.lib.queues import Queue
from alignpool.hdl.walk.axis_walker import AxisWalker
from alignpool.hdl.walk.sweep_sequencer import SweepSequencer
from alignpool.spec.config import Config

READ_SLACK = MULTIPLY_LATENCY + 3  # requests that may still come out after `room` falls


class Walker(wiring.Component):
    """For each sweep, walks down the rows, and across each row that has to be loaded, at a pixel a cycle.

    It runs ahead of the datapath by the memory's latency; the two queues hold the steps meanwhile. It may start
    on a job of which only the axes are known, and gives out nothing before the job is `cleared`.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "cleared": In(1),
                "regions": In(stream.Signature(layouts.region(config))),
                "room": In(1),
                "reads": Out(stream.Signature(layouts.request(config), always_ready=True)),
                "pixel_steps": Out(stream.Signature(layouts.pixel_step(config))),
                "row_steps": Out(stream.Signature(layouts.row_step(config))),
                "idle": Out(1),
                "overflow": Out(1),
            }
        )

    def _request(self, m: Module, across: AxisWalker, source: Any, last_word: Any) -> None:
        """The address of each pixel that is loaded."""
        config, step = self._config, across.o.payload
        row_stride = self.job.source.row_stride[config.lane_bits : config.offset_bits]
        pixel_stride = self.job.source.pixel_stride[config.lane_bits : config.offset_bits][: config.pixel_stride_bits]
        # Wider than a multiplier, so its halves are registered before they are added.
        half = config.pixel_stride_bits if config.roi or config.rescale else len(row_stride)
        low = multiply(m, step.context.row, row_stride[:half], "row_low")
        high = multiply(m, step.context.row, row_stride[half:], "row_high")
        column = multiply(m, step.cell, pixel_stride, "column")
        bits = config.word_address_bits
        row = registered(m, (low + high.shift_left(half))[:bits], "row")
        # The next sweep's address comes later than this, so `source` needs no delay.
        start = registered(m, (source + column)[:bits], "start")
        loads = fired(across.o) & step.action.load & ~step.fill & ~step.context.fill
        m.d.comb += self.reads.valid.eq(flagged(m, loads, "loads", cycles=MULTIPLY_LATENCY + 2))
        m.d.comb += assign(
            self.reads.payload,
            address=registered(m, (row + start)[:bits], "address"),
            last_word=registered(m, last_word, "last_word", cycles=MULTIPLY_LATENCY + 2),
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, job = self._config, self.job
        m.submodules.sweeps = sweeps = SweepSequencer(config)
        sweep = sweeps.sweep
        row = data.StructLayout({"row": config.size_bits, "fill": 1})
        m.submodules.down = down = AxisWalker(config, "y", config.size_bits + 1, 0)
        m.submodules.across = across = AxisWalker(config, "x", len(sweep.last_bin), row)
        m.submodules.pixel_steps = pixel_steps = Queue(layouts.pixel_step(config), config.line_words, slack=3)
        m.submodules.row_steps = row_steps = Queue(layouts.row_step(config), config.line_words, slack=3)
        connect(m, flipped(job), sweeps.job, down.job, across.job)
        connect(m, flipped(self.regions), sweeps.regions)
        connect(m, pixel_steps.o, flipped(self.pixel_steps))
        connect(m, row_steps.o, flipped(self.row_steps))
        m.d.comb += assign(down, grid=sweep.y, blank=sweep.blank) + assign(across, grid=sweep.x, blank=sweep.blank)
        walking = down.busy | across.start.valid | across.busy
        m.d.comb += assign(sweeps, resume=across.resume, walking=flagged(m, walking | sweeps.start, "walking"))
        m.d.comb += [down.start.valid.eq(sweeps.start), down.start.payload.last_bin.eq(job.y.outputs - 1)]

        # Each step down goes to the pass down, and starts a walk across if it loads a row.
        step = down.o.payload
        m.d.comb += down.o.ready.eq(flagged(m, self.cleared & row_steps.room, "may_step") & ~across.start.valid)
        with m.If(across.start.valid):
            m.d.sync += across.start.valid.eq(~across.start.ready)
        with m.Else():
            m.d.sync += across.start.valid.eq(fired(down.o) & step.action.load)
        m.d.comb += across.start.payload.last_bin.eq(sweep.last_bin)
        m.d.comb += across.start.p.context.eq(registered(m, Cat(step.cell, step.fill), "row", when=~across.start.valid))

        queued = row_steps.i.payload
        target = Signal(config.word_address_bits, reset_less=True)
        m.d.sync += row_steps.i.valid.eq(fired(down.o))
        m.d.comb += assign(queued, action=registered(m, step.action, "row_action"), target=target)
        m.d.comb += assign(queued, last_word=sweep.last_word, last_column=sweep.last_column, partial=sweep.partial)
        opening = Signal()
        m.d.sync += opening.eq(sweeps.start | (opening & ~fired(down.o)))
        with m.If(opening):
            m.d.sync += target.eq(sweep.target)
        with m.Elif(row_steps.i.valid & queued.action.last):
            m.d.sync += target.eq(target + job.target.row_stride[config.lane_bits :])

        # Each step across goes to the pass across, and to the reader if it loads a pixel of the map.
        step = across.o.payload
        last_word = Mux(job.packed, Cat(1, sweep.last_word), sweep.last_word)[: config.tile_bits]
        m.d.comb += across.o.ready.eq(flagged(m, self.room & pixel_steps.room, "may_cross"))
        m.d.sync += pixel_steps.i.valid.eq(fired(across.o))
        m.d.comb += assign(
            pixel_steps.i.payload,
            action=registered(m, step.action, "pixel_action"),
            fill=registered(m, step.fill | step.context.fill, "fill"),
            last_word=last_word,
        )
        self._request(m, across, sweep.source, last_word)

        m.d.comb += [self.idle.eq(sweeps.idle & row_steps.empty), self.overflow.eq(down.overflow | across.overflow)]
        return m
