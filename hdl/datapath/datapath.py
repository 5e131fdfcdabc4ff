"""The lanes: the pass across, a FIFO, the pass down and the requantiser."""

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from alignpool.hdl import layouts
from alignpool.hdl.boxes.reciprocal_rom import shift_select
from alignpool.hdl.datapath.across_sequencer import AcrossSequencer
from alignpool.hdl.datapath.axis_pass import LONGEST_PASS, AxisPass
from alignpool.hdl.datapath.bin_accumulator import normalise
from alignpool.hdl.datapath.down_sequencer import DownSequencer, row_word
from alignpool.hdl.datapath.pooling_engine import slides
from alignpool.hdl.datapath.requantiser import Requantiser
from alignpool.hdl.lib.pipeline import assign, flagged, registered
from alignpool.hdl.lib.queues import Ring, pull
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Kind

OUTPUT_SLACK = LONGEST_PASS + Requantiser.LATENCY + 4  # words that may still come out after `room` falls


class Datapath(wiring.Component):
    """Turns the walker's steps and the pixels that they name into output words and their write requests.

    The FIFO lets the pass down emit rows that need no new pixels while the pass across works on the next row.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "pixel_steps": In(stream.Signature(layouts.pixel_step(config))),
                "row_steps": In(stream.Signature(layouts.row_step(config))),
                "pixels": In(pull(layouts.lanes(config, 8))),
                "room": In(1),
                "writes": Out(stream.Signature(layouts.request(config), always_ready=True)),
                "words": Out(stream.Signature(layouts.output_word(config), always_ready=True)),
                "overflow": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, job = self._config, self.job
        m.submodules.across_sequencer = across_sequencer = AcrossSequencer(config)
        m.submodules.across = across = AxisPass(config, down=False)
        m.submodules.rows = rows = Ring(row_word(config), config.line_words, slack=LONGEST_PASS + 4)
        m.submodules.down_sequencer = down_sequencer = DownSequencer(config)
        m.submodules.down = down = AxisPass(config, down=True)
        m.submodules.requantiser = requantiser = Requantiser(config)
        connect(m, flipped(job), across_sequencer.job, down_sequencer.job, requantiser.job)
        interpolate = registered(m, job.kind == Kind.ROI_ALIGN, "interpolate")
        average = registered(m, job.average, "average")
        for unit, axis in [(across, "x"), (down, "y")]:
            slide = registered(m, slides(job, axis, config), f"{axis}_slides")
            m.d.comb += assign(unit, interpolate=interpolate, slide=slide, average=average)

        connect(m, flipped(self.pixel_steps), across_sequencer.steps)
        connect(m, flipped(self.pixels), across_sequencer.pixels)
        connect(m, across_sequencer.o, across.i)
        m.d.comb += across_sequencer.room.eq(flagged(m, rows.room, "room"))

        select = registered(m, shift_select(across.closing.last_count), "select", cycles=across.lead)
        for lane, (port, total) in enumerate(zip(rows.i.payload.lanes, across.o.payload.lanes, strict=True)):
            m.d.comb += port.eq(registered(m, normalise(total, select, len(port)), f"value{lane}"))
        m.d.comb += [
            rows.i.valid.eq(flagged(m, across.o.valid, "value_valid")),
            rows.i.payload.last_count.eq(registered(m, across.closing.last_count, "count", cycles=across.lead + 1)),
        ]

        connect(m, flipped(self.row_steps), down_sequencer.steps)
        connect(m, rows.o, down_sequencer.rows)
        connect(m, down_sequencer.o, down.i)
        connect(m, down_sequencer.writes, flipped(self.writes))
        m.d.comb += [down_sequencer.room.eq(self.room), self.overflow.eq(down_sequencer.overflow)]

        assert down.lead == requantiser.LEAD
        closing = down.closing
        m.d.comb += assign(requantiser, last_y=closing.last_count, last_x=closing.note, partial=closing.partial)
        connect(m, down.o, requantiser.i)
        connect(m, requantiser.o, flipped(self.words))
        return m
