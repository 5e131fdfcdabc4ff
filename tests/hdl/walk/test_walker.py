import numpy as np
import pytest

from alignpool.hdl.walk.walker import Walker
from tests.hdl import payloads
from tests.hdl.bench import drive_job, simulate
from tests.hdl.cases import BUILDS, SHORT_QUEUES, short_cases, sliding_copy
from tests.hdl.streams import ALWAYS, Level, Sink, Source, Watch, after, exchange, in_bursts, lags

LONG_STALL = 3 * SHORT_QUEUES.line_words


async def walk(ctx, unit, config, case, *, job_valid=ALWAYS, rows=ALWAYS, pixels=ALWAYS, read_room=ALWAYS):
    """Checks all three outputs against the model, at those paces. Returns their sinks, and the reader's room."""
    drive_job(ctx, unit.job, case.job, config)
    regions = Source(unit.regions, [payloads.region(case.job, visit, config) for visit in case.visits])
    row_steps = Sink(unit.row_steps, payloads.row_steps(case.walks), rows)
    pixel_steps = Sink(unit.pixel_steps, payloads.pixel_steps(case.walks), pixels)
    reads, room, idle = Sink(unit.reads, payloads.reads(case.walks)), Level(unit.read_room, read_room), Watch(unit.idle)
    await exchange(ctx, regions, row_steps, pixel_steps, reads, room, idle, Level(unit.job_valid, job_valid))
    assert max(lags(reads, room)) <= unit.READ_LATENCY, "reads go on for longer than Walker.READ_LATENCY"
    assert not [cycle for cycle in idle.cycles if regions.cycles[-1] < cycle <= row_steps.cycles[-1]]
    assert ctx.get(unit.idle & ~unit.overflow)
    return row_steps, pixel_steps, reads, room


@pytest.mark.parametrize("config", BUILDS.values(), ids=BUILDS)
def test_steps_and_reads_come_in_the_models_order(config):
    rng, unit = np.random.default_rng(0), Walker(config)

    async def bench(ctx):
        for case in short_cases(config):
            await walk(ctx, unit, config, case, rows=in_bursts(rng), pixels=in_bursts(rng), read_room=in_bursts(rng))

    simulate(unit, bench)


@pytest.mark.parametrize(
    ("stalled", "shape"),
    [
        ("rows", {"rows": 1, "columns": 1, "outputs_down": 100}),
        ("pixels", {"rows": 2, "columns": 50, "outputs_down": 2}),
    ],
    ids=["row queue", "pixel queue"],
)
def test_a_queue_that_fills_at_full_rate_loses_no_step(stalled, shape):
    unit, case = Walker(SHORT_QUEUES), sliding_copy(SHORT_QUEUES, **shape)

    async def bench(ctx):
        row_steps, _, reads, _ = await walk(ctx, unit, SHORT_QUEUES, case, **{stalled: after(LONG_STALL)})
        assert len(row_steps.cycles) > SHORT_QUEUES.line_words or reads.cycles[-1] > LONG_STALL  # it did fill

    simulate(unit, bench)


def test_a_row_is_read_at_a_pixel_a_cycle_until_the_declared_latency_after_room():
    unit, case = Walker(SHORT_QUEUES), sliding_copy(SHORT_QUEUES, rows=1, columns=50, outputs_down=1)

    async def bench(ctx):
        *_, reads, room = await walk(ctx, unit, SHORT_QUEUES, case, read_room=iter([1] * 40 + [0] * 20 + [1] * 99))
        assert sorted(np.diff(reads.cycles)) == [1] * 48 + [21]
        assert max(lags(reads, room)) == unit.READ_LATENCY

    simulate(unit, bench)


def test_nothing_comes_out_before_the_job_is_valid():
    unit, case = Walker(SHORT_QUEUES), sliding_copy(SHORT_QUEUES, rows=2, columns=2, outputs_down=2)

    async def bench(ctx):
        *sinks, _ = await walk(ctx, unit, SHORT_QUEUES, case, job_valid=after(40))
        assert min(sink.cycles[0] for sink in sinks) > 40

    simulate(unit, bench)
