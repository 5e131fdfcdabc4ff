"""The coordinate-scaling unit: from a raw box to the positions of its samples or bins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from alignpool.spec import formats, modes
from alignpool.spec.descriptor import Job
from alignpool.spec.formats import CORNER_FRACTION, POSITION_FRACTION, WEIGHT_FRACTION

CELL = 1 << CORNER_FRACTION
TO_POSITION = POSITION_FRACTION - CORNER_FRACTION


@dataclass(frozen=True)
class Grid:
    """Span i of an axis starts at origin + i × step, and `samples` spans in a row make a bin."""

    origin: int = 0
    step: int = 0
    extent: int = 0
    samples: int = 1
    centre: int = 0
    """The cell midway between a box's corners, by which a cached job sorts it."""


@dataclass(frozen=True)
class Region:
    """One item of a job. A blank one gives real zero, a skipped one is left to another level's job."""

    y: Grid = Grid()
    x: Grid = Grid()
    image: int = 0
    blank: bool = False
    bad: bool = False
    skip: bool = False


BAD_BOX = Region(blank=True, bad=True)


def window_grid(job: Job, name: modes.AxisName) -> Grid:
    """A window job's grid comes straight from its descriptor."""
    origin = getattr(job, name).origin << (POSITION_FRACTION - formats.ORIGIN_FRACTION)
    return Grid(origin, cast(int, modes.step(job, name)), cast(int, modes.extent(job, name)))


def divide(value: int, count: int) -> int:
    """About value / count, by a multiply and a shift."""
    mantissa, shift = formats.reciprocal(count, formats.COORDINATE_RECIPROCAL_FRACTION)
    return value * mantissa >> (formats.COORDINATE_RECIPROCAL_FRACTION + shift)


def cells_per_bin(side: int, bins: int) -> int:
    """ceil(side / bins). The guard keeps a side that is an exact multiple from rounding up."""
    guarded = side - (CELL >> formats.SIDE_GUARD)
    return (divide(guarded << TO_POSITION, bins) >> POSITION_FRACTION) + 1


def _centre(low: int, high: int) -> int:
    return (low // CELL + high // CELL) // 2


def align_grid(low: int, high: int, bins: int, samples: int, aligned: bool) -> Grid | None:
    """RoiAlign's samples between two corners, or None past a limit."""
    side = high - low if aligned else max(high - low, CELL)
    samples = samples or cells_per_bin(side, bins)
    if side < 0 or samples > formats.MAX_SAMPLES:
        return None
    step = divide(divide(side << TO_POSITION, bins), max(samples, 1))
    # Half a weight's LSB makes the walker's truncation round, which snaps a sample on the map's edge to it.
    nearest = 1 << (POSITION_FRACTION - WEIGHT_FRACTION - 1)
    origin = ((low - aligned * CELL // 2) << TO_POSITION) + (step >> 1) + nearest
    return Grid(origin, step, (1 << WEIGHT_FRACTION) - 1, samples, _centre(low, high))


def pool_grid(low: int, high: int, bins: int) -> Grid | None:
    """RoiPool's bins between two corners, or None past a limit."""
    tie = CELL >> formats.TIE_GUARD
    low, high = ((corner + CELL // 2 + (-tie if corner < 0 else tie)) & -CELL for corner in (low, high))
    side = max(high - low + CELL, CELL)
    if cells_per_bin(side, bins) > formats.MAX_LONG_WINDOW:
        return None
    step = divide(side << TO_POSITION, bins)
    origin = (low << TO_POSITION) + (1 << (POSITION_FRACTION - formats.EDGE_GUARD))
    extent = (step >> (POSITION_FRACTION - WEIGHT_FRACTION)) - (2 << (WEIGHT_FRACTION - formats.EDGE_GUARD))
    return Grid(origin, step, extent, centre=_centre(low, high))


def _axis_grid(job: Job, ends: Sequence[int], scale: int, bins: int, samples: int) -> Grid | None:
    low, high = (end * scale >> (formats.BOX_FRACTION + formats.SCALE_FRACTION - CORNER_FRACTION) for end in ends)
    # One cell of grace, so that the scale's rounding cannot push a box that is on the limit past it.
    if not all(-formats.MAX_COORDINATE - 1 <= end >> CORNER_FRACTION <= formats.MAX_COORDINATE for end in (low, high)):
        return None
    if modes.rounds_corners(job):
        return pool_grid(low, high, bins)
    return align_grid(low, high, bins, samples, job.boxes.aligned)


def scale_box(job: Job, words: Sequence[int]) -> Region:
    """The region of a box, from its int32 words as they lie in memory."""
    boxes = job.boxes
    image = words[0] if boxes.indexed else 0
    x1, y1, x2, y2 = corners = [word << boxes.shift for word in words[-4:]]
    if boxes.indexed and not 0 <= image < boxes.images:
        return BAD_BOX
    if max(map(abs, corners)) > formats.MAX_COORDINATE << formats.BOX_FRACTION:
        return BAD_BOX
    if boxes.levelled:
        if x2 < x1 or y2 < y1:
            return BAD_BOX
        area = (x2 - x1) * (y2 - y1) >> (2 * formats.BOX_FRACTION - formats.AREA_FRACTION)
        if not boxes.least_area <= area < boxes.area_limit:
            return Region(skip=True)
    y = _axis_grid(job, (y1, y2), boxes.y_scale, job.y.outputs, boxes.y_samples)
    x = _axis_grid(job, (x1, x2), boxes.x_scale, job.x.outputs, boxes.x_samples)
    if y is None or x is None:
        return BAD_BOX
    return Region(y, x, image) if y.samples and x.samples else Region(blank=True)
