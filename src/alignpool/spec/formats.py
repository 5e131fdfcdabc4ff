"""Fixed-point formats, limits and the reciprocal table. docs/theory.md derives the error bound from them."""

from typing import NamedTuple

# Fraction bits.
BOX_FRACTION = 16  # a box coordinate after the shift-up
SCALE_FRACTION = 31  # the spatial scale
CORNER_FRACTION = 20  # a box corner or side, in cells
POSITION_FRACTION = 32  # a sample's position and the step to the next
WEIGHT_FRACTION = 14  # an interpolation weight; also a span's extent
ORIGIN_FRACTION = 16  # a descriptor's origin
STEP_FRACTION = 23  # a descriptor's step
AREA_FRACTION = 16  # a box's area, for the choice of its level
VALUE_FRACTION = 10  # a pixel value inside and between the passes
COORDINATE_RECIPROCAL_FRACTION = 32  # the first and second factors
COUNT_RECIPROCAL_FRACTION = 16  # the two halves of the third factor
THIRD_FACTOR_FRACTION = 14
MEAN_FRACTION = 9  # a bin's mean, before rescaling
RESCALE_FRACTION = 14  # input scale / output scale
COARSE_RESCALE_FRACTION = 8  # the same, for ratios that the fine format cannot hold
RESCALE_BITS = 17

MULTIPLIER_BITS = 18  # operand width of the multipliers in each lane

# Guard bands, as fraction bits of a cell. Each is wider than the rounding error before it and narrower than 2**-12.
SIDE_GUARD = 13  # off a side, before the ceiling that counts its samples
TIE_GUARD = 14  # away from zero, before RoiPool rounds a corner
EDGE_GUARD = 8  # into a RoiPool bin, from each of its edges

MAX_COORDINATE = 16384  # of a box, before and after scaling
MAX_BINS = 64  # of a box, per axis
MAX_SAMPLES = 256  # of a bin, per axis
MAX_WINDOW = 256  # cells of a window or bin per axis, and the longest stride


class Reciprocal(NamedTuple):
    """1 / n as `mantissa / 2**(fraction + shift)`, with the mantissa's value in [1, 4)."""

    mantissa: int
    shift: int


def count_shift(count: int) -> int:
    """The least even shift with `count <= 2**shift`. Even shifts halve the multiplexers in every lane."""
    return -(-(count - 1).bit_length() // 2) * 2


def reciprocal(count: int, fraction: int) -> Reciprocal:
    """An entry of the reciprocal ROM, rounded to nearest."""
    shift = count_shift(count)
    return Reciprocal(((2 << (fraction + shift)) + count) // (2 * count), shift)
