"""The pixel cache, in which the boxes of a job share pixels."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data, enum, stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from alignpool.hdl import layouts
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset
from alignpool.hdl.lib.queues import Queue, SkidBuffer, WordFifo, fifo_read_port
from alignpool.hdl.lib.ram import Ram
from alignpool.hdl.memory.cache_tags import CacheTags
from alignpool.spec.config import Config

ROOM_CYCLES = 1  # from the `room` of the queue and of the reader to the cache's own
FILL_CYCLES = WordFifo.LATENCY  # from taking a missed word until it is written to its line


class Outcome(enum.Enum, shape=2):  # type: ignore[call-arg]
    BYPASS = 0  # the run is not cacheable
    FILL = 1  # a miss
    HIT = 2
    RECENT_HIT = 3  # on the line of one of the last `FILL_CYCLES` runs, which may still be being filled


def lookup(config: Config) -> data.StructLayout:
    """What the tags found for one run."""
    return data.StructLayout({"line": config.cache_index_bits, "words_minus_1": config.tile_bits, "outcome": Outcome})


class PixelCache(wiring.Component):
    """Looks a run up when the walker asks for it, and moves its data much later, in the same order.

        requests ─► tags ─┬─ misses ─► reader ─► fetched ─┬─► lines ─┬─► pixels
                          └─ every run ─► queue           └──────────┘

    Since tags and lines see the same sequence, a line holds what its tag promised by the time that its turn comes.
    The queue lets misses be fetched while the datapath is still working on earlier hits. A run that is not cacheable
    goes through like a miss, and leaves no trace. Reset empties the cache.

    Ports:
        job: the running job.
        requests: from the walker, up to `request_latency` cycles after `room`.
        room: the cache and the reader can take more.
        pixels: the words of every request, in order.
        misses: the requests that go to the reader, up to `miss_latency` cycles after `miss_room`.
        miss_room: the reader can take more.
        fetched: the words of the misses.
    """

    def __init__(self, config: Config, *, request_latency: int) -> None:
        self._config = config
        self.miss_latency = ROOM_CYCLES + request_latency + CacheTags.LATENCY
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "requests": In(stream.Signature(layouts.pixel_request(config), always_ready=True)),
                "room": Out(1),
                "pixels": Out(fifo_read_port(layouts.lanes(config, 8))),
                "misses": Out(stream.Signature(layouts.request(config), always_ready=True)),
                "miss_room": In(1),
                "fetched": In(fifo_read_port(layouts.lanes(config, 8))),
            }
        )

    def _look_up(self, m: Module) -> stream.Interface:
        """Sends the misses to the reader, and returns the queue of all lookups."""
        config = self._config
        m.submodules.tags = tags = CacheTags(config)
        m.submodules.lookups = lookups = Queue(
            lookup(config), layouts.lookahead(config), producer_latency=self.miss_latency
        )
        connect(m, flipped(self.job), tags.job)
        connect(m, flipped(self.requests), tags.i)
        m.d.sync += self.room.eq(self.miss_room & lookups.room & ~(tags.clearing & self.job.mode.cached))

        found, run = tags.o.payload, tags.o.payload.request.run
        cacheable = found.request.place.cacheable
        m.d.comb += [self.misses.valid.eq(tags.o.valid & ~found.hit), self.misses.payload.eq(run)]
        recent_lines = [found.line]
        for age in range(FILL_CYCLES):
            recent_line = delay_with_reset(m, recent_lines[-1], enable=tags.o.valid & cacheable, index=age)
            recent_lines.append(recent_line)
        is_recent = Cat(line == found.line for line in recent_lines[1:]).any()
        outcome = lookups.i.payload.outcome
        m.d.comb += lookups.i.valid.eq(tags.o.valid)
        m.d.comb += assign(lookups.i.payload, line=found.line, words_minus_1=run.length_minus_1[config.lane_bits :])
        with m.If(found.hit):
            m.d.comb += outcome.eq(Mux(is_recent, Outcome.RECENT_HIT, Outcome.HIT))
        with m.Else():
            m.d.comb += outcome.eq(Mux(cacheable, Outcome.FILL, Outcome.BYPASS))
        # The datapath's `take` settles too late to reach the queue's RAM.
        m.submodules.skid = skid = SkidBuffer(lookup(config))
        connect(m, lookups.o, skid.i)
        return skid.o

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, take = self._config, self.pixels.take
        lookups = self._look_up(m)
        run = lookups.payload
        hit = (run.outcome == Outcome.HIT) | (run.outcome == Outcome.RECENT_HIT)

        # Cycle 0: read the word from its line, or take it from the reader.
        word = Signal(config.tile_bits)
        ends_run = word == run.words_minus_1
        with m.If(take):
            m.d.sync += word.eq(Mux(ends_run, 0, word + 1))
        fills = Signal(FILL_CYCLES)  # a bit for each missed word that is on its way to its line
        m.d.sync += fills.eq(Cat(take & (run.outcome == Outcome.FILL), fills))
        is_stored = ~((run.outcome == Outcome.RECENT_HIT) & fills.any())
        m.d.comb += self.pixels.available.eq(lookups.valid & Mux(hit, is_stored, self.fetched.available))
        m.d.comb += [self.fetched.take.eq(take & ~hit), lookups.ready.eq(take & ends_run)]

        # The words of a slot that are past its first line use the top bits, which its index has given up.
        line_bits = config.cache_line_words.bit_length() - 1
        later_lines = word[line_bits:][::-1]
        address = Cat(word[:line_bits], run.line | later_lines.shift_left(len(run.line) - len(later_lines)))

        # Cycle 2: either word is here.
        m.submodules.lines = lines = Ram(8 * config.lanes, config.pixel_cache_bytes // config.lanes, clocked=True)
        fill_address = delay(m, address, cycles=FILL_CYCLES)
        m.d.comb += assign(
            lines,
            read_address=address,
            write_enable=fills[-1],
            write_address=fill_address,
            write_data=self.fetched.data,
        )
        stored_word = delay(m, lines.read_data)
        was_hit = delay(m, hit, cycles=WordFifo.LATENCY)
        m.d.comb += self.pixels.data.eq(Mux(was_hit, stored_word, self.fetched.data))
        return m
