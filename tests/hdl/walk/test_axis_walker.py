import numpy as np
import pytest

from alignpool.golden import block
from alignpool.golden.axis_walker import spans
from alignpool.hdl.walk.axis_walker import AxisWalker
from alignpool.spec import modes
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Kind
from tests.hdl.bench import drive, drive_job, simulate
from tests.hdl.jobs import chance, random_job

CONFIG = Config()
ZERO = -1  # stands for any cell off the map


def replay(steps, keeps):
    """The cells and the closing action of each span, as a pass would see them."""
    history, found = [], []
    for step in steps:
        history += [ZERO if step.padding else step.cell] * step.action.load
        if keeps and step.action.emit:
            found.append((history[-1 - step.action.taps_minus_1 :], step.action))
        elif not keeps:
            assert step.action.emit
            assert step.action.first == (len(history) == 1)
            if step.action.last:
                found.append((history, step.action))
                history = []
    return found


def check_walk(job, name, grid, steps):
    axis, sampled = getattr(job, name), job.kind == Kind.ROI_ALIGN
    walk, keeps = spans(job, name, grid, CONFIG), modes.keeps_cells(job, name, CONFIG)
    found = replay(steps, keeps)
    for index, ((cells, action), low, high, weight, *_) in enumerate(zip(found, *walk, strict=True)):
        assert cells == [cell if 0 <= cell < axis.size else ZERO for cell in range(low, high + 1)]
        count = grid.samples if sampled else len(cells) << (job.packed and name == "x")
        assert action.count_minus_1 + 1 == (count if job.average else 1)
        if sampled:
            samples = grid.samples if job.average or name == "y" else 1
            assert action.weight == weight
            assert (action.first, action.last) == (index % samples == 0, (index + 1) % samples == 0)
    loaded = [step.cell for step in steps if step.action.load and not step.padding]
    assert not keeps or len(loaded) == len(set(loaded))


@pytest.mark.parametrize("name", ["y", "x"])
def test_walks_equal_the_model_under_random_stalls(name):
    rng, unit = np.random.default_rng(ord(name)), AxisWalker(CONFIG, name)

    async def walk_twice(ctx, outputs, stall):
        steps, started, cycles = [], 0, 0
        while started < 2 or ctx.get(unit.busy):
            drive(ctx, unit.start, valid=started < 2, payload={"bins_minus_1": outputs - 1})
            ctx.set(unit.o.ready, not chance(rng, stall))
            started += ctx.get(unit.start.valid & unit.start.ready)
            if ctx.get(unit.o.valid & unit.o.ready):
                step = ctx.get(unit.o.payload)
                steps.append(step)
            await ctx.tick()
            cycles += 1
            assert cycles < 5000
        ctx.set(unit.start.valid, 0)
        assert stall or cycles == len(steps) + unit.latency
        return steps[: len(steps) // 2], steps[len(steps) // 2 :]

    async def bench(ctx):
        for _ in range(70):
            job, memory = random_job(rng, CONFIG)
            for region in [region for region in block.regions(job, memory) if not (region.blank or region.skip)][:1]:
                grid, outputs = getattr(region, name), getattr(job, name).outputs
                drive_job(ctx, unit.job, job)
                drive(ctx, unit.grid, origin=grid.origin, step=grid.step, extent=grid.extent)
                ctx.set(unit.grid.samples_minus_1, grid.samples - 1)
                for steps in await walk_twice(ctx, outputs, rng.choice([0, 0.4])):
                    check_walk(job, name, grid, steps)
                assert ctx.get(unit.end_position) == grid.origin + outputs * grid.samples * grid.step

    simulate(unit, bench)
