import numpy as np
import pytest

from alignpool.hdl.memory.cache_tags import BANK_BITS, CacheTags
from tests.hdl.bench import drive_job, simulate, simulate_jobs
from tests.hdl.memory.lookups import LONG_LINES, SMALLEST, Pixel, cached_job, crowded, looked_up
from tests.hdl.streams import ALWAYS, Collector, Sink, Source, at_random, exchange


async def start(ctx, unit, job, config):
    drive_job(ctx, unit.job, job, config)
    await ctx.tick().repeat((1 << min(BANK_BITS, config.cache_index_bits)) - 1)
    assert ctx.get(unit.clearing)
    await ctx.tick()
    assert not ctx.get(unit.clearing)


@pytest.mark.parametrize(
    ("config", "tiles"), [(SMALLEST, [1, 1, 2, 3, 16]), (LONG_LINES, [2, 2, 5])], ids=["one bank", "eight banks"]
)
def test_lines_and_hits_equal_the_models_and_no_job_hits_on_the_one_before(config, tiles):
    unit = CacheTags(config)

    async def run(ctx, tile):
        rng, job = np.random.default_rng(0), cached_job(tile)
        await start(ctx, unit, job, config)
        pixels = crowded(rng, job, config, 150)
        pixels += pixels[:20]  # so that the next job starts with what this one has left
        requests, found = [pixel.request(job, config) for pixel in pixels], list(looked_up(pixels, job, config))
        expected = [{"request": r, "line": line, "hit": hit} for r, (line, hit) in zip(requests, found, strict=True)]
        await exchange(ctx, source := Source(unit.i, requests, at_random(rng, 0.2)), sink := Sink(unit.o, expected))
        assert sink.cycles == [cycle + unit.LATENCY for cycle in source.cycles]
        assert 30 < sum(hit for _, hit in found) < 140

    simulate_jobs(unit, run, tiles)


def test_requests_in_successive_cycles_see_each_others_tags():
    unit, job = CacheTags(SMALLEST), cached_job(1)
    own, rival, elsewhere = Pixel(0, 0), Pixel(16, 0), Pixel(0, 1)
    passing = [pixel._replace(cacheable=False) for pixel in (own, rival)]
    pixels = [own, own, rival, own, elsewhere, own, *passing, own, own._replace(is_last_tile=True), elsewhere]

    async def bench(ctx):
        await start(ctx, unit, job, SMALLEST)
        source = Source(unit.i, [pixel.request(job, SMALLEST) for pixel in pixels], ALWAYS)
        await exchange(ctx, source, answers := Collector(unit.o), linger=unit.LATENCY)
        assert [answer.hit for answer in answers.payloads] == [0, 1, 0, 0, 0, 1, 0, 0, 1, 0, 1]

    simulate(unit, bench)


def test_a_lookup_while_the_tags_are_cleared_breaks_a_contract():
    unit = CacheTags(SMALLEST)

    async def bench(ctx):
        await exchange(ctx, Source(unit.i, [Pixel(0, 0).request(cached_job(1), SMALLEST)]))

    with pytest.raises(AssertionError, match="no tag is looked up before"):
        simulate(unit, bench)
