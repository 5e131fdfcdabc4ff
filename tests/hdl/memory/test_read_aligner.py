import numpy as np

from alignpool.hdl.memory.read_aligner import ReadAligner
from tests.hdl import payloads
from tests.hdl.bench import simulate
from tests.hdl.memory import runs as model
from tests.hdl.memory.runs import Run, aligned_every_way, on_every_bus
from tests.hdl.streams import Neighbour, Sink, Source, at_random, exchange


class Bus(Neighbour):
    """Gives a beat when one is wanted. Its data follows a cycle later, and lasts for only that cycle."""

    data = 0

    def drive(self, ctx):
        ctx.set(self.port.beat, self.data)
        ctx.set(self.port.beat_arrives, next(self.pace) and ctx.get(self.port.wants_beat))

    def transfers(self, ctx):
        arrives = ctx.get(self.port.beat_arrives)
        assert self.left or not arrives, "a beat too many is wanted"
        self.data = self.left.popleft() if arrives else ~self.data
        return arrives


async def align(ctx, unit, config, runs, memory, pace):
    """Returns the cycles of the words."""
    beats = [payloads.beat(memory, address, config) for address in model.beat_addresses(model.beats_read(runs, config))]
    words = Sink(unit.o, [word for run in runs for word in payloads.pieces(run.of(memory), config.lanes)])
    await exchange(ctx, Source(unit.runs, model.read_runs(runs, config), pace), Bus(unit, beats, pace), words)
    assert ctx.get(unit.idle)
    return words.cycles


@on_every_bus
def test_runs_at_every_alignment_become_their_words_and_dense_ones_at_a_chunk_a_cycle(config):
    rng, unit = np.random.default_rng(0), ReadAligner(config)
    runs, memory = aligned_every_way(rng, config)

    async def bench(ctx):
        await align(ctx, unit, config, runs, memory, at_random(rng, 0.25))
        dense = [Run(1 + index * (config.lanes - 1), config.lanes - 1) for index in range(20)]
        cycles = await align(ctx, unit, config, dense, memory, at_random(rng, 0))
        assert set(np.diff(cycles)) == {config.lanes // config.chunk_bytes}

    simulate(unit, bench)
