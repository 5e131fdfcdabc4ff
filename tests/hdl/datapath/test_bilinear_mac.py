import numpy as np
import pytest

from alignpool.golden.bilinear_mac import interpolate
from alignpool.hdl.datapath.bilinear_mac import BilinearMac
from tests.hdl.bench import drive, expect_pipeline, simulate
from tests.hdl.jobs import chance


@pytest.mark.parametrize("fraction", [0, 10], ids=["across", "down"])
def test_each_cycle_equals_the_model(fraction):
    rng, mac = np.random.default_rng(fraction), BilinearMac(4, 8 + fraction)

    def cycles(ctx):
        for _ in range(300):
            cells = rng.integers(0, (255 << fraction) + 1, (3, 4), dtype=np.int32)
            if chance(rng, 0.3):
                cells = rng.choice(np.int32([0, 1, 255 << fraction]), (3, 4))
            load, pair = chance(rng), chance(rng, 0.8)
            weight = int(rng.choice([0, 1, 2**14 - 1, *rng.integers(2**14, size=4)]))
            drive(ctx, mac, cells=cells.tolist(), load=load, two_cells=pair, weight=weight)
            high, low = cells[:2] if load else cells[1:]
            yield interpolate(low, high, np.int32(weight * pair), fraction).tolist()

    async def bench(ctx):
        await expect_pipeline(ctx, cycles(ctx), mac.LATENCY, lambda: list(ctx.get(mac.samples)))

    simulate(mac, bench)
