import numpy as np
import pytest

from alignpool.hdl import layouts
from alignpool.hdl.memory.pixel_cache import FILL_CYCLES, PixelCache
from alignpool.spec.descriptor import Job
from tests.hdl.bench import drive_job, simulate, simulate_jobs
from tests.hdl.memory.lookups import LONG_LINES, SMALLEST, Pixel, cached_job, crowded, looked_up
from tests.hdl.streams import ALWAYS, Collector, Fifo, Level, Source, Taker, after, exchange, in_bursts, lagging, lags

LATENCY = 5


async def fetch(ctx, unit, config, job, pixels, *, seed=0, room=ALWAYS, arrivals=ALWAYS, takes=ALWAYS):
    """Checks every word, and that just the model's misses go to the reader. The map's contents follow from `seed`."""

    def words(address, length_minus_1):
        shape = length_minus_1 // config.lanes + 1, config.lanes
        return np.random.default_rng([seed, address, length_minus_1]).integers(256, size=shape).tolist()

    drive_job(ctx, unit.job, job, config)
    requests = [pixel.request(job, config) for pixel in pixels]
    walker, reader = Source(unit.requests, requests, lagging(ctx, unit.room, LATENCY)), Fifo(unit.fetched, (), arrivals)
    misses = Collector(unit.misses, answerer=reader, answer=lambda run: words(run.address, run.length_minus_1))
    datapath = Taker(unit.pixels, [word for request in requests for word in words(**request["run"])], takes)
    await exchange(ctx, walker, miss_room := Level(unit.miss_room, room), misses, reader, datapath)
    found = zip(pixels, looked_up(pixels, job, config), strict=True)
    assert [run.address for run in misses.payloads] == [pixel.address for pixel, (_, hit) in found if not hit]
    assert max(lags(misses, miss_room)) <= unit.miss_latency
    return walker.cycles, datapath.cycles


@pytest.mark.parametrize(
    ("config", "tiles"), [(SMALLEST, [1, 1, 2, 3, 16]), (LONG_LINES, [2, 5])], ids=["smallest", "long lines"]
)
def test_every_run_gets_its_own_words_and_none_from_the_job_before(config, tiles):
    rng, unit = np.random.default_rng(0), PixelCache(config, request_latency=LATENCY)

    async def run(ctx, numbered_tile):
        seed, job = numbered_tile[0], cached_job(numbered_tile[1])
        pixels = crowded(np.random.default_rng(0), job, config, 40 + 120 // job.tile)
        paces = {name: in_bursts(rng) for name in ("room", "arrivals", "takes")} if seed else {}
        await fetch(ctx, unit, config, job, [*pixels, pixels[0]], seed=seed, **paces)

    simulate_jobs(unit, run, enumerate(tiles))


def test_a_hit_waits_only_for_a_line_that_is_still_being_filled():
    unit, (a, b, c, d, e, f) = PixelCache(SMALLEST, request_latency=LATENCY), (Pixel(1, column) for column in range(6))

    async def bench(ctx):
        for pixels, waits in [([a, a], FILL_CYCLES), ([b, c, b], FILL_CYCLES), ([d, e, f, d, e, f, f, f], 0)]:
            _, takes = await fetch(ctx, unit, SMALLEST, cached_job(1), pixels)
            assert takes[-1] - takes[0] == len(pixels) - 1 + waits

    simulate(unit, bench)


def test_a_job_that_is_not_cached_does_not_wait_for_the_tags_to_be_cleared():
    unit = PixelCache(SMALLEST, request_latency=LATENCY)

    async def bench(ctx):
        requests, takes = await fetch(ctx, unit, SMALLEST, Job(tile=2), [Pixel(0, 0, cacheable=False)] * 10)
        assert requests[0] < 2 * LATENCY and takes[-1] - takes[0] == 19

    simulate(unit, bench)


def test_lookups_run_ahead_of_a_stalled_datapath_until_their_queue_is_full():
    unit, depth = PixelCache(LONG_LINES, request_latency=LATENCY), layouts.lookahead(LONG_LINES)
    stall = 512 + depth + 40

    async def bench(ctx):
        pixels = [Pixel(0, index % 7) for index in range(depth + 20)]
        requests, _ = await fetch(ctx, unit, LONG_LINES, cached_job(1), pixels, takes=after(stall))
        assert requests[depth - 8] < stall < requests[-1]

    simulate(unit, bench)
