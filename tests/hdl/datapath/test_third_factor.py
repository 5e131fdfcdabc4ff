import itertools

import pytest

from alignpool.golden.requantiser import third_factor
from alignpool.hdl.datapath.third_factor import ThirdFactor
from alignpool.spec.config import Config, small
from alignpool.spec.formats import THIRD_FACTOR_FRACTION, count_shift
from tests.hdl.bench import drive, expect_pipeline, simulate

COUNTS = [*range(1, 18), 49, 63, 64, 65, 255, 256]


@pytest.mark.parametrize(
    "config", [Config(), Config(roi=False, rescale=False, count_bits=6), small()], ids=["full", "exact only", "table"]
)
def test_a_new_pair_of_counts_in_every_cycle_gives_the_models_factor(config):
    unit = ThirdFactor(config)

    def cycles(ctx):
        for y, x in itertools.product([count for count in COUNTS if count <= config.max_count], repeat=2):
            drive(ctx, unit, count_y_minus_1=y - 1, count_x_minus_1=x - 1)
            factor = third_factor(y, x) >> (THIRD_FACTOR_FRACTION - unit.fraction)
            yield factor, y * x << (config.count_bits - count_shift(x))

    async def bench(ctx):
        await expect_pipeline(ctx, cycles(ctx), unit.LATENCY, lambda: (ctx.get(unit.factor), ctx.get(unit.cells)))

    simulate(unit, bench)
