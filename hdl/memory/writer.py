"""The AXI4 writer."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from alignpool.hdl import layouts
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset, fired
from alignpool.hdl.lib.queues import Queue
from alignpool.hdl.lib.ram import LUT_RAM_DEPTH
from alignpool.hdl.memory import axi
from alignpool.hdl.memory.address_channel import AddressChannel
from alignpool.hdl.memory.burst_planner import BurstPlanner
from alignpool.spec.config import Config


class Writer(wiring.Component):
    """Writes `words` where `requests` say. Address and data never wait for each other's handshake.

    Ports:
        aw, w, b: AXI4.
        address_high: bits 32 and up of every address.
        window_first, window_last: the words that may be written.
        partial_bytes: the bytes of a word that ends a pixel; 0 is all.
        requests: up to `request_latency` cycles after `room`. A request's words must not depend on anything that the
            bus has yet to deliver, so a burst that has begun can always end.
        words: up to `word_latency` cycles after `room`.
        room: there is space for both.
        flush: no more requests will come.
        job_reset: empties the queues. The bus must be `quiet`.
        halt: no new burst may start.
        beat, error: a pulse for each beat, and for each response that failed.
        outside_window: a request was. Neither it nor any later one reaches the bus.
        quiet: no burst is under way.
        drained: every request has had its response.
    """

    def __init__(self, config: Config, *, request_latency: int, word_latency: int) -> None:
        self._config, self._request_latency, self._word_latency = config, request_latency, word_latency
        bus = axi.memory_bus(config).members
        super().__init__(
            {
                "aw": bus["aw"],
                "w": bus["w"],
                "b": bus["b"],
                "address_high": In(config.address_bits - config.offset_bits),
                "window_first": In(config.word_address_bits),
                "window_last": In(config.word_address_bits),
                "partial_bytes": In(config.lane_bits),
                "requests": In(stream.Signature(layouts.request(config), always_ready=True)),
                "words": In(stream.Signature(layouts.output_word(config), always_ready=True)),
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

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config = self._config
        planner = BurstPlanner(config, patience=2 * config.max_tile - 1, producer_latency=1 + self._request_latency)
        words = Queue(
            layouts.output_word(config),
            max(config.line_words, 4 * config.burst_beats),
            producer_latency=1 + self._word_latency,
        )
        lengths = Queue(range(config.burst_beats), LUT_RAM_DEPTH, producer_latency=1)
        for name, unit in [("planner", planner), ("words", words), ("lengths", lengths)]:
            m.submodules[name] = ResetInserter(self.job_reset)(unit)
        m.submodules.channel = channel = AddressChannel(config)
        connect(m, flipped(self.requests), planner.i)
        connect(m, flipped(self.words), words.i)
        connect(m, channel.o, flipped(self.aw))
        m.d.sync += self.room.eq(planner.room & words.room)
        m.d.comb += planner.flush.eq(self.flush)

        # `halt` rises three cycles after the request, which is the soonest that it can leave the planner.
        below = delay_with_reset(m, self.requests.valid & (self.requests.payload.address < self.window_first))
        requested = delay_with_reset(m, self.requests.valid)
        limit = delay(m, self.window_last + 1)
        strays = delay_with_reset(m, below | (requested & (planner.end > limit)))
        m.d.sync += self.outside_window.eq(~self.job_reset & (self.outside_window | strays))

        halt = delay_with_reset(m, self.halt | strays | self.outside_window | ~lengths.room)
        answered = delay_with_reset(m, self.b.valid)
        m.d.comb += assign(channel, address_high=self.address_high, halt=halt, answered=answered)
        m.d.comb += [channel.i.valid.eq(planner.o.valid), planner.o.ready.eq(channel.i.ready)]
        m.d.comb += channel.i.payload.burst.eq(planner.o.payload)
        m.d.comb += assign(lengths.i, valid=fired(planner.o), payload=planner.o.payload.beats_minus_1)

        beat = Signal(range(config.burst_beats))
        word = words.o.payload
        kept = Cat((self.partial_bytes == 0) | (self.partial_bytes > lane) for lane in range(config.lanes))
        strobes = Mux(word.ends_pixel, delay(m, kept, name="partial_strobes"), -1)
        m.d.comb += assign(self.w.payload, data=word.lanes, strb=strobes, last=beat == lengths.o.payload)
        m.d.comb += [
            self.w.valid.eq(words.o.valid & lengths.o.valid),
            words.o.ready.eq(self.w.ready & lengths.o.valid),
            lengths.o.ready.eq(fired(self.w) & self.w.payload.last),
            self.b.ready.eq(1),
        ]
        with m.If(fired(self.w)):
            m.d.sync += beat.eq(Mux(self.w.payload.last, 0, beat + 1))
        m.d.sync += [self.beat.eq(fired(self.w)), self.error.eq(self.b.valid & axi.failed(self.b.payload.resp))]
        m.d.comb += [self.quiet.eq(channel.quiet), self.drained.eq(channel.quiet & planner.empty)]
        return m
