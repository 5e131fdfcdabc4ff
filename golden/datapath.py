"""One region through the pass across, the pass down and the requantiser."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from alignpool.golden.axis_walker import Spans, spans
from alignpool.golden.bilinear_mac import Values, interpolate
from alignpool.golden.bin_accumulator import accumulate, normalise
from alignpool.golden.coordinate_scaling_unit import Region
from alignpool.golden.pooling_engine import reduce_windows
from alignpool.golden.requantiser import requantise, sign_flip
from alignpool.spec.backend import Bytes
from alignpool.spec.descriptor import Job, Kind
from alignpool.spec.formats import VALUE_FRACTION

Cells = NDArray[np.int64]
MOST_VALUES = 1 << 21  # in one intermediate array


class Image(Protocol):
    def __getitem__(self, cells: tuple[Cells, Cells], /) -> Bytes:
        """A copy of the pixels at these rows and columns."""


def gather(job: Job, image: Image, rows: Cells, columns: Cells) -> Values:
    """Unsigned codes as columns × rows × channels, with real zero off the map."""
    on_rows, on_columns = rows.clip(0, job.y.size - 1), columns.clip(0, job.x.size - 1)
    codes = image[on_rows, on_columns[:, None]]
    codes[on_columns != columns] = codes[:, on_rows != rows] = job.input_zero_point
    return (codes ^ np.uint8(sign_flip(job))).astype(np.int32)


def touched(walk: Spans) -> tuple[Cells, Spans]:
    """The distinct cells of the spans, and the spans as indices into those."""
    first = walk.low.min()
    length = walk.high.max() - first + 2
    edges = np.bincount(walk.low - first, minlength=length) - np.bincount(walk.high - first + 1, minlength=length)
    cells = np.flatnonzero(edges.cumsum()) + first
    return cells, Spans(cells.searchsorted(walk.low), cells.searchsorted(walk.high), walk.weight)


def _sample(cells: Values, walk: Spans, fraction: int) -> Values:
    return interpolate(cells[walk.low], cells[walk.high], walk.weight[:, None, None], fraction)


def align(job: Job, region: Region, codes: Values, y: Spans, x: Spans) -> Bytes:
    across = _sample(codes, x, 0)
    if not job.average:
        # A maximum does not commute with interpolation, so every sample goes through both passes.
        total = accumulate(_sample(across.swapaxes(0, 1), y, VALUE_FRACTION), region.y.samples, False)
        return requantise(job, accumulate(total.swapaxes(0, 1), region.x.samples, False).swapaxes(0, 1), 1, 1)
    across = normalise(accumulate(across, region.x.samples, True), region.x.samples)
    total = accumulate(_sample(across.swapaxes(0, 1), y, VALUE_FRACTION), region.y.samples, True)
    return requantise(job, total, region.y.samples, region.x.samples)


def bin_counts(job: Job, walk: Spans, folded: bool = False) -> Cells:
    """What each window's sum is divided by. A maximum is a mean of one."""
    return (walk.high - walk.low + 1) * (1 + folded) if job.average else np.ones_like(walk.low)


def pool(job: Job, codes: Values, y: Spans, x: Spans) -> Bytes:
    if job.packed:
        codes = (np.add if job.average else np.maximum)(codes[..., 0::2], codes[..., 1::2])
    count_y, count_x = bin_counts(job, y)[:, None, None], bin_counts(job, x, job.packed)[:, None]
    across = reduce_windows(codes, x.low, x.high, job.average) << VALUE_FRACTION
    total = reduce_windows(normalise(across.swapaxes(0, 1), count_x), y.low, y.high, job.average)
    return requantise(job, total, count_y, count_x)


def _halves(walk: Spans, samples: int) -> list[Spans]:
    middle = len(walk.low) // samples // 2 * samples
    return [Spans(walk.low[part], walk.high[part], walk.weight[part]) for part in (slice(middle), slice(middle, None))]


def _run_bins(job: Job, region: Region, image: Image, down: Spans, across: Spans) -> Bytes:
    """Bins and channels are independent, so a large region is worked through in parts that fit `MOST_VALUES`."""
    (rows, y), (columns, x) = touched(down), touched(across)
    plane = max(len(rows), len(y.low)) * max(len(columns), len(x.low))
    if plane * job.channels > MOST_VALUES:
        if len(y.low) > region.y.samples:
            return np.vstack([_run_bins(job, region, image, half, across) for half in _halves(down, region.y.samples)])
        if len(x.low) > region.x.samples:
            return np.hstack([_run_bins(job, region, image, down, half) for half in _halves(across, region.x.samples)])
    codes, width = gather(job, image, rows, columns), (1 + job.packed) * max(MOST_VALUES // plane, 1)
    parts = (codes[..., start : start + width] for start in range(0, codes.shape[2], width))
    sampled = job.kind == Kind.ROI_ALIGN
    return np.dstack([align(job, region, part, y, x) if sampled else pool(job, part, y, x) for part in parts])


def run_region(job: Job, region: Region, image: Image) -> Bytes:
    """The region's output bytes, rows × columns × channels, from its image's bytes in the same order."""
    if region.blank:
        zero = (job.input_zero_point ^ sign_flip(job)) << VALUE_FRACTION
        return requantise(job, np.full((job.y.outputs, job.x.outputs, job.channels), zero, dtype=np.int32), 1, 1)
    return _run_bins(job, region, image, spans(job, job.y, region.y), spans(job, job.x, region.x))
