import numpy as np
import pytest

from alignpool.hdl.memory.axi import Response
from alignpool.hdl.memory.writer import Writer
from tests.hdl.bench import drive, simulate, simulate_jobs
from tests.hdl.memory import runs as model
from tests.hdl.memory.runs import SHORT_QUEUES, Run, aligned_every_way, with_short_queues
from tests.hdl.streams import (
    ALWAYS,
    Collector,
    Neighbour,
    Sink,
    Source,
    Watch,
    after,
    at_random,
    exchange,
    exchange_once,
    in_bursts,
    lagging,
)

LATENCY = 3
MOST_CYCLES = 3000


class Datapath(Neighbour):
    """Gives the chunks of each run, with its request beside the last, and then flushes."""

    def drive(self, ctx):
        unit, self.sends = self.port, next(self.pace) and bool(self.left)
        chunk, request = self.left[0] if self.sends else ({}, {})
        drive(ctx, unit.chunks, valid=self.sends, payload=chunk)
        drive(ctx, unit.requests, valid=bool(request), payload=request)
        ctx.set(unit.flush, not self.left)

    def transfers(self, ctx):
        return self.sends and self.left.popleft()


class Bench:
    """A writer between a datapath and a memory that starts as the inverse of the results."""

    def __init__(self, config):
        self.config, self.unit = config, Writer(config, request_latency=LATENCY, chunk_latency=LATENCY)
        self.rng = np.random.default_rng(0)

    def _traffic(self, runs, results):
        config = self.config
        for run in runs:
            *earlier, last = model.chunks_of(self.rng, run, results, config)
            yield from (({"lanes": lanes}, {}) for lanes in earlier)
            is_partial = run.size % config.lanes > 0 and not config.byte_addresses
            yield {"lanes": last, "ends_pixel": is_partial}, run.request(config)

    async def write(self, ctx, runs, results, *, aw=ALWAYS, w=ALWAYS, b=ALWAYS, response=Response.OKAY):
        """Runs until the writer is drained, or has left its window and is quiet."""
        unit, bursts, filled = self.unit, 0, 0
        self.datapath = Datapath(unit, self._traffic(runs, results), lagging(ctx, unit.room, LATENCY))
        self.aw, self.w, self.b = Collector(unit.aw, aw), Collector(unit.w, w), Source(unit.b, (), b)
        self.errors, self.beats = Watch(unit.error), Watch(unit.beat)
        neighbours = [self.datapath, self.aw, self.w, self.b, self.errors, self.beats]
        for cycle in range(MOST_CYCLES):
            await exchange_once(ctx, cycle, neighbours)
            filled += self.w.cycles[-1:] == [cycle] and self.w.payloads[-1].last
            if min(len(self.aw.payloads), filled) > bursts:
                bursts += 1
                self.b.left.append({"resp": response})
            if ctx.get(unit.flush & (unit.drained | unit.outside_window & unit.quiet)):
                assert len(self.b.cycles) == len(self.aw.payloads), "the writer is done before its last response"
                return
        raise AssertionError("the writer hangs")

    def check(self, runs, results):
        """Only the runs' bytes have changed, in only their beats, and nothing else has been on the bus."""
        config, memory, expected, beats = self.config, ~results, ~results, []
        for burst in self.aw.payloads:
            first = burst.addr % 2**32 >> config.bus_bits
            assert first // config.burst_beats == (first + burst.len) // config.burst_beats
            beats += [(first + index, index == burst.len) for index in range(burst.len + 1)]
        for (address, is_last), beat in zip(beats, self.w.payloads, strict=True):
            assert beat.last == is_last
            for byte, value in enumerate(beat.data.to_bytes(config.bus_bytes, "little")):
                if beat.strb >> byte & 1:
                    memory[address * config.bus_bytes + byte] = value
                else:
                    assert value == 0 or not config.byte_addresses
        for run in runs:
            run.of(expected)[:] = run.of(results)
        assert np.array_equal(memory, expected)
        assert [address for address, _ in beats] == model.beat_addresses(model.beats_written(runs, config))


def whole_pixels(runs, config, partial_bytes):
    """Without byte addresses, all the runs that end within a word end at the same byte of it."""
    if config.byte_addresses:
        return runs
    return [
        Run(address, size - size % config.lanes + partial_bytes * (size % config.lanes > 0)) for address, size in runs
    ]


@with_short_queues
def test_runs_at_every_alignment_reach_memory_and_spare_their_guard_bytes(config):
    bench = Bench(config)
    unit, rng = bench.unit, bench.rng
    runs, results = aligned_every_way(rng, config)

    async def run(ctx, partial_bytes):
        drive(ctx, unit, window_last=-1, partial_bytes=partial_bytes)
        own = whole_pixels(runs[:120], config, partial_bytes)
        await bench.write(ctx, own, results, aw=in_bursts(rng), w=at_random(rng, 0.2), b=at_random(rng, 0.3))
        bench.check(own, results)
        assert len(bench.beats.cycles) == len(bench.w.payloads) and not bench.errors.cycles

    simulate_jobs(unit, run, [0] if config.byte_addresses else [1, 3], reset=unit.job_reset)


@with_short_queues
def test_neither_channel_waits_for_the_other_and_a_stalled_one_loses_nothing(config):
    bench, stall = Bench(config), 150
    results = bench.rng.integers(256, size=150 * config.bus_bytes, dtype=np.uint8)
    short = [Run(2 * index * config.bus_bytes, config.chunk_bytes) for index in range(50)]
    longest = config.max_tile * config.lanes
    long = [Run(index * longest, longest) for index in range(140 * config.chunk_bytes // longest)]

    async def run(ctx, case):
        runs, stalled, other = case
        ctx.set(bench.unit.window_last, -1)
        await bench.write(ctx, runs, results, **{stalled: after(stall)})
        bench.check(runs, results)
        assert getattr(bench, other).cycles[0] < stall < bench.datapath.cycles[-1]

    simulate_jobs(bench.unit, run, [(short, "aw", "w"), (long, "w", "aw")], reset=bench.unit.job_reset)


@pytest.mark.parametrize("name", ["wide", "narrow", "whole words"])
def test_a_run_may_touch_both_ends_of_the_window_and_none_that_leaves_it_reaches_the_bus(name):
    bench = Bench(config := SHORT_QUEUES[name])
    unit, lanes, least = bench.unit, config.lanes, 1 << config.alignment_bits
    results = bench.rng.integers(256, size=16 * lanes, dtype=np.uint8)
    first, end = 5 * lanes, 14 * lanes
    inside = [Run(first, lanes), Run(end - lanes, lanes)]

    async def run(ctx, stray):
        drive(ctx, unit, window_first=5, window_last=13)
        await bench.write(ctx, inside + stray, results)
        assert ctx.get(unit.outside_window) == bool(stray)
        await exchange(ctx, bench.datapath, bench.aw, bench.w, linger=30)
        bench.check(inside[: len(bench.aw.payloads)], results)
        assert stray or len(bench.aw.payloads) == len(inside)

    strays = [[Run(first - least, lanes), *inside], [Run(end - lanes + least, lanes), *inside], []]
    simulate_jobs(unit, run, strays, reset=unit.job_reset)


def test_each_response_that_fails_is_reported():
    bench, results = Bench(SHORT_QUEUES["equal"]), np.zeros(64, np.uint8)

    async def run(ctx):
        ctx.set(bench.unit.window_last, -1)
        for response in Response:
            await bench.write(ctx, [Run(0, 3), Run(32, 3)], results, response=response)
            assert len(bench.errors.cycles) == 2 * (response in (Response.SLVERR, Response.DECERR))

    simulate(bench.unit, run)


def test_no_burst_starts_during_a_halt():
    bench, results = Bench(config := SHORT_QUEUES["equal"]), np.zeros(64, np.uint8)

    async def run(ctx):
        drive(ctx, bench.unit, window_last=-1, halt=1, flush=1)
        await ctx.tick().until(bench.unit.room)
        request, chunk = Source(bench.unit.requests, [Run(0, 8).request(config)]), Source(bench.unit.chunks, [{}])
        await exchange(ctx, request, chunk, Sink(bench.unit.aw), Sink(bench.unit.w), linger=30)
        assert ctx.get(bench.unit.quiet & ~bench.unit.drained)
        ctx.set(bench.unit.halt, 0)
        await bench.write(ctx, [], results)
        bench.check([Run(0, 8)], results)

    simulate(bench.unit, run)
