from dataclasses import replace

import numpy as np
import pytest

from alignpool.golden.coordinate_scaling_unit import scale_box
from alignpool.hdl.boxes.coordinate_scaling_unit import CoordinateScalingUnit
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Axis, Boxes, Job, Kind
from tests.hdl.bench import drive_job, simulate
from tests.hdl.jobs import box_words, chance, random_job, up_to

CONFIG = Config(pixel_cache_bytes=1024)
CELL = 1 << 16


async def check_box(ctx, unit, rng, job, words):
    """Returns the cycles that the box took."""
    padded, cycles = [0, *words][-5:], 0
    ctx.set(unit.box.valid, 1)
    while not ctx.get(unit.o.valid):
        ctx.set(unit.box.word, padded[ctx.get(unit.box.index)])
        await ctx.tick()
        cycles += 1
        assert cycles < 1000
    while chance(rng):
        assert not ctx.get(unit.box.release)
        await ctx.tick()
    box, expected = ctx.get(unit.o.payload), scale_box(job, words)
    assert (box.bad, box.skip) == (expected.bad, expected.skip)
    assert box.skip or box.blank == expected.blank
    if not (box.skip or box.blank):
        side = 1 << len(unit.o.payload.centre.y)
        assert box.image_offset == expected.image * job.source.item_stride
        assert (box.centre.y, box.centre.x, box.centre.image) == (
            expected.y.centre % side,
            expected.x.centre % side,
            expected.image,
        )
        for got, grid in [(box.y, expected.y), (box.x, expected.x)]:
            assert (got.origin, got.step, got.extent) == (grid.origin, grid.step, grid.extent)
            assert got.samples_minus_1 + 1 == grid.samples
    ctx.set(unit.o.ready, 1)
    assert ctx.get(unit.box.release)
    await ctx.tick()
    ctx.set(unit.o.ready, 0)
    ctx.set(unit.box.valid, 0)
    return cycles


def run_boxes(cases):
    rng, unit, cycles = np.random.default_rng(0), CoordinateScalingUnit(CONFIG), []

    async def bench(ctx):
        for job, words in cases:
            drive_job(ctx, unit.job, job)
            await ctx.tick().repeat(3)
            cycles.append(await check_box(ctx, unit, rng, job, words))

    simulate(unit, bench)
    return cycles


def plain_job(kind, bins=1, **boxes):
    axis = Axis(size=9, outputs=bins)
    return Job(kind=kind, y=axis, x=axis, boxes=Boxes(**{"x_scale": 1 << 31, "y_scale": 1 << 31} | boxes))


@pytest.mark.parametrize("kind", [Kind.ROI_ALIGN, Kind.ROI_POOL])
def test_random_boxes_equal_the_model(kind):
    rng, cases = np.random.default_rng(kind), []
    for _ in range(30):
        job = random_job(rng, CONFIG, kind)[0]
        job = replace(job, x=replace(job.x, outputs=up_to(rng, 256)))
        cases.append((job, box_words(rng, job.boxes, 14, int(rng.choice([14, 900]))).tolist()))
    run_boxes(cases)


def test_boxes_on_and_past_each_threshold_equal_the_model():
    align, pool, limit = plain_job(Kind.ROI_ALIGN, aligned=True), plain_job(Kind.ROI_POOL), 16384 * CELL
    wide = plain_job(Kind.ROI_ALIGN, x_samples=2, y_samples=256)
    doubled = plain_job(Kind.ROI_ALIGN, x_samples=1, x_scale=3 << 30)
    level = plain_job(Kind.ROI_ALIGN, levelled=True, least_area=4 * CELL, area_limit=9 * CELL)
    cases = [(align, [0, 0, side, CELL]) for side in (-1, 0, 9, 256 * CELL, 256 * CELL + 16)]
    cases += [(pool, [0, 0, side, 0]) for side in (4095 * CELL, 4096 * CELL, -CELL)]
    cases += [(pool, [sign * 5 * CELL // 2, 0, 9 * CELL, 0]) for sign in (1, -1)]
    cases += [(wide, [-limit - under, 0, limit + over, CELL]) for under, over in [(0, 0), (1, 0), (0, 1)]]
    cases += [(doubled, [x, 0, x, CELL]) for x in (10923 * CELL, 10924 * CELL, -10923 * CELL, -10924 * CELL)]
    cases += [(plain_job(Kind.ROI_ALIGN, x_samples=1, shift=16), [0, 0, x, 1]) for x in (16384, 16385, 65537)]
    cases += [(level, [0, 0, side * CELL - under, side * CELL]) for side in (2, 3) for under in (0, 1)]
    cases += [(level, [3 * CELL, 3 * CELL, CELL, CELL])]
    cases += [(plain_job(Kind.ROI_POOL, indexed=True, images=3), [n, 0, 0, 0, 0]) for n in (2, 3, -1, 65536)]
    run_boxes(cases)


def test_the_slowest_box_of_a_plain_job_takes_under_200_cycles():
    job = plain_job(Kind.ROI_ALIGN, 64, indexed=True, images=1)
    assert run_boxes([(job, [0, 0, 0, 16000 * CELL, 16000 * CELL])])[0] < 200
