import itertools

import pytest

from alignpool.golden.requantiser import third_factor
from alignpool.hdl.datapath.third_factor import ThirdFactor
from alignpool.spec.config import Config, small
from alignpool.spec.formats import THIRD_FACTOR_FRACTION, count_shift
from tests.hdl.bench import drive, expect_pipeline, simulate

COUNTS = [*range(1, 18), 49, 63, 64, 65, 255, 256, 257, 1023, 1024, 1025, 3000, 4096]
BUILDS = {"full": Config(), "exact only": Config(roi=False, rescale=False, count_bits=6), "table": small()}


@pytest.mark.parametrize("config", BUILDS.values(), ids=BUILDS)
def test_a_new_pair_of_counts_in_every_cycle_gives_the_models_factor_and_cells(config):
    unit, bits = ThirdFactor(config), config.long_count_bits

    def cycles(ctx, expected):
        for y, x in itertools.product([count for count in COUNTS if count <= 1 << bits], repeat=2):
            drive(ctx, unit, count_y_minus_1=y - 1, count_x_minus_1=x - 1)
            yield expected(y, x)

    async def bench(ctx):
        factors = cycles(ctx, lambda y, x: third_factor(y, x) >> (THIRD_FACTOR_FRACTION - unit.fraction))
        await expect_pipeline(ctx, factors, unit.latency, lambda: ctx.get(unit.factor))
        cells = cycles(ctx, lambda y, x: y * x << (bits - count_shift(x)))
        await expect_pipeline(ctx, cells, unit.CELLS_LATENCY, lambda: ctx.get(unit.cells))

    simulate(unit, bench)
