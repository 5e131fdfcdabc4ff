import numpy as np
import pytest

from alignpool.hdl.datapath.history import History
from tests.hdl.bench import drive, expect_pipeline, simulate
from tests.hdl.jobs import between, chance


@pytest.mark.parametrize("depth", [16, 512])
def test_each_slot_keeps_its_own_words(depth):
    rng, kept = np.random.default_rng(depth), [17, 12, 12]
    history = History(4, 18, kept, depth, 8)
    masks = np.array([-1 << (18 - bits) for bits in kept])[:, None]

    def cycles(ctx):
        words, notes = np.zeros((depth, len(kept), 4), int), [0] * depth
        for cycle in range(200):
            slot = (depth - 1 - cycle % (history.latency + 1)) if chance(rng, 0.8) else cycle % 3
            word, note, load = rng.integers(1 << 18, size=4), between(rng, 0, 255), chance(rng, 0.7)
            drive(ctx, history, valid=1, load=load, slot=slot, word=word.tolist(), sideband=note)
            cells = np.vstack([word, words[slot]])
            if load:
                words[slot], notes[slot] = cells[:-1] & masks, note
            yield cells.tolist(), notes[slot]

    async def bench(ctx):
        def observe():
            return [list(cell) for cell in ctx.get(history.cells)], ctx.get(history.newest_sideband)

        await expect_pipeline(ctx, cycles(ctx), history.latency, observe)

    simulate(history, bench)
