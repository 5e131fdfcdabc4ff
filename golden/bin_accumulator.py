"""The bin accumulator: the sum or maximum of a bin's samples, and the shift that brings a sum back to 18 bits."""

import numpy as np
from numpy.typing import ArrayLike

from alignpool.golden.bilinear_mac import Values
from alignpool.spec import formats, modes
from alignpool.spec.descriptor import Job

_SHIFTS = np.array([0, *map(formats.count_shift, range(1, formats.MAX_LONG_WINDOW + 1))], dtype=np.int32)


def value_fraction(job: Job) -> int:
    """The fraction bits that the job's values need. In a build that has more, the others are 0."""
    long_sums = job.extension.long_bins and not modes.interpolates(job)
    return formats.LONG_VALUE_FRACTION if long_sums else formats.VALUE_FRACTION


def accumulate(samples: Values, count: int, average: bool) -> Values:
    """Reduce each run of `count` samples along the first axis."""
    if count == 1:
        return samples
    bins = samples.reshape(-1, count, *samples.shape[1:])
    return bins.sum(1, dtype=np.int32) if average else bins.max(1)


def count_shift(count: ArrayLike) -> Values:
    return _SHIFTS[np.asarray(count)]


def normalise(total: Values, count: ArrayLike) -> Values:
    """The mean of `count` values, times a gain in (1/4, 1] that the third factor takes out again."""
    return total >> count_shift(count)
