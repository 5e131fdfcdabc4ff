"""Fixed-point formats, limits and the reciprocal table. docs/theory.md derives the error bound from them."""

from typing import NamedTuple

# Fraction bits.
BOX_FRACTION = 16  # a box coordinate after the shift-up
SCALE_FRACTION = 31  # the spatial scale
CORNER_FRACTION = 20  # a box corner or side, in cells
POSITION_FRACTION = 32  # a sample's position and the step to the next
WEIGHT_FRACTION = 14  # an interpolation weight; also a span's extent
ORIGIN_FRACTION = 16  # a descriptor's origin
STEP_FRACTION = 23  # a descriptor's step; with its extension, `POSITION_FRACTION`
AREA_FRACTION = 16  # a box's area, for the choice of its level
VALUE_FRACTION = 10  # a pixel value inside and between the passes
LONG_VALUE_FRACTION = 12  # the same in a build with long windows, where only a long bin's sum uses the last two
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
EDGE_GUARD = 10  # into a RoiPool bin, from each of its edges

MAX_COORDINATE = 16384  # of a box, before and after scaling
MAX_BINS = 256  # of a box, per axis
MAX_SAMPLES = 256  # of a bin, per axis
MAX_BOX_SAMPLES = 16384  # of a box, per axis, for the error bound to hold
MAX_WINDOW = 256  # cells of a window or bin per axis, and the longest stride, in a build without long windows
MAX_LONG_WINDOW = 4096  # the same with them, and the cells of a RoiPool bin

SORT_BATCH = 1024  # boxes that a cached job sorts at a time
# The bits of a box's place that it is sorted by. Places that are alike in these only share fewer pixels.
SORT_COLUMN_BITS = 6
SORT_BAND_BITS = 6
SORT_IMAGE_BITS = 5

LONG_COUNT_BITS = 12
SLOPE_DROPPED_BITS = 2  # of the slope between two entries of the reciprocal ROM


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


def reciprocal_slope(count: int) -> int:
    """How much the mantissa for the third factor gains from `count` to `count - 1`, at `count`'s own shift."""
    one = 1 << (COUNT_RECIPROCAL_FRACTION + count_shift(count) - SLOPE_DROPPED_BITS)
    pair = count * (count - 1)
    return (2 * one + pair) // (2 * pair) if count > MAX_SAMPLES // 4 else 0  # long counts use only the last entries


def count_mantissa(count: int) -> int:
    """The mantissa of 1 / count for the third factor. Past the ROM's end it is interpolated between two entries."""
    dropped = max(count_shift(count) - count_shift(MAX_SAMPLES), 0)
    entry = -(-count >> dropped)
    sixteenths = ((entry << dropped) - count) << (4 - dropped)
    correction = reciprocal_slope(entry) * sixteenths >> (4 - SLOPE_DROPPED_BITS)
    return reciprocal(entry, COUNT_RECIPROCAL_FRACTION).mantissa + correction
