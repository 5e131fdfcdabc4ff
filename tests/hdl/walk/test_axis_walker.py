import numpy as np
import pytest

from alignpool.golden.axis_walker import steps
from alignpool.hdl.walk.axis_walker import AxisWalker
from tests.hdl import payloads
from tests.hdl.bench import drive, drive_job, simulate
from tests.hdl.cases import FULL, random_regions
from tests.hdl.streams import Sink, Source, Watch, at_random, exchange


@pytest.mark.parametrize("name", ["y", "x"])
def test_two_walks_in_a_row_equal_the_model(name):
    rng, unit = np.random.default_rng(ord(name)), AxisWalker(FULL, name)

    async def bench(ctx):
        for job, region in random_regions(rng, FULL, 30):
            grid, outputs, stall = getattr(region, name), getattr(job, name).outputs, rng.choice([0, 0.4])
            drive_job(ctx, unit.job, job)
            drive(ctx, unit, grid=payloads.grid(grid, FULL), blank=region.blank)
            await ctx.tick()
            expected = 2 * payloads.axis_steps(steps(job, name, grid, FULL, blank=region.blank), FULL)
            sink, busy = Sink(unit.o, expected, at_random(rng, stall)), Watch(unit.busy)
            await exchange(ctx, source := Source(unit.start, [{"bins_minus_1": outputs - 1}] * 2), sink, busy)
            assert stall or sink.cycles == [unit.latency + index for index in range(len(expected))]
            assert busy.cycles == list(range(source.cycles[0] + 1, sink.cycles[-1] + 1))
            assert ctx.get(unit.end_position) == grid.origin + outputs * grid.samples * grid.step

    simulate(unit, bench)
