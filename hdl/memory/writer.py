"""The AXI4 writer."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from alignpool.hdl import layouts
from alignpool.hdl.lib.compare import less_than
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset, fired
from alignpool.hdl.lib.queues import Queue, SkidBuffer
from alignpool.hdl.lib.ram import LUT_RAM_DEPTH
from alignpool.hdl.memory import axi
from alignpool.hdl.memory.address_channel import AddressChannel
from alignpool.hdl.memory.beat_finder import WriteBeatFinder, write_run
from alignpool.hdl.memory.burst_planner import BurstPlanner
from alignpool.hdl.memory.write_aligner import WriteAligner, write_beat
from alignpool.spec.config import Config

ROOM_CYCLES = 1  # from the queues' `room` to the writer's own
HALT_CYCLES = 1  # from a reason to stop bursts to the address channel


class Writer(wiring.Component):
    """Writes `chunks` where `requests` say. Address and data never wait for each other's handshake.

        requests ─► beat finder ─┬─► burst planner ─┬─► AW
                                 └─► queue of runs  └─ queue of lengths ─┐
                                              ▼                          ▼
        chunks ─► queue ────────────► write aligner ───────────────────► W

    A build without byte addresses has no beat finder and no aligner: its chunks are beats.

    Ports:
        aw, w, b: AXI4.
        address_high: bits 32 and up of every address.
        window_first, window_last: the words that may be written.
        partial_bytes: without byte addresses, the bytes of a word that ends a pixel; 0 is all.
        requests: up to `request_latency` cycles after `room`. A request's data must not depend on anything that the
            bus has yet to deliver, so a burst that has begun can always end.
        chunks: up to `chunk_latency` cycles after `room`.
        room: there is space for both.
        flush: no more requests will come.
        job_reset: empties the queues. The bus must be `quiet`.
        halt: no new burst may start.
        beat, error: a pulse for each beat, and for each response that failed.
        outside_window: a request was. Neither it nor any later one reaches the bus.
        quiet: no burst is under way.
        drained: every request has had its response.
    """

    def __init__(self, config: Config, *, request_latency: int, chunk_latency: int) -> None:
        self._config = config
        self._request_latency = ROOM_CYCLES + request_latency + (1 + WriteBeatFinder.LATENCY) * config.byte_addresses
        self._chunk_latency = ROOM_CYCLES + chunk_latency
        # A run is requested after its last word, and the beat finder may hold the run before it until then.
        tile_chunks = config.max_tile * config.lanes // config.chunk_bytes
        self._depth = max(config.line_words, 1 << (2 * tile_chunks + 2 * self._chunk_latency).bit_length())
        bus = axi.memory_bus(config).members
        super().__init__(
            {
                "aw": bus["aw"],
                "w": bus["w"],
                "b": bus["b"],
                "address_high": In(config.address_bits - config.offset_bits),
                "window_first": In(config.word_address_bits),
                "window_last": In(config.word_address_bits),
                "partial_bytes": In(config.alignment_bits),
                "requests": In(stream.Signature(layouts.request(config), always_ready=True)),
                "chunks": In(stream.Signature(layouts.output_chunk(config), always_ready=True)),
                "room": Out(1),
                "flush": In(1),
                "job_reset": In(1),
                "halt": In(1),
                "beat": Out(1),
                "error": Out(1),
                "outside_window": Out(1),
                "quiet": Out(1),
                "drained": Out(1),
            }
        )

    def _guard_window(self, m: Module, requested: Signal, last_address: Signal) -> Value:
        """Whether a request has left the window, two cycles after it: before it can have passed the planner."""
        in_word = self._config.lane_bits - self._config.alignment_bits
        starts_below = delay(m, less_than(self.requests.payload.address[in_word:], self.window_first))
        strays = delay_with_reset(m, requested & (starts_below | less_than(self.window_last, last_address[in_word:])))
        m.d.sync += self.outside_window.eq(~self.job_reset & (self.outside_window | strays))
        return strays | self.outside_window

    def _align(
        self, m: Module, planner: BurstPlanner, chunks: Queue, requested: Signal, last_address: Signal
    ) -> tuple[stream.Interface, Value, Value]:
        """Returns the beats, whether there is room for more runs, and whether every run has reached the planner."""
        config = self._config
        finder, aligner = WriteBeatFinder(config), WriteAligner(config)
        runs = Queue(write_run(config), self._depth, producer_latency=self._request_latency)
        skid = SkidBuffer(write_run(config))  # the bus's handshake settles too late to reach the queue's RAM
        for name, unit in [("finder", finder), ("runs", runs), ("skid", skid), ("aligner", aligner)]:
            m.submodules[name] = ResetInserter(self.job_reset)(unit)
        request = delay(m, self.requests.payload)
        m.d.comb += [finder.i.valid.eq(requested), finder.i.payload.eq(request)]
        m.d.comb += assign(finder, last_beat=last_address[config.bus_bits :], flush=self.flush & self.room)
        connect(m, finder.beats, planner.i)
        connect(m, finder.runs, runs.i)
        connect(m, runs.o, skid.i)
        connect(m, skid.o, aligner.runs)
        connect(m, chunks.o, aligner.i)
        return aligner.o, runs.room, finder.empty & ~requested

    def _pass_words(self, m: Module, planner: BurstPlanner, chunks: Queue) -> stream.Interface:
        """Without byte addresses a request is its beats, and only a pixel's last word lacks some strobes."""
        m.d.comb += [planner.i.valid.eq(self.requests.valid), planner.i.payload.eq(self.requests.payload)]
        beats, word = stream.Signature(write_beat(self._config)).create(), chunks.o.payload
        own_bytes = Cat((self.partial_bytes == 0) | (self.partial_bytes > lane) for lane in range(self._config.lanes))
        partial_strobes = delay(m, own_bytes)
        m.d.comb += assign(beats.payload, data=word.lanes, strobes=Mux(word.ends_pixel, partial_strobes, -1))
        m.d.comb += [beats.valid.eq(chunks.o.valid), chunks.o.ready.eq(beats.ready)]
        return beats

    def _send_data(self, m: Module, beats: stream.Interface, lengths: stream.Interface) -> None:
        """A beat goes out once its burst has been planned, since only that tells whether it is the last."""
        sent_beats = Signal(range(self._config.burst_beats))
        ends_burst = sent_beats == lengths.payload
        m.d.comb += assign(self.w.payload, data=beats.payload.data, strb=beats.payload.strobes, last=ends_burst)
        m.d.comb += [
            self.w.valid.eq(beats.valid & lengths.valid),
            beats.ready.eq(self.w.ready & lengths.valid),
            lengths.ready.eq(fired(self.w) & ends_burst),
        ]
        with m.If(fired(self.w)):
            m.d.sync += sent_beats.eq(Mux(ends_burst, 0, sent_beats + 1))
        m.d.sync += self.beat.eq(fired(self.w))

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config = self._config
        planner = BurstPlanner(
            config, patience=2 * config.max_tile - 1, depth=LUT_RAM_DEPTH, producer_latency=self._request_latency
        )
        chunks = Queue(layouts.output_chunk(config), self._depth, producer_latency=self._chunk_latency)
        lengths = Queue(range(config.burst_beats), LUT_RAM_DEPTH, producer_latency=HALT_CYCLES)
        for name, unit in [("planner", planner), ("chunk_queue", chunks), ("lengths", lengths)]:
            m.submodules[name] = ResetInserter(self.job_reset)(unit)
        m.submodules.channel = channel = AddressChannel(config, config.line_words // 2)
        connect(m, flipped(self.chunks), chunks.i)
        connect(m, channel.o, flipped(self.aw))

        requested = delay_with_reset(m, self.requests.valid)
        last_address = delay(m, self.requests.payload.address + self.requests.payload.length_minus_1)
        strayed = self._guard_window(m, requested, last_address)
        if config.byte_addresses:
            beats, has_room, all_planned = self._align(m, planner, chunks, requested, last_address)
        else:
            beats, has_room, all_planned = self._pass_words(m, planner, chunks), 1, 1
        m.d.sync += self.room.eq(planner.room & chunks.room & has_room)
        m.d.sync += planner.flush.eq(self.flush & all_planned)

        stopped = delay_with_reset(m, self.halt | strayed | ~lengths.room, cycles=HALT_CYCLES)
        answered = delay_with_reset(m, self.b.valid)
        m.d.comb += assign(channel, address_high=self.address_high, halt=stopped, answered=answered)
        m.d.comb += [channel.i.valid.eq(planner.o.valid), planner.o.ready.eq(channel.i.ready)]
        m.d.comb += channel.i.payload.burst.eq(planner.o.payload)
        m.d.comb += assign(lengths.i, valid=fired(planner.o), payload=planner.o.payload.beats_minus_1)
        self._send_data(m, beats, lengths.o)

        m.d.comb += self.b.ready.eq(1)
        m.d.sync += self.error.eq(self.b.valid & axi.failed(self.b.payload.resp))
        m.d.comb += [self.quiet.eq(channel.quiet), self.drained.eq(channel.quiet & planner.empty & all_planned)]
        return m
