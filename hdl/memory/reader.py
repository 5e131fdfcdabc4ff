"""The AXI4 reader: descriptors, boxes and pixels."""

from amaranth.build import Platform
from amaranth.hdl import Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from alignpool.hdl import layouts
from alignpool.hdl.boxes.box_reader import box_bus
from alignpool.hdl.control.descriptor_loader import descriptor_bus
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset, fired
from alignpool.hdl.lib.queues import Queue, SkidBuffer, WordFifo, fifo_read_port
from alignpool.hdl.lib.ram import LUT_RAM_DEPTH
from alignpool.hdl.memory import axi
from alignpool.hdl.memory.address_channel import AddressChannel
from alignpool.hdl.memory.beat_finder import ReadBeatFinder, read_run
from alignpool.hdl.memory.burst_planner import BurstPlanner
from alignpool.hdl.memory.read_aligner import ReadAligner
from alignpool.spec.config import Config

BOX_ID = 1
COUNT_CYCLES = 3  # from a request until `room` reflects it
CACHED_BURSTS = 64  # in flight: enough to hide a memory's latency, and few enough that a box does not wait long


class Reader(wiring.Component):
    """Asks only for pixels that its FIFO has space for, so the datapath never holds the read data channel up.

        requests ─► beat finder ─┬─► burst planner ─► AR
                                 └─► queue of runs ─► read aligner ─► FIFO ─► pixels
                                                 R ─►

    A build without byte addresses has no beat finder and no aligner: its beats are words.

    Ports:
        ar, r: AXI4. `r.ready` is low only while the aligner is busy with a beat that holds several chunks.
        address_high: bits 32 and up of every address.
        descriptor, boxes: their reads go before those of pixels.
        requests: for pixels, up to `request_latency` cycles after `room`.
        room: there is space for them.
        pixels: their words, in order.
        job_reset: empties the queues. The bus must be `quiet`.
        job_valid: data with ID 0 is pixels. Before, it is the descriptor.
        halt: no new burst may start.
        beat, error: a pulse for each beat, and for each that failed.
        quiet: no burst is under way.
    """

    def __init__(self, config: Config, *, request_latency: int) -> None:
        self._config, self._request_latency = config, request_latency
        self._slack = (request_latency + COUNT_CYCLES) * config.max_tile
        self._depth = max(config.line_words, 1 << (2 * self._slack - 1).bit_length())
        bus = axi.memory_bus(config).members
        super().__init__(
            {
                "ar": bus["ar"],
                "r": bus["r"],
                "address_high": In(config.address_bits - config.offset_bits),
                "descriptor": In(descriptor_bus(config)),
                "boxes": In(box_bus(config)),
                "requests": In(stream.Signature(layouts.request(config), always_ready=True)),
                "room": Out(1),
                "pixels": Out(fifo_read_port(layouts.lanes(config, 8))),
                "job_reset": In(1),
                "job_valid": In(1),
                "halt": In(1),
                "beat": Out(1),
                "error": Out(1),
                "quiet": Out(1),
            }
        )

    def _has_space(self, m: Module) -> Signal:
        """Whether the FIFO can hold the words that have been promised a place, and those of the requests under way."""
        words_minus_1 = self.requests.payload.length_minus_1[-self._config.tile_bits :] if self._config.tile_bits else 0
        asked = delay(m, Mux(self.requests.valid, words_minus_1 + 1, 0))
        taken = delay_with_reset(m, self.pixels.take)
        promised = Signal(range(self._depth))
        m.d.sync += promised.eq(Mux(self.job_reset, 0, promised + asked - taken))
        has_space = delay_with_reset(m, promised < self._depth - self._slack)
        return has_space

    def _send_bursts(self, m: Module, channel: AddressChannel, pixels: stream.Interface) -> None:
        descriptor, box, chosen = self.descriptor.burst, self.boxes.address, channel.i.payload
        with m.If(~self.job_valid):
            m.d.comb += [channel.i.valid.eq(descriptor.valid), chosen.burst.eq(descriptor.payload)]
            m.d.comb += descriptor.ready.eq(channel.i.ready)
        with m.Elif(box.valid):
            m.d.comb += [channel.i.valid.eq(1), chosen.id.eq(BOX_ID), chosen.burst.address.eq(box.payload)]
            m.d.comb += box.ready.eq(channel.i.ready)
        with m.Else():
            m.d.comb += [channel.i.valid.eq(pixels.valid), chosen.burst.eq(pixels.payload)]
            m.d.comb += pixels.ready.eq(channel.i.ready)

    def _align(self, m: Module, planner: BurstPlanner, fifo: WordFifo, is_pixel: Value, data: Signal) -> None:
        config = self._config
        finder, aligner = ReadBeatFinder(config), ReadAligner(config)
        runs = Queue(read_run(config), self._depth, producer_latency=None)  # each has a word that was promised
        skid = SkidBuffer(read_run(config))  # the bus's handshake settles too late to reach the queue's RAM
        for name, unit in [("finder", finder), ("runs", runs), ("skid", skid), ("aligner", aligner)]:
            m.submodules[name] = ResetInserter(self.job_reset)(unit)
        connect(m, flipped(self.requests), finder.i)
        connect(m, finder.beats, planner.i)
        connect(m, finder.runs, runs.i)
        connect(m, runs.o, skid.i)
        connect(m, skid.o, aligner.runs)
        connect(m, aligner.o, fifo.i)
        m.d.comb += self.r.ready.eq(aligner.wants_beat | (aligner.idle & ~skid.o.valid & runs.empty))
        m.d.comb += assign(aligner, beat_arrives=self.r.valid & is_pixel & aligner.wants_beat, beat=data)

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, r, has_cache = self._config, self.r.payload, self._config.pixel_cache_bytes > 0
        latency = self._request_latency + ReadBeatFinder.LATENCY * config.byte_addresses
        # With a cache the walker must run far ahead, so the misses wait here and not on the bus.
        planner = BurstPlanner(
            config, patience=2, depth=self._depth if has_cache else LUT_RAM_DEPTH, producer_latency=latency
        )
        fifo = WordFifo(layouts.lanes(config, 8), self._depth, producer_latency=None)
        m.submodules.planner = ResetInserter(self.job_reset)(planner)
        m.submodules.fifo = ResetInserter(self.job_reset)(fifo)
        m.submodules.channel = channel = AddressChannel(config, CACHED_BURSTS if has_cache else config.line_words // 2)
        connect(m, fifo.o, flipped(self.pixels))
        connect(m, channel.o, flipped(self.ar))
        m.d.comb += [self.room.eq(planner.room & self._has_space(m)), self.quiet.eq(channel.quiet)]
        self._send_bursts(m, channel, planner.o)

        # A pixel that failed goes on like any other: the fault halts the writer long before its result gets there.
        arrives, failed = fired(self.r), axi.failed(r.resp)
        is_box, is_pixel = r.id == BOX_ID, (r.id != BOX_ID) & self.job_valid
        data = delay(m, r.data)
        answered = delay_with_reset(m, arrives & r.last)
        m.d.comb += assign(channel, address_high=self.address_high, halt=self.halt, answered=answered)
        m.d.sync += [self.beat.eq(arrives), self.error.eq(arrives & failed)]
        for port, wanted in [(self.descriptor.data, ~is_box & ~self.job_valid), (self.boxes.data, is_box)]:
            m.d.sync += port.valid.eq(arrives & wanted & ~failed)
            m.d.comb += port.payload.eq(data)
        if config.byte_addresses:
            self._align(m, planner, fifo, is_pixel, data)
        else:
            m.d.comb += [planner.i.valid.eq(self.requests.valid), planner.i.payload.eq(self.requests.payload)]
            m.d.comb += [self.r.ready.eq(1), fifo.i.payload.eq(data)]
            m.d.sync += fifo.i.valid.eq(arrives & is_pixel)
        return m
