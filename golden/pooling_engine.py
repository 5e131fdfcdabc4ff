"""The pooling engine's window: the sum or maximum of a run of cells."""

import numpy as np
from numpy.typing import NDArray

from alignpool.golden.bilinear_mac import Values

SHORT_WINDOW = 8  # up to this many cells, taking them one by one is the fastest


def reduce_windows(cells: Values, low: NDArray[np.int64], high: NDArray[np.int64], average: bool) -> Values:
    """For each i, the sum or maximum of `cells[low[i] : high[i] + 1]` along the first axis."""
    longest = int((high - low).max()) + 1
    if longest > SHORT_WINDOW:
        return (_long_sums if average else _long_maxima)(cells, low, high)
    result = cells[low]
    for offset in range(1, longest):
        longer = np.flatnonzero(low + offset <= high)
        rows = slice(None) if len(longer) == len(low) else longer
        result[rows] = (np.add if average else np.maximum)(result[rows], cells[low[rows] + offset])
    return result


def _long_sums(cells: Values, low: NDArray[np.int64], high: NDArray[np.int64]) -> Values:
    """Differences of prefix sums. A prefix may wrap around, since the difference then wraps back."""
    prefixes = cells.cumsum(0, dtype=cells.dtype)
    sums: Values = prefixes[high] - prefixes[low] + cells[low]
    return sums


def _long_maxima(cells: Values, low: NDArray[np.int64], high: NDArray[np.int64]) -> Values:
    """Two runs of a power of two cover any window, and the maxima of all such runs follow by doubling."""
    result, lengths = cells[low], high - low + 1
    maxima, run = cells, 1
    while 2 * run <= lengths.max():
        maxima, run = np.maximum(maxima[:-run], maxima[run:]), 2 * run
        covered = lengths // run == 1
        result[covered] = np.maximum(maxima[low[covered]], maxima[high[covered] - run + 1])
    return result
