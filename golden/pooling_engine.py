"""The pooling engine's window: the sum or maximum of a run of cells."""

import numpy as np
from numpy.typing import NDArray

from alignpool.golden.bilinear_mac import Values


def reduce_windows(cells: Values, low: NDArray[np.int64], high: NDArray[np.int64], average: bool) -> Values:
    """For each i, the sum or maximum of `cells[low[i] : high[i] + 1]` along the first axis."""
    result = cells[low]
    for offset in range(1, int((high - low).max()) + 1):
        longer = np.flatnonzero(low + offset <= high)
        rows = slice(None) if len(longer) == len(low) else longer
        result[rows] = (np.add if average else np.maximum)(result[rows], cells[low[rows] + offset])
    return result
