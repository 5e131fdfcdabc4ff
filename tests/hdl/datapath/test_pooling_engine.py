import numpy as np
import pytest

from alignpool.golden.pooling_engine import reduce_windows
from alignpool.hdl.datapath.pooling_engine import PoolingEngine
from tests.hdl.bench import drive, expect_pipeline, simulate
from tests.hdl.jobs import between, chance


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize(("width", "taps"), [(8, 5), (12, 5), (10, 3)])
def test_each_cycle_equals_the_model(width, taps, average):
    rng, window = np.random.default_rng(width), PoolingEngine(4, width, taps)

    def cycles(ctx):
        for _ in range(150):
            codes = rng.choice([0, 255, *rng.integers(256, size=6)], (taps, 4)) << (width - 8)
            cells = codes + average * rng.integers(1 << (width - 8), size=(taps, 4))
            newest = int(chance(rng, 0.3))
            taps_minus_1 = between(rng, 0, taps - 1 - newest)
            drive(ctx, window, cells=cells.tolist(), load=not newest, taps_minus_1=taps_minus_1, average=average)
            yield reduce_windows(cells, np.array([newest]), np.array([newest + taps_minus_1]), average)[0].tolist()

    async def bench(ctx):
        await expect_pipeline(ctx, cycles(ctx), window.latency, lambda: list(ctx.get(window.samples)))

    simulate(window, bench)
