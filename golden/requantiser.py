"""The requantiser: from a bin's total to its output code."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alignpool.golden.bilinear_mac import Values
from alignpool.golden.bin_accumulator import count_shift, normalise, value_fraction
from alignpool.spec import formats
from alignpool.spec.descriptor import Job, Rounding
from alignpool.spec.formats import COUNT_RECIPROCAL_FRACTION, MEAN_FRACTION, THIRD_FACTOR_FRACTION, VALUE_FRACTION

_MANTISSAS = np.array([0, *map(formats.count_mantissa, range(1, formats.MAX_LONG_WINDOW + 1))])


def sign_flip(job: Job) -> int:
    """The datapath is unsigned: this mask turns a tensor's byte into its code, and back."""
    return 0 if job.unsigned else 0x80


def zero_code(job: Job) -> int:
    """The source's code for real zero."""
    return job.input_zero_point ^ sign_flip(job)


def third_factor(count_y: ArrayLike, count_x: ArrayLike) -> NDArray[np.int64]:
    """1 / (count_y × count_x), less the shifts that the accumulators have made."""
    product = _MANTISSAS[np.asarray(count_y)] * _MANTISSAS[np.asarray(count_x)]
    return product >> (2 * COUNT_RECIPROCAL_FRACTION - THIRD_FACTOR_FRACTION)


def cells_in_total(job: Job, count_y: ArrayLike, count_x: ArrayLike) -> NDArray[np.int64]:
    """What a bin's total gains when each of its cells gains 1."""
    cells: NDArray[np.int64] = np.multiply(count_y, count_x, dtype=np.int64)
    return cells << (value_fraction(job) - count_shift(count_x))


def estimate_mean(job: Job, total: Values, count_y: ArrayLike, count_x: ArrayLike) -> Values:
    operand = normalise(total, count_y)
    if unused := value_fraction(job) - VALUE_FRACTION:  # by the multiplier
        operand >>= unused
    # A mean is below 256, so the product fits 32 bits.
    product = operand.astype(np.int32, copy=False).view(np.uint32) * third_factor(count_y, count_x).astype(np.uint32)
    return (product >> (VALUE_FRACTION + THIRD_FACTOR_FRACTION - MEAN_FRACTION)).view(np.int32)


def rescale(job: Job, mean: Values) -> NDArray[np.int64]:
    flip = sign_flip(job)
    shift = MEAN_FRACTION + (formats.COARSE_RESCALE_FRACTION if job.coarse else formats.RESCALE_FRACTION)
    product = (mean - (zero_code(job) << MEAN_FRACTION)) * np.int64(job.rescale)
    return (product + ((2 * (job.output_zero_point ^ flip) + 1) << (shift - 1))) >> shift


def round_exactly(job: Job, mean: Values, total: Values, count_y: ArrayLike, count_x: ArrayLike) -> NDArray[np.int64]:
    """The estimate leaves two candidates; a multiply and a compare with the exact total picks one."""
    halves = mean >> (MEAN_FRACTION - 1)
    floor = job.rounding == Rounding.FLOOR
    lower = (halves - floor) >> 1
    threshold = 2 * lower + 1 + floor
    cells = cells_in_total(job, count_y, count_x)
    if job.rounding == Rounding.HALF_EVEN:
        tie_up = ((lower ^ job.input_zero_point) & 1) == 1
    else:
        tie_up = (lower >= sign_flip(job)) | floor
    return lower + (2 * total.astype(np.int64) + tie_up > threshold * cells)


def requantise(job: Job, total: Values, count_y: ArrayLike, count_x: ArrayLike) -> NDArray[np.uint8]:
    """The output bytes of bins with these totals, from the accumulator of the pass down."""
    mean, flip = estimate_mean(job, total, count_y, count_x), sign_flip(job)
    code = rescale(job, mean) if job.rounding == Rounding.RESCALE else round_exactly(job, mean, total, count_y, count_x)
    return code.clip(job.low ^ flip, job.high ^ flip).astype(np.uint8) ^ np.uint8(flip)
