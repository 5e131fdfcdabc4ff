import numpy as np
import pytest

from alignpool.golden.axis_walker import steps
from alignpool.hdl.walk.cell_stepper import CellStepper
from alignpool.spec.descriptor import Job
from tests.hdl import payloads
from tests.hdl.bench import drive_job, simulate
from tests.hdl.cases import FULL, SMALL, random_regions
from tests.hdl.jobs import between
from tests.hdl.streams import Sink, Source, at_random, exchange


@pytest.mark.parametrize(("config", "name"), [(FULL, "y"), (FULL, "x"), (SMALL, "x")], ids=["down", "across", "small"])
def test_spans_become_the_models_steps(config, name):
    rng, unit = np.random.default_rng(ord(name)), CellStepper(config, name)

    def with_stray_cells(span):
        return span | {"first_cell": between(rng, -3, 9), "last_cell": between(rng, -3, 9)} if span["outside"] else span

    async def bench(ctx):
        for job, region in random_regions(rng, config, 50):
            grid, stall = getattr(region, name), rng.choice([0, 0.4])
            drive_job(ctx, unit.job, job, config)
            ctx.set(unit.samples_minus_1, grid.samples - 1)
            spans = map(with_stray_cells, payloads.clamped_spans(job, name, region, config))
            expected = payloads.axis_steps(steps(job, name, grid, config, blank=region.blank), config)
            sink = Sink(unit.o, expected, at_random(rng, stall))
            await exchange(ctx, Source(unit.i, spans), sink)  # the spans of a walk come with no gap
            assert stall or sink.cycles == [unit.LATENCY + index for index in range(len(expected))]
            assert not ctx.get(unit.busy | unit.overflow)

    simulate(unit, bench)


@pytest.mark.parametrize(("cells", "average", "overflows"), [(16, True, False), (17, True, True), (17, False, False)])
def test_only_an_average_of_too_many_cells_overflows(cells, average, overflows):
    unit = CellStepper(SMALL, "y")

    async def bench(ctx):
        drive_job(ctx, unit.job, Job(average=average), SMALL)
        await exchange(ctx, Source(unit.i, [{"last_cell": cells - 1}]), Sink(unit.o, [{}] * cells))
        assert ctx.get(unit.overflow) == overflows

    simulate(unit, bench)
