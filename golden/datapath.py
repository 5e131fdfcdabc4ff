"""One region through the pass across, the pass down and the requantiser."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from alignpool.golden.axis_walker import Spans, spans
from alignpool.golden.bilinear_mac import Values, interpolate
from alignpool.golden.bin_accumulator import accumulate, normalise
from alignpool.golden.coordinate_scaler import Region
from alignpool.golden.requantiser import requantise, sign_flip
from alignpool.golden.sliding_window import reduce_windows
from alignpool.spec.backend import Bytes
from alignpool.spec.descriptor import Job, Kind
from alignpool.spec.formats import VALUE_FRACTION

Cells = NDArray[np.int64]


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
    edges = np.bincount(walk.low - first, minlength=walk.high.max() - first + 2) - np.bincount(
        walk.high - first + 1, minlength=walk.high.max() - first + 2
    )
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


def run_region(job: Job, region: Region, image: Image) -> Bytes:
    """The region's output bytes, rows × columns × channels, from its image's bytes in the same order."""
    if region.blank:
        zero = (job.input_zero_point ^ sign_flip(job)) << VALUE_FRACTION
        return requantise(job, np.full((job.y.outputs, job.x.outputs, job.channels), zero, dtype=np.int32), 1, 1)
    (rows, y), (columns, x) = touched(spans(job, job.y, region.y)), touched(spans(job, job.x, region.x))
    codes = gather(job, image, rows, columns)
    return align(job, region, codes, y, x) if job.kind == Kind.ROI_ALIGN else pool(job, codes, y, x)
