import numpy as np
import pytest

from alignpool.hdl.lib.ram import Ram
from tests.hdl.bench import drive, simulate
from tests.hdl.jobs import between, chance

DEPTH = 8


@pytest.mark.parametrize("clocked", [False, True])
def test_a_read_gives_the_last_word_that_was_written(clocked):
    rng, ram = np.random.default_rng(0), Ram(12, DEPTH, clocked=clocked)

    async def bench(ctx):
        words, held = {}, None  # None is a word that the RAM does not promise
        for _ in range(300):
            written, read, word = between(rng, 0, DEPTH - 1), between(rng, 0, DEPTH - 1), between(rng, 0, 4095)
            writes, reads = chance(rng), chance(rng)
            drive(ctx, ram, write_enable=writes, write_address=written, write_data=word)
            drive(ctx, ram, read_enable=reads, read_address=read)
            assert (held if clocked else words.get(read)) in (None, ctx.get(ram.read_data))
            if reads:
                held = None if writes and written == read else words.get(read)
            if writes:
                words[written] = word
            await ctx.tick()

    simulate(ram, bench)
