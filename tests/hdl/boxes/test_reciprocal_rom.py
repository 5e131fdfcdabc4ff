from fractions import Fraction

import pytest

from alignpool.hdl.boxes.reciprocal_rom import LongReciprocalRom, ReciprocalRom, shift_select
from alignpool.spec import formats
from tests.hdl.bench import expect_pipeline, simulate


@pytest.mark.parametrize("fraction", [formats.COUNT_RECIPROCAL_FRACTION, formats.COORDINATE_RECIPROCAL_FRACTION])
def test_every_entry_is_the_nearest_to_its_reciprocal(fraction):
    rom = ReciprocalRom(8, fraction)

    async def bench(ctx):
        for count in range(1, 257):
            ctx.set(rom.count_minus_1, count - 1)
            await ctx.tick()
            select = ctx.get(shift_select(rom.count_minus_1))
            assert select.bit_count() == 1
            exact = Fraction(2**fraction * select**2, count)
            assert 2**fraction <= exact < 4 * 2**fraction
            assert abs(ctx.get(rom.mantissa) - exact) <= Fraction(1, 2)

    simulate(rom, bench)


def test_every_long_count_gets_the_models_mantissa():
    rom = LongReciprocalRom(formats.LONG_COUNT_BITS, formats.COUNT_RECIPROCAL_FRACTION)

    def cycles(ctx):
        for index in range(formats.MAX_LONG_WINDOW):
            count = index * 1237 % formats.MAX_LONG_WINDOW + 1  # so that a stage out of step cannot hide
            ctx.set(rom.count_minus_1, count - 1)
            yield formats.count_mantissa(count)

    async def bench(ctx):
        await expect_pipeline(ctx, cycles(ctx), rom.LATENCY, lambda: ctx.get(rom.mantissa))

    simulate(rom, bench)
