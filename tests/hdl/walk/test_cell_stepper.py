import numpy as np
import pytest

from alignpool.golden.axis_walker import steps
from alignpool.hdl.walk.cell_stepper import CellStepper
from alignpool.spec.descriptor import Axis, Extension, Job
from tests.hdl import payloads
from tests.hdl.bench import drive_job, simulate, simulate_jobs
from tests.hdl.cases import FULL, SMALL, random_regions
from tests.hdl.jobs import between
from tests.hdl.streams import Collector, Sink, Source, at_random, exchange


@pytest.mark.parametrize(("config", "name"), [(FULL, "y"), (FULL, "x"), (SMALL, "x")], ids=["down", "across", "small"])
def test_spans_become_the_models_steps(config, name):
    rng, unit = np.random.default_rng(ord(name)), CellStepper(config, name)

    def with_stray_cells(span):
        """The cells of a span that is outside mean nothing. Past all the padding, its count is negative."""
        if not span["outside"]:
            return span
        counted_minus_1 = span.get("counted_minus_1") or between(rng, -3, 0) * config.long_windows
        cells = {"first_cell": between(rng, -3, 9), "last_cell": between(rng, -3, 9)}
        return span | cells | {"counted_minus_1": counted_minus_1}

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


def running_sum(**fields):
    return Job(average=True, x=Axis(size=20, extent=6 << 14, slide=True), **fields)


def test_a_running_sum_takes_off_the_cells_that_leave_and_then_adds_those_that_enter():
    unit = CellStepper(FULL, "x")
    windows = [(0, 1), (0, 2), (2, 4), (3, 4), (3, 4), (5, 5)]
    spans = [{"first_cell": first, "last_cell": last, "starts_bin": 1, "ends_bin": 1} for first, last in windows]
    spans[0]["starts_walk"] = 1

    def written(step):
        action = step.action
        term = "-" * action.negate + ("padding" if step.padding else str(step.cell))
        return "new " * action.first + term + ";" * action.last

    async def bench(ctx):
        drive_job(ctx, unit.job, running_sum())
        await exchange(ctx, Source(unit.i, spans), taken := Collector(unit.o))
        assert " ".join(map(written, taken.payloads)) == "new 0 1; 2; -0 -1 3 4; -2 padding; padding; new 5;"

    simulate(unit, bench)


@pytest.mark.parametrize(("cells", "average", "overflows"), [(16, True, False), (17, True, True), (17, False, False)])
def test_only_an_average_of_too_many_cells_overflows(cells, average, overflows):
    unit = CellStepper(SMALL, "y")

    async def bench(ctx):
        drive_job(ctx, unit.job, Job(average=average), SMALL)
        span = {"last_cell": cells - 1, "starts_walk": 1}
        await exchange(ctx, Source(unit.i, [span]), Sink(unit.o, [{}] * cells))
        assert ctx.get(unit.overflow) == overflows

    simulate(unit, bench)


def test_padding_that_is_not_walked_counts_towards_the_limit_which_long_bins_raise():
    unit = CellStepper(FULL, "x")

    async def run(ctx, case):
        long_bins, cells, overflows = case
        drive_job(ctx, unit.job, running_sum(count_padding=True, extension=Extension(long_bins=long_bins)))
        await exchange(ctx, Source(unit.i, [{"counted_minus_1": cells - 1, "starts_walk": 1}]), Sink(unit.o, [{}]))
        assert ctx.get(unit.overflow) == overflows

    simulate_jobs(unit, run, [(False, 256, 0), (False, 257, 1), (True, 4096, 0), (True, 4097, 1)])
