from dataclasses import replace

import numpy as np
import pytest

from alignpool.golden.bin_accumulator import count_shift, value_fraction
from alignpool.golden.requantiser import requantise, zero_code
from alignpool.hdl import layouts
from alignpool.hdl.datapath.requantiser import Requantiser
from alignpool.spec import modes
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Axis, Extension, Kind, Rounding
from tests.hdl.bench import drive, drive_job, expect_pipeline, simulate
from tests.hdl.cases import FULL, SMALL
from tests.hdl.jobs import between, chance, random_job

BUILDS = {"full": FULL, "short windows": Config(long_windows=False), "small": SMALL}


def random_bin(rng, config, most):
    """Counts, and sums that lie on a rounding threshold or next to one."""
    count_y, count_x = (int(rng.choice([1, 2, most, between(rng, 1, most)])) for _ in "yx")
    cells = count_y * count_x
    halves = rng.choice([0, 255, 257, 510, *rng.integers(511, size=8)], config.chunk_bytes)
    return count_y, count_x, (halves * cells // 2 + rng.integers(-1, 2, config.chunk_bytes)).clip(0, 255 * cells)


def jobs(rng, config):
    """Each rounding with plain codes, and where the build has them with centred codes and with long bins."""
    for rounding in list(Rounding)[: 3 + config.rescale] + [Rounding.RESCALE] * config.rescale:
        for index in range(3):
            job = replace(random_job(rng, config, Kind.WINDOW)[0], rounding=rounding, average=True, x=Axis())
            extension = Extension(long_bins=config.long_windows and index == 2)
            coarse = rounding == Rounding.RESCALE and chance(rng, 0.4)
            yield replace(job, y=Axis(extent=9 * index << 14), extension=extension, coarse=coarse)


def traffic(rng, job, config):
    """For each cycle: the bin, its totals, and its result if they are valid. With long bins, each comes twice."""
    for index in range(30):
        count_y, count_x, sums = random_bin(rng, config, 4096 if job.extension.long_bins else config.max_count)
        ends_pixel, shift = index % 3 == 0, int(count_shift(count_x))
        ahead = {"count_y_minus_1": count_y - 1, "count_x_minus_1": count_x - 1, "ends_pixel": ends_pixel}
        centred = sums - zero_code(job) * count_y * count_x * modes.centres_codes(job, config)
        totals = ((centred << config.value_fraction - shift) % (1 << layouts.total_bits(config))).tolist()
        result = requantise(job, sums << value_fraction(job) - shift, count_y, count_x)
        yield from [({}, totals, None)] * chance(rng, 0.15) + [(ahead, totals, None)] * job.extension.long_bins
        yield ahead, totals, (result.tolist(), ends_pixel and not config.byte_addresses)


@pytest.mark.parametrize("config", BUILDS.values(), ids=BUILDS)
def test_each_cycle_equals_the_model_under_random_gaps(config):
    rng, unit = np.random.default_rng(0), Requantiser(config)

    def cycles(ctx, job):
        busy, idle = list(traffic(rng, job, config)), [({}, [], None)] * unit.LEAD
        for (ahead, *_), (_, totals, result) in zip(busy + idle, idle + busy, strict=True):
            ctx.set(unit.bin_ahead, ahead)
            drive(ctx, unit.i, valid=result is not None, payload={"lanes": totals})
            yield result
        ctx.set(unit.i.valid, 0)

    async def bench(ctx):
        def observe():
            chunk = ctx.get(unit.o.payload)
            return (list(chunk.lanes), chunk.ends_pixel) if ctx.get(unit.o.valid) else None

        for job in jobs(rng, config):
            drive_job(ctx, unit.job, job, config)
            await expect_pipeline(ctx, cycles(ctx, job), unit.latency, observe)

    simulate(unit, bench)
