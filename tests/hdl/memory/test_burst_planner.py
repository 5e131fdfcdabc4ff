import numpy as np
import pytest

from alignpool.hdl.memory.burst_planner import BurstPlanner
from alignpool.spec.config import Config
from tests.hdl.bench import drive, simulate
from tests.hdl.jobs import between, chance


def plan(max_burst, requests, *, gaps=0.0, stalls=0.0):
    """The bursts, as ranges of word addresses, and the cycles that they took."""
    rng, bursts, waiting = np.random.default_rng(0), [], list(requests)
    planner, cycles = BurstPlanner(Config(max_burst=max_burst), patience=3, depth=16, producer_latency=0), []

    async def bench(ctx):
        while waiting or not ctx.get(planner.empty):
            ctx.set(planner.i.valid, 0)
            if waiting and ctx.get(planner.room) and not chance(rng, gaps):
                words = waiting.pop(0)
                drive(ctx, planner.i, valid=1, payload={"address": words.start, "beats_minus_1": len(words) - 1})
            ctx.set(planner.o.ready, not chance(rng, stalls))
            if ctx.get(planner.o.valid & planner.o.ready):
                burst = ctx.get(planner.o.payload)
                bursts.append(range(burst.address, burst.address + burst.beats_minus_1 + 1))
            await ctx.tick()
            cycles.append(None)
            assert len(cycles) < 10_000

    simulate(planner, bench)
    return bursts, len(cycles)


@pytest.mark.parametrize("max_burst", [1, 4, 16, 256])
def test_bursts_hold_the_requested_words_and_cross_no_boundary(max_burst):
    rng, requests, address = np.random.default_rng(max_burst), [], 1000
    for _ in range(120):
        address = address if chance(rng, 0.7) else between(rng, 0, 5000)
        requests.append(range(address, address := address + between(rng, 1, 16)))
    bursts, _ = plan(max_burst, requests, gaps=0.4, stalls=0.3)
    assert [word for burst in bursts for word in burst] == [word for request in requests for word in request]
    assert all(burst[0] // max_burst == burst[-1] // max_burst for burst in bursts)


@pytest.mark.parametrize("words", [1, 3, 16])
def test_a_dense_run_becomes_whole_bursts_at_the_bus_rate(words):
    bursts, cycles = plan(16, [range(start, start + words) for start in range(0, 192, words)])
    assert bursts == [range(start, start + 16) for start in range(0, 192, 16)]
    assert cycles <= 192 + 8
