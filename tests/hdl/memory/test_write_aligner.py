import numpy as np

from alignpool.hdl.memory.write_aligner import WriteAligner
from tests.hdl.bench import simulate
from tests.hdl.memory import runs as model
from tests.hdl.memory.runs import Run, aligned_every_way, on_every_bus
from tests.hdl.streams import Sink, Source, at_random, exchange


@on_every_bus
def test_runs_at_every_alignment_become_the_models_beats_and_dense_ones_at_a_chunk_a_cycle(config):
    rng, unit = np.random.default_rng(0), WriteAligner(config)
    runs, results = aligned_every_way(rng, config)

    async def align(ctx, runs, stall):
        """Returns the cycles of the chunks."""
        chunks = [{"lanes": lanes} for run in runs for lanes in model.chunks_of(rng, run, results, config)]
        source = Source(unit.i, chunks, at_random(rng, stall))
        beats = Sink(unit.o, model.written_beats(runs, results, config), at_random(rng, stall))
        await exchange(ctx, Source(unit.runs, model.write_runs(runs, config), at_random(rng, stall)), source, beats)
        return source.cycles

    async def bench(ctx):
        await align(ctx, runs, 0.25)
        dense = [Run(1 + index * (config.lanes - 1), config.lanes - 1) for index in range(20)]
        assert set(np.diff(await align(ctx, dense, 0))) == {1}

    simulate(unit, bench)
