"""The lanes: the pass across, a FIFO, the pass down and the requantiser."""

from amaranth.build import Platform
from amaranth.hdl import Module, Mux
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from alignpool.hdl import layouts
from alignpool.hdl.boxes.reciprocal_rom import shift_pairs
from alignpool.hdl.datapath.across_sequencer import AcrossSequencer
from alignpool.hdl.datapath.axis_pass import AxisPass
from alignpool.hdl.datapath.bin_accumulator import normalise
from alignpool.hdl.datapath.down_sequencer import DownSequencer, row_word
from alignpool.hdl.datapath.requantiser import Requantiser
from alignpool.hdl.datapath.total_serialiser import TotalSerialiser, most_cycles
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset
from alignpool.hdl.lib.queues import WordFifo, fifo_read_port
from alignpool.spec import formats
from alignpool.spec.config import Config

ROOM_CYCLES = 1  # from the FIFO's `room` to the sequencer of the pass across
NORMALISE_CYCLES = 1  # from a total of the pass across to the FIFO


class Datapath(wiring.Component):
    """Turns the walker's steps, and the pixels that they name, into output bytes and their write requests.

        pixels ─► across sequencer ─► pass across ─► FIFO ─► down sequencer ─► pass down ─► requantiser ─► chunks

    The FIFO lets the pass down emit rows that need no new pixels while the pass across works on the next row.
    Where the requantiser may take several cycles for a word, a total serialiser comes before it.

    Ports:
        job: the running job.
        pixel_steps, row_steps: from the walker.
        pixels: the words of each pixel that a step loads, in the order of the steps.
        writes: a request for each tile of the result.
        chunks: the bytes of those tiles, in the same order.
        write_room: the writer can take more. After it falls, requests stop within `request_latency` cycles and
            chunks within `chunk_latency`.
        overflow: a pulse, if a strip's row outgrows the line buffers.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self._across, self._down = AxisPass(config, "x"), AxisPass(config, "y")
        self.request_latency = DownSequencer.REQUEST_LATENCY
        self._requantiser = Requantiser(config)
        self.chunk_latency = DownSequencer.LATENCY + self._down.latency + self._requantiser.latency
        if most_cycles(config) > 1:
            self._serialiser = TotalSerialiser(config, self._down.lead)
            self.chunk_latency += self._serialiser.latency + most_cycles(config) - 1
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "pixel_steps": In(stream.Signature(layouts.pixel_step(config))),
                "row_steps": In(stream.Signature(layouts.row_step(config))),
                "pixels": In(fifo_read_port(layouts.lanes(config, 8))),
                "writes": Out(stream.Signature(layouts.request(config), always_ready=True)),
                "chunks": Out(stream.Signature(layouts.output_chunk(config), always_ready=True)),
                "write_room": In(1),
                "overflow": Out(1),
            }
        )

    def _fill_fifo(self, m: Module, across: AxisPass, rows: WordFifo) -> None:
        """Each total of the pass across is shifted back to a value's width, and keeps its count beside it."""
        shift = delay(m, shift_pairs(across.bin_ahead.count_x_minus_1), cycles=across.lead)
        # Only a long bin's sum needs the last fraction bits. A sample's are cut, so that every build gives the same.
        cut_bits = max(self._config.value_fraction - formats.VALUE_FRACTION, 0)
        kept_bits = Mux(self.job.mode.interpolates, -1 << cut_bits, -1)
        for lane, (port, total) in enumerate(zip(rows.i.payload.lanes, across.o.payload.lanes, strict=True)):
            value = delay(
                m, (normalise(total, shift, len(port)) & kept_bits)[: len(port)], cycles=NORMALISE_CYCLES, index=lane
            )
            m.d.comb += port.eq(value)
        value_valid = delay_with_reset(m, across.o.valid, cycles=NORMALISE_CYCLES)
        count_minus_1 = delay(m, across.bin_ahead.count_x_minus_1, cycles=across.lead + NORMALISE_CYCLES)
        m.d.comb += [rows.i.valid.eq(value_valid), rows.i.payload.count_minus_1.eq(count_minus_1)]

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, job = self._config, self.job
        m.submodules.across_sequencer = across_sequencer = AcrossSequencer(config)
        m.submodules.across = across = self._across
        latency = ROOM_CYCLES + across_sequencer.latency + across.latency + NORMALISE_CYCLES
        m.submodules.rows = rows = WordFifo(row_word(config), config.line_words, producer_latency=latency)
        m.submodules.down_sequencer = down_sequencer = DownSequencer(config)
        m.submodules.down = down = self._down
        m.submodules.requantiser = requantiser = self._requantiser
        connect(m, flipped(job), across_sequencer.job, down_sequencer.job, requantiser.job)
        average = delay(m, job.average)  # it reaches every lane, so it gets a register nearer to them
        m.d.comb += assign(across, interpolate=job.mode.interpolates, slide=job.mode.x.slides, average=average)
        m.d.comb += assign(down, interpolate=job.mode.interpolates, slide=job.mode.y.slides, average=average)

        connect(m, flipped(self.pixel_steps), across_sequencer.steps)
        connect(m, flipped(self.pixels), across_sequencer.pixels)
        connect(m, across_sequencer.o, across.i)
        row_room = delay_with_reset(m, rows.room, cycles=ROOM_CYCLES)
        m.d.comb += [across_sequencer.room.eq(row_room), across.offset.eq(across_sequencer.offset)]
        self._fill_fifo(m, across, rows)

        connect(m, flipped(self.row_steps), down_sequencer.steps)
        connect(m, rows.o, down_sequencer.rows)
        connect(m, down_sequencer.o, down.i)
        connect(m, down_sequencer.writes, flipped(self.writes))
        m.d.comb += [down_sequencer.room.eq(self.write_room), self.overflow.eq(down_sequencer.overflow)]

        assert down.lead == requantiser.LEAD, "a bin's counts would reach the requantiser out of step with its total"
        bin_ahead, totals = down.bin_ahead, down.o
        if most_cycles(config) > 1:
            m.submodules.serialiser = serialiser = self._serialiser
            connect(m, flipped(job), serialiser.job)
            connect(m, totals, serialiser.i)
            m.d.comb += serialiser.bin_ahead.eq(bin_ahead)
            bin_ahead, totals = serialiser.chunk_ahead, serialiser.o
        m.d.comb += requantiser.bin_ahead.eq(bin_ahead)
        connect(m, totals, requantiser.i)
        connect(m, requantiser.o, flipped(self.chunks))
        return m
