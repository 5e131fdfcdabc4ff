"""Boxes: from the caller's forms to int32 words, refusing every box that the hardware would flag."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alignpool.host import arguments
from alignpool.spec import formats
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job, Kind
from alignpool.spec.errors import InputError

Reals = NDArray[np.float64]
Indices = NDArray[np.int64]

MAX_BOXES = 2_000_000  # in one call; the host needs some 400 bytes for each


@dataclass(frozen=True)
class BoxList:
    """Boxes as the hardware reads them, and what the host must know to keep their cells in memory.

    `words` and `cells` are K × 2 × 2: the corners (x1, y1) and (x2, y2). `levels` tells whose map each lies on.
    """

    images: Indices
    words: Indices
    levels: Indices
    cells: Reals
    places: Indices
    """Where each box's result belongs."""

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, picks: slice | Indices | NDArray[np.bool_]) -> "BoxList":
        return replace(self, **{name: values[picks] for name, values in vars(self).items()})

    @property
    def sides(self) -> Reals:
        return self.cells[:, 1] - self.cells[:, 0]


def check_count(name: str, count: int) -> None:
    if count > MAX_BOXES:
        raise InputError(f"{name} has {count:,} boxes; the limit is {MAX_BOXES:,}")


def _rows(name: str, boxes: object, widths: Sequence[int], form: str) -> Reals:
    values = arguments.array(name, boxes)
    if values.shape == (0,):
        return np.empty((0, widths[0]))
    if values.ndim != 2 or values.shape[1] not in widths:
        raise InputError(f"{name} has shape {values.shape}; it must be {form}")
    check_count(name, len(values))
    return arguments.numbers(name, values)


def _is_per_image(boxes: Any) -> bool:
    if not isinstance(boxes, list | tuple) or not boxes:
        return False
    first = arguments.array("boxes[0]", boxes[0])
    return first.ndim == 2 or first.size == 0


def _refuse_any(table: Reals, bad: NDArray[np.bool_], problem: str) -> None:
    if len(found := np.argwhere(bad)):
        index = found[0, 0]
        corners = ", ".join(f"{value:.10g}" for value in table[index, 1:])
        raise InputError(f"boxes[{index}] is ({corners}) on image {table[index, 0]:.10g}: {problem}")


def table(boxes: Any, batch: int) -> Reals:
    """Any accepted form of boxes as K × 5: image, x1, y1, x2, y2."""
    if _is_per_image(boxes):
        if len(boxes) != batch:
            raise InputError(f"boxes is a list for {len(boxes)} images; the batch has {batch}")
        each = [_rows(f"boxes[{index}]", part, [4], "N × 4 (x1, y1, x2, y2)") for index, part in enumerate(boxes)]
        check_count("boxes", sum(map(len, each)))
        rows = np.column_stack([np.repeat(np.arange(batch), list(map(len, each))), np.concatenate(each)])
    else:
        rows = _rows("boxes", boxes, [5, 4], "K × 5 (image, x1, y1, x2, y2), K × 4, or a list of N × 4, one per image")
        if rows.shape[1] == 4:
            if batch != 1 and len(rows):
                raise InputError(f"boxes is K × 4, but the batch has {batch} images; put each box's image index first")
            rows = np.column_stack([np.zeros(len(rows)), rows])
    _refuse_any(rows, ~np.isfinite(rows), "every value must be finite")
    image = rows[:, 0]
    rule = f"the batch index must be 0 to {batch - 1}" if batch else "the batch has no images"
    _refuse_any(rows, (image % 1 != 0) | (image < 0) | (image >= batch), rule)
    return rows


def _levels(words: Indices, jobs: Sequence[Job]) -> Indices:
    """The job that will take each box. Only the hardware acts on this; the host needs it for limits and memory."""
    area = (words[:, 1] - words[:, 0]).prod(1) >> (2 * formats.BOX_FRACTION - formats.AREA_FRACTION)
    return np.searchsorted([job.boxes.least_area for job in jobs[1:]], area, side="right")


def _check_bins(config: Config, rows: Reals, boxes: BoxList, job: Job) -> None:
    bins = np.array([job.x.outputs, job.y.outputs])
    if job.kind == Kind.ROI_POOL:
        longest = formats.MAX_LONG_WINDOW if config.long_windows else formats.MAX_WINDOW
        build = "" if config.long_windows else " in a build that lacks long_windows"
        whole = np.floor(boxes.cells + 0.5 + np.where(boxes.cells < 0, -1, 1) * 2.0**-formats.TIE_GUARD)
        too_long = whole[:, 1] - whole[:, 0] + 1 > longest * bins
        _refuse_any(rows, too_long, f"a bin may span at most {longest} cells{build}")
        return
    fixed = np.array([job.boxes.x_samples, job.boxes.y_samples])
    most = np.minimum(formats.MAX_SAMPLES, formats.MAX_BOX_SAMPLES // bins)
    rule = f"a bin may take at most {formats.MAX_SAMPLES} samples per axis, and a box {formats.MAX_BOX_SAMPLES}"
    if (fixed > most).any():
        raise InputError(f"sampling_ratio and output_size make {(fixed * bins).max()} samples along an axis; {rule}")
    too_long = boxes.sides > most * bins + 2.0 ** -(formats.SIDE_GUARD + 1)
    _refuse_any(rows, too_long & (fixed == 0), rule)


def encode(
    config: Config, rows: Reals, jobs: Sequence[Job], scales: tuple[float, float], exponents: tuple[int, int]
) -> BoxList:
    """The boxes of `jobs`, one job per level. `scales` (the largest of any level) and `exponents` are (y, x)."""
    corners = rows[:, 1:].reshape(-1, 2, 2)
    limit = f"a coordinate must be within ±{formats.MAX_COORDINATE}"
    _refuse_any(rows, np.abs(corners) > formats.MAX_COORDINATE, limit)
    scaled_limit = f"{limit} after scaling, too" + (" (by the largest of spatial_scales)" if len(jobs) > 1 else "")
    _refuse_any(rows, np.abs(corners) * scales[::-1] > formats.MAX_COORDINATE, scaled_limit)
    if jobs[0].boxes.aligned or jobs[0].boxes.levelled:
        _refuse_any(rows, corners[:, 1] < corners[:, 0], "it is inverted; x2 and y2 must be at least x1 and y1")
    words = np.floor(np.ldexp(corners, np.add(exponents[::-1], formats.BOX_FRACTION)) + 0.5).astype(np.int64)
    levels = _levels(words, jobs)
    factors = np.array([[job.boxes.x_scale, job.boxes.y_scale] for job in jobs])[levels, None]
    scaled = words * factors >> (formats.BOX_FRACTION + formats.SCALE_FRACTION - formats.CORNER_FRACTION)
    cells = scaled / 2**formats.CORNER_FRACTION
    boxes = BoxList(rows[:, 0].astype(np.int64), words, levels, cells, np.arange(len(rows)))
    _check_bins(config, rows, boxes, jobs[0])
    return boxes
