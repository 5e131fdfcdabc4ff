from dataclasses import replace

import numpy as np
import pytest

from alignpool.golden.bin_accumulator import count_shift
from alignpool.golden.requantiser import requantise
from alignpool.hdl.datapath.requantiser import Requantiser
from alignpool.spec.config import Config, small
from alignpool.spec.descriptor import Kind, Rounding
from tests.hdl.bench import drive, drive_job, expect_pipeline, simulate
from tests.hdl.jobs import between, chance, random_job

EXACT = [Rounding.HALF_AWAY, Rounding.HALF_EVEN, Rounding.FLOOR]


def random_bin(rng, config):
    """Counts, and sums that lie on a rounding threshold or next to one."""
    count_y, count_x = (int(rng.choice([1, 2, config.max_count, between(rng, 1, config.max_count)])) for _ in "yx")
    cells = count_y * count_x
    halves = rng.choice([0, 255, 257, 510, *rng.integers(511, size=8)], config.lanes)
    return count_y, count_x, (halves * cells // 2 + rng.integers(-1, 2, config.lanes)).clip(0, 255 * cells)


@pytest.mark.parametrize(
    ("config", "rounding"),
    [(Config(), rounding) for rounding in Rounding] + [(small(), rounding) for rounding in EXACT],
)
def test_each_cycle_equals_the_model_under_random_gaps(config, rounding):
    rng, unit = np.random.default_rng(rounding), Requantiser(config)

    def cycles(ctx, job):
        bins = [random_bin(rng, config) for _ in range(30 + unit.LEAD)]
        for index, (count_y, count_x, _) in enumerate(bins):
            drive(ctx, unit, count_y_minus_1=count_y - 1, count_x_minus_1=count_x - 1, ends_pixel=index % 3 == 0)
            valid = index >= unit.LEAD and chance(rng, 0.85)
            count_y, count_x, sums = bins[index - unit.LEAD]
            ctx.set(unit.i.valid, valid)
            ctx.set(unit.i.payload.lanes, (sums << (config.value_fraction - count_shift(count_x))).tolist())
            totals = (sums << (10 - count_shift(count_x))).astype(np.int32)
            yield (requantise(job, totals, count_y, count_x).tolist(), (index - unit.LEAD) % 3 == 0) if valid else None
        ctx.set(unit.i.valid, 0)

    async def bench(ctx):
        def observe():
            word = ctx.get(unit.o.payload)
            return (list(word.lanes), word.ends_pixel) if ctx.get(unit.o.valid) else None

        for index in range(12 if rounding == Rounding.RESCALE else 5):
            job = replace(random_job(rng, config, Kind.WINDOW)[0], rounding=rounding, coarse=index % 3 == 2)
            drive_job(ctx, unit.job, job)
            await expect_pipeline(ctx, cycles(ctx, job), unit.LATENCY, observe)

    simulate(unit, bench)
