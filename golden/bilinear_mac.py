"""The bilinear MAC: one linear interpolation, used across and then down."""

import numpy as np
from numpy.typing import NDArray

from alignpool.spec.formats import MULTIPLIER_BITS, VALUE_FRACTION, WEIGHT_FRACTION

Values = NDArray[np.signedinteger]
"""32 bits wide, or 64 in a job with long bins."""


def interpolate(low: Values, high: Values, weight: Values, fraction: int) -> Values:
    """high + weight × (low - high), rounded down to `VALUE_FRACTION` bits, from inputs with `fraction` bits."""
    # The difference has a sign, so the operands keep one bit fewer than the multiplier takes.
    dropped = max(8 + fraction - (MULTIPLIER_BITS - 1), 0)
    if dropped:
        low, high = low >> dropped, high >> dropped
    gained = VALUE_FRACTION - fraction + dropped
    return (high << gained) + ((low - high) * weight >> (WEIGHT_FRACTION - gained))
