import numpy as np
import pytest

from alignpool.hdl.board.storage import Storage
from tests.hdl.bench import drive, simulate
from tests.hdl.jobs import chance

LANES, ADDRESS_BITS = 4, 3


@pytest.mark.parametrize("single_port", [False, True], ids=["dual port", "single port"])
def test_a_word_holds_the_bytes_that_were_strobed(single_port):
    rng, unit = np.random.default_rng(0), Storage(LANES, ADDRESS_BITS, single_port=single_port)

    async def bench(ctx):
        words = np.zeros((1 << ADDRESS_BITS, LANES), np.uint8)
        for _ in range(200):
            read, written = rng.integers(len(words), size=2).tolist()
            word, strobed = rng.integers(256, size=LANES, dtype=np.uint8), (rng.random(LANES) < 0.5) & chance(rng)
            drive(ctx, unit, read_address=read, write_address=written, write_data=int(word.view("<u4")[0]))
            ctx.set(unit.strobes, int(np.packbits(strobed, bitorder="little")[0]))
            await ctx.tick()
            if not (strobed.any() and (single_port or read == written)):
                assert ctx.get(unit.read_data) == words[read].view("<u4")[0]
            words[read if single_port else written, strobed] = word[strobed]

    simulate(unit, bench)
