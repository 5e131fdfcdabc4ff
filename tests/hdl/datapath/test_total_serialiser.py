import numpy as np
import pytest

from alignpool.hdl import layouts
from alignpool.hdl.datapath.total_serialiser import TotalSerialiser
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Extension, Job
from tests.hdl.bench import drive, drive_job, simulate
from tests.hdl.jobs import between, chance
from tests.hdl.streams import like

LEAD = 3
BUILDS = {"equal": Config(), "half": Config(lanes=8, bus_bytes=4), "quarter": Config(lanes=16, bus_bytes=4)}


def traffic(rng, job, config):
    """By cycle: the words that come, mostly as soon as they may, and their chunks, before the unit's latency."""
    words, chunks, cycle, width = {}, {}, 0, config.chunk_bytes
    for _ in range(12):
        counts = {name: between(rng, 0, 4095) for name in ("count_y_minus_1", "count_x_minus_1")}
        ends_pixel, totals = chance(rng), rng.integers(1 << layouts.total_bits(config), size=config.lanes).tolist()
        words[cycle] = counts | {"valid": 1, "ends_pixel": ends_pixel}, totals
        for first in range(0, (job.channels - 1) % config.lanes + 1 if ends_pixel else config.lanes, width):
            for valid in [0] * job.extension.long_bins + [1]:
                chunks[cycle] = counts | {"valid": valid}, totals[first : first + width]
                cycle += 1
        cycle += chance(rng, 0.3) * between(rng, 1, 3)
    return words, chunks


@pytest.mark.parametrize("config", BUILDS.values(), ids=BUILDS)
@pytest.mark.parametrize("long_bins", [False, True])
def test_each_chunk_with_bytes_of_the_pixel_goes_once_or_with_long_bins_twice(config, long_bins):
    rng, unit, nothing = np.random.default_rng(0), TotalSerialiser(config, LEAD), ({"valid": 0}, None)

    async def bench(ctx):
        for channels in range(config.lanes, 2 * config.lanes + 1, 3):
            drive_job(ctx, unit.job, job := Job(channels=channels, extension=Extension(long_bins=long_bins)), config)
            words, chunks = traffic(rng, job, config)
            for cycle in range(max(chunks) + unit.latency + LEAD + 3):
                ctx.set(unit.bin_ahead, words.get(cycle, nothing)[0])
                _, totals = words.get(cycle - LEAD, nothing)
                drive(ctx, unit.i, valid=bool(totals), payload={"lanes": totals or []})
                ahead, _ = chunks.get(cycle - unit.latency, nothing)
                assert like(ctx.get(unit.chunk_ahead), ahead) == ahead
                announced, totals = chunks.get(cycle - unit.latency - LEAD, nothing)
                assert ctx.get(unit.o.valid) == announced["valid"]
                assert not totals or list(ctx.get(unit.o.payload.lanes)) == totals
                await ctx.tick()

    simulate(unit, bench)


def test_a_word_that_comes_too_soon_breaks_a_contract():
    unit = TotalSerialiser(BUILDS["half"], LEAD)

    async def bench(ctx):
        ctx.set(unit.bin_ahead.valid, 1)
        await ctx.tick().repeat(4)

    with pytest.raises(AssertionError, match="only once the one before has gone"):
        simulate(unit, bench)
