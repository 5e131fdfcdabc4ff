import numpy as np
import pytest
from amaranth.hdl import Const

from alignpool.golden import bin_accumulator as golden
from alignpool.hdl.boxes.reciprocal_rom import ReciprocalRom, shift_pairs
from alignpool.hdl.datapath.bin_accumulator import BLOCK_RAM_LOOP, BinAccumulator, normalise
from tests.hdl.bench import drive, expect_pipeline, simulate
from tests.hdl.jobs import chance


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize(("depth", "slots"), [(16, 1), (16, 3), (512, BLOCK_RAM_LOOP)])
def test_each_cycle_equals_the_model_under_random_gaps(depth, slots, average):
    rng, unit = (
        np.random.default_rng(slots),
        BinAccumulator(2, sample=21, total_bits=26, slots=depth, compared=slice(0, 18)),
    )

    def cycles(ctx):
        ctx.set(unit.average, average)
        for count in [1, 2, 5, 1, 3, 256 if average else 9, 2]:
            samples = rng.integers(250 << 10 if count == 256 else 0, 255 << 10, (count, slots, 2), dtype=np.int32)
            totals = golden.accumulate(samples, count, average)[0]
            for index, slot in np.ndindex(count, slots):
                while chance(rng, 0.15):
                    ctx.set(unit.i.valid, 0)
                    yield None
                last = index == count - 1
                drive(ctx, unit.i.payload, slot=depth - 1 - slot, first=index == 0, last=last)
                ctx.set(unit.i.payload.lanes, samples[index, slot].tolist())
                ctx.set(unit.i.valid, 1)
                yield totals[slot].tolist() if last else None
        ctx.set(unit.i.valid, 0)

    async def bench(ctx):
        def observe():
            return list(ctx.get(unit.o.payload.lanes)) if ctx.get(unit.o.valid) else None

        await expect_pipeline(ctx, cycles(ctx), unit.latency, observe)

    simulate(unit, bench)


def test_a_total_is_shifted_as_in_the_model_for_every_count():
    async def bench(ctx):
        for count in [*range(1, 258), 1024, 1025, 4095, 4096]:
            total = count * 0x3FA5B
            shifted = normalise(Const(total, 30), shift_pairs(Const(count - 1, 12)), 18)
            assert ctx.get(shifted) == golden.normalise(np.int64(total), count)

    simulate(ReciprocalRom(4, 8), bench)
