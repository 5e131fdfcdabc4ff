import numpy as np
import pytest

from alignpool.golden.box_sorter import sorted_order
from alignpool.hdl.boxes.box_sorter import READ_CYCLES, BoxSorter
from tests.hdl.bench import simulate
from tests.hdl.streams import Sink, Source, at_random, exchange

INDEX_BITS, CAPACITY = 5, 16


async def pulse(ctx, signal):
    ctx.set(signal, 1)
    await ctx.tick()
    ctx.set(signal, 0)


async def sort_and_replay(ctx, unit, rng, keys, key_bits, order):
    boxes = [{"key": key, "index": index} for index, key in enumerate(keys)]
    await exchange(ctx, Source(unit.i, boxes, at_random(rng, 0.3)), linger=1)
    await pulse(ctx, unit.sort)
    for _ in range(key_bits * (len(keys) + READ_CYCLES)):
        assert not ctx.get(unit.idle | unit.o.valid)
        await ctx.tick()
    for stall in (0, 0.5):
        assert ctx.get(unit.idle)
        await pulse(ctx, unit.replay)
        expected = [{"entry": boxes[index], "last": index == order[-1]} for index in order]
        await exchange(ctx, Sink(unit.o, expected, at_random(rng, stall)))


@pytest.mark.parametrize("key_bits", [3, 6])
def test_each_batch_comes_out_in_the_models_order_as_often_as_it_is_replayed(key_bits):
    rng, unit = np.random.default_rng(0), BoxSorter(key_bits, INDEX_BITS, CAPACITY)

    async def bench(ctx):
        for count in (CAPACITY, 1, 2, 7, CAPACITY, 3):
            keys = rng.integers(1 << key_bits, size=count)
            await sort_and_replay(ctx, unit, rng, keys.tolist(), key_bits, sorted_order(keys, key_bits).tolist())

    simulate(unit, bench)


def test_the_order_is_that_of_the_gray_code():
    rng, unit = np.random.default_rng(0), BoxSorter(3, INDEX_BITS, CAPACITY)

    async def bench(ctx):
        await sort_and_replay(ctx, unit, rng, range(8), 3, [0b000, 0b001, 0b011, 0b010, 0b110, 0b111, 0b101, 0b100])

    simulate(unit, bench)


def test_a_box_that_comes_during_a_sort_breaks_a_contract():
    unit = BoxSorter(3, INDEX_BITS, CAPACITY)

    async def bench(ctx):
        for signal in (unit.i.valid, unit.sort, unit.i.valid):
            await pulse(ctx, signal)
        await ctx.tick()

    with pytest.raises(AssertionError, match="told nothing while it is busy"):
        simulate(unit, bench)
