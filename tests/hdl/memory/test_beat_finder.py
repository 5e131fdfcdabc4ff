import numpy as np

from alignpool.hdl.memory.beat_finder import ReadBeatFinder, WriteBeatFinder
from tests.hdl.bench import simulate, simulate_jobs
from tests.hdl.memory import runs as model
from tests.hdl.memory.runs import BUSES, Run, aligned_every_way, on_every_bus
from tests.hdl.streams import Level, Sink, Source, Watch, after, at_random, exchange, following


@on_every_bus
def test_a_read_asks_for_the_beats_that_the_run_before_did_not_end_in(config):
    rng, unit = np.random.default_rng(0), ReadBeatFinder(config)
    runs, _ = aligned_every_way(rng, config)

    async def run(ctx, runs):
        source = Source(unit.i, [run.request(config) for run in runs], at_random(rng, 0.2))
        shapes = Sink(unit.runs, model.read_runs(runs, config))
        await exchange(ctx, source, shapes, Sink(unit.beats, model.beat_requests(model.beats_read(runs, config))))
        assert shapes.cycles == [cycle + unit.LATENCY for cycle in source.cycles]

    # A job shares no beat with the job before, which may have written it since.
    simulate_jobs(unit, run, [runs, [Run(0, 1)], [Run(1, 1), Run(1, 1)]])


async def write(ctx, unit, config, runs, pace, flush):
    """Returns the cycles in which the runs came and went, and those in which the unit was empty."""
    source = Source(unit.i, [run.request(config) for run in runs], pace)
    last_beat = Level(unit.last_beat, following(lambda: sum(runs[-len(source.left)]) - 1 >> config.bus_bits))
    shapes, empty = Sink(unit.runs, model.write_runs(runs, config)), Watch(unit.empty)
    beats = Sink(unit.beats, model.beat_requests(model.beats_written(runs, config)))
    flushes = Level(unit.flush, following(lambda: next(flush) and not source.left))
    await exchange(ctx, source, last_beat, flushes, shapes, beats, empty)
    return source.cycles, shapes.cycles, empty.cycles


@on_every_bus
def test_a_write_leaves_its_last_beat_to_a_run_that_starts_in_it(config):
    rng, unit = np.random.default_rng(0), WriteBeatFinder(config)
    runs, _ = aligned_every_way(rng, config)
    runs += [Run(config.bus_bytes - 1, 1), Run(0, 1)] * 4  # a beat whose last byte is written has gone

    async def bench(ctx):
        came, went, empty = await write(ctx, unit, config, runs, at_random(rng, 0.4), after(0))
        held = {cycle + 1 for first, last in zip(came, went, strict=True) for cycle in range(first, last)}
        assert set(empty) == set(range(empty[-1] + 1)) - held

    simulate(unit, bench)


def test_only_a_run_that_ends_in_mid_beat_waits_for_the_flush():
    config = BUSES["equal"]
    unit = WriteBeatFinder(config)

    async def bench(ctx):
        assert (await write(ctx, unit, config, [Run(3, 5)], after(0), after(20)))[1] == [unit.LATENCY]
        assert (await write(ctx, unit, config, [Run(3, 4)], after(0), after(20)))[1] == [21]

    simulate(unit, bench)
