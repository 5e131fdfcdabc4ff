"""From real scales to the fixed-point factors of a job.

One rule, in integers, gives the C driver the same factors with no floating-point arithmetic. A float is taken as the
fraction that it exactly is. A product or quotient of floats is rounded to nearest at 53 significant bits, as Python's
operators do. All else is exact: a factor is floor(value × 2**fraction + 1/2), and an area is cut without the half.
"""

import math
from fractions import Fraction

import numpy as np

from alignpool.spec import formats

MAX_RATIO = 256  # of the input's scale to the output's, and the other way round
SAME_SCALE_BITS = 23  # scales that agree to this many bits are one scale, as are a float64 and its float32
MOST_STEPS = 256  # further from the zero point than any code
NO_AREA_LIMIT = (1 << 48) - 1
LEVEL_LEAN_BITS = 13  # a box that float32 left 2**-this short of a level's area still takes that level


def fixed(value: float, fraction: int) -> int:
    """The nearest number with that many fraction bits. Ties go up."""
    return math.floor(Fraction(value) * 2**fraction + Fraction(1, 2))


def is_one(ratio: float) -> bool:
    return abs(Fraction(ratio) - 1) * 2**SAME_SCALE_BITS <= 1


def rescale_fields(ratio: float) -> tuple[int, bool]:
    """`Job.rescale` and `Job.coarse`."""
    fine = fixed(ratio, formats.RESCALE_FRACTION)
    return (fine, False) if fine < 2**formats.RESCALE_BITS else (fixed(ratio, formats.COARSE_RESCALE_FRACTION), True)


def steps(bound: float, scale: float) -> int:
    """A positive real bound in output steps. As in TFLite, this one quotient is of float32s and has 24 bits."""
    return fixed(float(np.float32(min(bound / float(np.float32(scale)), MOST_STEPS))), 0)


def box_exponent(spatial_scale: float) -> int:
    """The fraction bits beyond 16 that an axis' coordinates carry, so that they resolve 2**-15 of a cell."""
    return max(int(spatial_scale).bit_length() - 1, 0)


def scale_field(spatial_scale: float, exponent: int) -> int:
    """`Boxes.x_scale` or `Boxes.y_scale`, for coordinates with 16 + `exponent` fraction bits."""
    return min(fixed(spatial_scale, formats.SCALE_FRACTION - exponent), (1 << 32) - 1)


def area_field(area: float, exponents: int) -> int:
    """`Boxes.least_area` for an area in image pixels; `exponents` is the sum of both axes'."""
    leaning = Fraction(area * (1 - 2**-LEVEL_LEAN_BITS))
    return min(math.floor(leaning * 2 ** (formats.AREA_FRACTION + exponents)), NO_AREA_LIMIT)
