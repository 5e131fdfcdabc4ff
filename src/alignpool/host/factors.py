"""From real scales to the fixed-point factors of a job."""

import math

from alignpool.spec import formats

NO_AREA_LIMIT = (1 << 48) - 1
LEVEL_LEAN = 2**-13  # a box that float32 left this much short of a level's area still takes that level


def box_exponent(spatial_scale: float) -> int:
    """The fraction bits beyond 16 that an axis' coordinates carry, so that they resolve 2**-15 of a cell."""
    return max(math.frexp(spatial_scale)[1] - 1, 0)


def scale_field(spatial_scale: float, exponent: int) -> int:
    """`Boxes.x_scale` or `Boxes.y_scale`, for coordinates with 16 + `exponent` fraction bits."""
    return min(math.floor(math.ldexp(spatial_scale, formats.SCALE_FRACTION - exponent) + 0.5), (1 << 32) - 1)


def area_field(area: float, exponents: int) -> int:
    """`Boxes.least_area` for an area in image pixels; `exponents` is the sum of both axes'."""
    return math.floor(min(math.ldexp(area * (1 - LEVEL_LEAN), formats.AREA_FRACTION + exponents), NO_AREA_LIMIT))
