from dataclasses import replace

import numpy as np
import pytest

from alignpool.golden.coordinate_scaling_unit import Grid, Region
from alignpool.golden.sweep_sequencer import pixel_words, runs, sweeps
from alignpool.hdl.walk.sweep_sequencer import SweepSequencer
from alignpool.spec import modes
from alignpool.spec.descriptor import Axis, Boxes, Job, Kind
from tests.hdl import payloads
from tests.hdl.bench import drive, drive_job, simulate
from tests.hdl.cases import BUILDS, FULL, NARROW, Visit, random_regions
from tests.hdl.jobs import between
from tests.hdl.streams import Level, Source, exchange, like

ITEM = 1


def check_sweeps(config, items):
    rng, unit = np.random.default_rng(0), SweepSequencer(config)

    async def walk(ctx, region, sweep):
        """Plays the walker, from the cycle of `start` to that of the next. It takes a cycle for each bin at least."""
        first, end = (region.x.origin + n * region.x.samples * region.x.step for n in (sweep.bins[0], sweep.bins.stop))
        x = replace(region.x, origin=first)
        early = {"y": payloads.grid(region.y, config), "x": payloads.grid(x, config), "blank": region.blank}
        late = {
            "bins_minus_1": len(sweep.bins) - 1,
            "columns_minus_1": sweep.columns - 1,
            "words_minus_1": len(sweep.words) - 1,
            "is_last_tile": sweep.ends_pixel,
            "cacheable": sweep.cacheable,
            "source": payloads.address(sweep.source, config),
            "target": payloads.address(sweep.target, config),
        }
        last_cycle = max(unit.SETTLE_CYCLES, len(sweep.bins)) + between(rng, 0, 2)
        for cycle in range(last_cycle + 1):
            drive(ctx, unit, walking=0 < cycle < last_cycle, end_position=payloads.position(end, config))
            assert (ctx.get(unit.start), ctx.get(unit.idle), ctx.get(unit.regions.ready)) == (cycle == 0, 0, 0)
            found = ctx.get(unit.sweep)
            assert like(found, early) == early
            assert cycle < unit.SETTLE_CYCLES or like(found, late) == late, "a sweep is wrong after SETTLE_CYCLES"
            await ctx.tick()

    async def bench(ctx):
        ctx.set(unit.job_valid, 1)
        for job, region in items:
            drive_job(ctx, unit.job, job, config)
            pixel = pixel_words(job, config)
            for words in runs(pixel, job.tile if modes.cached(job) else pixel):
                drive(ctx, unit.regions, valid=1, payload=payloads.region(job, Visit(ITEM, region, words), config))
                await ctx.tick()
                drive(ctx, unit.regions, valid=0, payload={})
                for sweep in sweeps(job, region, ITEM, config, words):
                    await walk(ctx, region, sweep)
                assert ctx.get(unit.idle & unit.regions.ready & ~unit.start)

    simulate(unit, bench)


@pytest.mark.parametrize("config", BUILDS.values(), ids=BUILDS)
def test_sweeps_come_in_the_models_order_and_settle_in_time(config):
    items = random_regions(np.random.default_rng(0), config, 20)
    check_sweeps(config, [(replace(job, strip=job.strip % 5 + 1), region) for job, region in items])


@pytest.mark.parametrize("config", [FULL, NARROW], ids=["plain", "cached"])
def test_a_maximum_of_many_samples_shortens_the_tile_which_then_passes_the_cache_by(config):
    boxes = Boxes(cached=config.pixel_cache_bytes > 0)
    job = Job(kind=Kind.ROI_ALIGN, x=Axis(outputs=2), strip=8, tile=5, channels=8 * config.lanes, boxes=boxes)
    check_sweeps(config, [(job, Region(x=Grid(step=1 << 30, samples=samples))) for samples in (32, 33, 256, 32)])


def test_a_strip_that_ends_sooner_than_it_has_bins_breaks_a_contract():
    unit = SweepSequencer(FULL)

    async def bench(ctx):
        drive_job(ctx, unit.job, Job(x=Axis(outputs=20), strip=10, tile=1, channels=1))
        await ctx.tick().repeat(unit.SETTLE_CYCLES)
        ctx.set(unit.job_valid, 1)
        await exchange(ctx, Source(unit.regions, [{}]), Level(unit.walking, iter([1] * 8 + [0] * 9)), linger=12)

    with pytest.raises(AssertionError, match="a strip lasts until"):
        simulate(unit, bench)
