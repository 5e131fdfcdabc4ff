import zlib

import numpy as np

from alignpool.hdl.board.framing import Escaper, Unescaper
from alignpool.spec import link
from tests.hdl.bench import simulate
from tests.hdl.streams import Sink, Source, at_random, exchange

CONTENT = bytes(
    [*range(256), link.ESCAPE, link.ESCAPE, link.FLAG, link.FLAG, link.ESCAPE, link.FLAG ^ link.ESCAPE_MASK]
)
WIRE = link.encode(CONTENT)
CHECK = zlib.crc32(CONTENT).to_bytes(link.CHECK_BYTES, "little")
SYMBOLS = [{"flag": 1}, *({"flag": 0, "byte": byte} for byte in CONTENT + CHECK), {"flag": 1}]


def test_symbols_become_the_hosts_encoding_under_stalls():
    rng, unit = np.random.default_rng(0), Escaper()

    async def bench(ctx):
        await exchange(ctx, Source(unit.i, SYMBOLS, at_random(rng, 0.3)), Sink(unit.o, WIRE, at_random(rng, 0.3)))

    simulate(unit, bench)


def test_the_hosts_encoding_becomes_symbols_a_cycle_later():
    rng, unit = np.random.default_rng(0), Unescaper()

    async def bench(ctx):
        source, sink = Source(unit.i, WIRE, at_random(rng, 0.3)), Sink(unit.o, SYMBOLS)
        await exchange(ctx, source, sink)
        assert sink.cycles == [
            cycle + 1 for cycle, byte in zip(source.cycles, WIRE, strict=True) if byte != link.ESCAPE
        ]

    simulate(unit, bench)
