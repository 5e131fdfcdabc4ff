import numpy as np

from alignpool.hdl.boxes.factor_multiplier import FactorMultiplier
from tests.hdl.bench import drive, simulate
from tests.hdl.jobs import between


def test_products_are_exact_and_on_time():
    rng, unit = np.random.default_rng(0), FactorMultiplier()

    async def bench(ctx):
        for _ in range(80):
            value = int(rng.choice([-(2**48), 2**48 - 1, -1, *rng.integers(-(2**48), 2**48, 4)]))
            factor, pairs = int(rng.choice([0, 2**34 - 1, *rng.integers(2**34, size=4)])), between(rng, 0, 4)
            drive(ctx, unit, start=1, value=value, factor=factor, shift_select=1 << pairs)
            for _ in range(6 + pairs):
                await ctx.tick()
                ctx.set(unit.start, 0)
                if ctx.get(unit.done):
                    break
            assert ctx.get(unit.done)
            assert ctx.get(unit.result) == value * factor >> (32 + 2 * pairs)
            await ctx.tick().repeat(between(rng, 1, 3))

    simulate(unit, bench)
