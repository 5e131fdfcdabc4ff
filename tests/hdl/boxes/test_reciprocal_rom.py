from fractions import Fraction

import pytest

from alignpool.hdl.boxes.reciprocal_rom import ReciprocalRom, shift_select
from alignpool.spec import formats
from tests.hdl.bench import simulate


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
