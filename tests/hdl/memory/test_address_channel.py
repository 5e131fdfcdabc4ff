import numpy as np
import pytest

from alignpool.hdl.memory.address_channel import AddressChannel
from alignpool.hdl.memory.axi import BURST_INCR
from alignpool.spec.config import Config
from tests.hdl.bench import simulate
from tests.hdl.jobs import between, chance
from tests.hdl.streams import Collector, Level, Sink, Source, Watch, at_random, exchange, following, in_bursts

MOST_BURSTS, HIGH = 8, 0x5A


@pytest.mark.parametrize("bus_bytes", [4, 16])
def test_bursts_go_out_in_order_with_the_builds_attributes_and_are_counted_until_answered(bus_bytes):
    config = Config(lanes=8, bus_bytes=bus_bytes, address_bits=40, cache=0b1110, prot=0b101)
    rng, unit = np.random.default_rng(0), AddressChannel(config, MOST_BURSTS)
    fixed = {"size": config.bus_bits, "burst": BURST_INCR, "lock": 0, "cache": 0b1110, "prot": 0b101}
    bursts, expected = [], []
    for _ in range(80):
        beat, length, tag = between(rng, 0, 2**32 // bus_bytes - 1), between(rng, 0, 15), between(rng, 0, 1)
        bursts.append({"burst": {"address": beat, "beats_minus_1": length}, "id": tag})
        expected.append({"addr": HIGH << 32 | beat * bus_bytes, "len": length, "id": tag} | fixed)

    async def bench(ctx):
        ctx.set(unit.address_high, HIGH)
        source, bus = Source(unit.i, bursts, in_bursts(rng, 8)), Sink(unit.o, expected, at_random(rng, 0.3))
        answers = Level(unit.answered, following(lambda: len(answers.cycles) < len(bus.cycles) and chance(rng, 0.7)))
        halt, quiet = Level(unit.halt, at_random(rng, 0.7)), Watch(unit.quiet)
        await exchange(ctx, source, bus, answers, halt, quiet, linger=20)
        assert not set(source.cycles) & set(halt.cycles)
        stays = zip(source.cycles, answers.cycles, strict=True)
        busy = {cycle + 1 for taken, answered in stays for cycle in range(taken, answered)}
        assert set(quiet.cycles) == set(range(quiet.cycles[-1] + 1)) - busy

    simulate(unit, bench)


def test_without_answers_it_stops_before_its_count_can_wrap():
    unit = AddressChannel(Config(), MOST_BURSTS)

    async def bench(ctx):
        ctx.set(unit.i.valid, 1)
        await exchange(ctx, bus := Collector(unit.o), linger=5 * MOST_BURSTS)
        assert len(bus.payloads) == MOST_BURSTS + 1  # it counts a cycle late
        assert not ctx.get(unit.quiet)

    simulate(unit, bench)
