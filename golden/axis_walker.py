"""The walk along one axis: the cells that each sample or window needs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alignpool.golden.coordinate_scaling_unit import Grid
from alignpool.spec.descriptor import Axis, Job, Kind
from alignpool.spec.formats import POSITION_FRACTION, WEIGHT_FRACTION


class Spans(NamedTuple):
    """Span i covers cells `low[i]` to `high[i]`; a cell off the map is real zero. `weight` is the low cell's."""

    low: NDArray[np.int64]
    high: NDArray[np.int64]
    weight: NDArray[np.int32]


def spans(job: Job, axis: Axis, grid: Grid) -> Spans:
    """Every span of one axis of a region. One that misses the map becomes the single cell -1."""
    index = np.arange(axis.outputs * grid.samples, dtype=np.int64)
    start = (grid.origin + index * grid.step) >> (POSITION_FRACTION - WEIGHT_FRACTION)
    end = start + grid.extent
    low, high = start >> WEIGHT_FRACTION, end >> WEIGHT_FRACTION
    last = axis.size + axis.padding_after - 1
    first = None if job.count_padding else 0
    if job.kind == Kind.ROI_ALIGN:
        outside = (low < -1) | (high > axis.size)
    else:
        outside = (low > last) | ((high < 0) & (not job.count_padding))
    low, high = (np.where(outside, -1, cell.clip(first, last)) for cell in (low, high))
    weight = np.where(high > low, ~end & ((1 << WEIGHT_FRACTION) - 1), 0)
    return Spans(low, high, weight.astype(np.int32))
