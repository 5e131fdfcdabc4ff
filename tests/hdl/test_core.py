from dataclasses import replace

import numpy as np
import pytest

from alignpool.golden.pixel_cache import PixelCache
from alignpool.hdl.core import Core
from alignpool.spec.descriptor import Axis, Job
from tests.hdl import payloads
from tests.hdl.bench import drive, drive_job, simulate_jobs
from tests.hdl.boxes.box_memory import box_memory
from tests.hdl.cases import NARROW, SHORT_QUEUES, Case, short_cases
from tests.hdl.streams import Collector, Fifo, Level, Sink, Watch, after, exchange, in_bursts, lags

VALID_FROM = 12


def misses(case, config):
    """The model's reads, less those that hit in the cache."""
    cache, hits = PixelCache(case.job, config) if config.pixel_cache_bytes else None, []
    for walk in case.walks:
        if walk.sweep.cacheable and walk.reads.size:
            hits += cache.look_up(cache.lines(*walk.cells_read), walk.reads, walk.sweep.ends_pixel).ravel().tolist()
        else:
            hits += [False] * walk.reads.size
    return [read["run"] for read, hit in zip(payloads.reads(case.walks), hits, strict=True) if not hit]


def reader(unit, memory, config, pace):
    pixels = Fifo(unit.pixels, (), pace)

    def answer(request):
        return payloads.words(memory, *payloads.run_of(request, config), config)

    return Collector(unit.reads, answerer=pixels, answer=answer), pixels


@pytest.mark.parametrize(
    ("config", "features"),
    [(SHORT_QUEUES, ("items", "sliding mean")), (NARROW, ("cached tiles", "mean"))],
    ids=["plain", "cache and narrow bus"],
)
def test_a_job_reads_and_writes_what_the_model_does_within_the_declared_latencies(config, features):
    rng, unit = np.random.default_rng(0), Core(config)

    async def run(ctx, case):
        reads, pixels = reader(unit, case.memory, config, in_bursts(rng))
        read_room, write_room = Level(unit.read_room, in_bursts(rng)), Level(unit.write_room, in_bursts(rng))
        writes, chunks = (
            Sink(unit.writes, payloads.writes(case.walks)),
            Sink(unit.chunks, payloads.chunks(case, config)),
        )
        status = begun, bad_box, overflow, done = [
            Watch(signal) for signal in (unit.region_begun, unit.bad_box, unit.overflow, unit.done)
        ]
        inputs = Level(unit.job_valid, after(VALID_FROM)), *box_memory(unit.boxes, case.memory, config)
        await exchange(ctx, *inputs, reads, pixels, read_room, write_room, writes, chunks, *status)

        assert [payloads.request(*payloads.run_of(run, config), config) for run in reads.payloads] == misses(
            case, config
        )
        assert reads.cycles[0] > VALID_FROM and max(lags(reads, read_room)) <= unit.read_latency
        assert max(lags(writes, write_room)) <= unit.write_latency
        assert max(lags(chunks, write_room)) <= unit.chunk_latency
        assert len(begun.cycles) == len(case.visits) and done.cycles[0] > writes.cycles[-1]
        assert bool(bad_box.cycles) == any(region.bad for region in case.regions) and not overflow.cycles

    def load(ctx, case):
        drive_job(ctx, unit.job, case.job, config)
        ctx.set(unit.job_valid, 0)

    cases = short_cases(config, *features)
    # With one tile a job ends with the pixels that it starts with, and must miss on them again.
    again = [Case.of(replace(job, channels=1), memory, config) for job, memory, *_ in cases if job.boxes.cached] * 2
    simulate_jobs(unit, run, cases + again, reset=unit.job_reset, before=load)


def test_a_job_that_outgrows_a_line_buffer_or_an_accumulator_is_reported():
    unit, pixel = Core(SHORT_QUEUES), Axis(size=1, outputs=1)
    plain = {"y": pixel, "items": 1, "tile": 16, "channels": 64, "strip": 5}
    counted = {"average": True, "count_padding": True, "channels": 1}
    cases = [(Job(x=Axis(size=1, outputs=outputs), **plain), outputs > 4) for outputs in (5, 4)]
    cases += [(Job(x=Axis(size=1, outputs=n), **plain | {"channels": 1, "strip": n}), n > 64) for n in (64, 65, 100)]
    cases += [
        (Job(x=Axis(size=1, outputs=1, extent=cells - 1 << 14, padding_after=300), **plain | counted), cells > 256)
        for cells in (257, 256)
    ]

    async def run(ctx, case):
        drive(ctx, unit, job_valid=1, read_room=1, write_room=1)
        ctx.set(unit.pixels.available, 1)
        await exchange(ctx, overflow := Watch(unit.overflow), linger=130)
        assert bool(overflow.cycles) == case[1], case[0].x

    def load(ctx, case):
        drive_job(ctx, unit.job, case[0], SHORT_QUEUES)

    simulate_jobs(unit, run, cases, reset=unit.job_reset, before=load)
