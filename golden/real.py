"""What each operator means, in float64 on real values (NHWC). Written to be read, and shares nothing with the model."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]
Pair = tuple[int, int]  # (y, x)
Scales = tuple[float, float]

HALF = Fraction(1, 2)
NEAREST_CELL: dict[str, Callable[[Fraction], int]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "half_up": lambda at: math.floor(at + HALF),
    "half_down": lambda at: math.ceil(at - HALF),
}


def _sample_axis(x: Reals, low: float, high: float, bins: int, ratio: int, aligned: bool) -> Reals:
    """Linear interpolation along the first axis, as bins × samples × the other axes."""
    side = high - low if aligned else max(high - low, 1)
    count = bins * (ratio if ratio > 0 else math.ceil(side / bins))
    if count <= 0:
        return np.zeros((bins, 1, *x.shape[1:]))
    at = low - 0.5 * aligned + side * (np.arange(count) + 0.5) / count
    inside = at.clip(0, len(x) - 1)
    before, after = x[np.floor(inside).astype(int)].T, x[np.ceil(inside).astype(int)].T
    samples = (before + (after - before) * (inside % 1)) * ((at >= -1) & (at <= len(x)))
    return samples.T.reshape(bins, -1, *x.shape[1:])


def roi_align(
    x: Reals, boxes: Reals, size: Pair, scale: Scales, ratio: Pair, aligned: bool, mode: str = "avg"
) -> Reals:
    """Boxes are K × 5. A sample more than a cell off the map is zero, and still counts."""
    result = np.empty((len(boxes), *size, x.shape[3]))
    for out, (image, x1, y1, x2, y2) in zip(result, boxes, strict=True):
        rows = _sample_axis(x[int(image)], y1 * scale[0], y2 * scale[0], size[0], ratio[0], aligned)
        samples = _sample_axis(np.moveaxis(rows, 2, 0), x1 * scale[1], x2 * scale[1], size[1], ratio[1], aligned)
        out[...] = (samples.mean((1, 3)) if mode == "avg" else samples.max((1, 3))).swapaxes(0, 1)
    return result


def box_levels(boxes: Reals, scales: Sequence[float], size: float = 224, level: float = 4) -> NDArray[np.intp]:
    """For each box, the index of the coarsest map whose least area it has. `scales` are finest first."""
    areas = (boxes[:, 3:] - boxes[:, 1:3]).prod(1)
    return np.searchsorted([(size * 2 ** (-math.log2(scale) - level)) ** 2 for scale in scales[1:]], areas, "right")


def bin_cells(start: int, side: int, bins: int) -> list[range]:
    """The bins of RoiPool and the adaptive pools along one axis."""
    return [range(start + i * side // bins, start - (-(i + 1) * side // bins)) for i in range(bins)]


def window_cells(size: int, kernel: int, stride: int, padding: Pair, dilation: int, ceil_mode: bool) -> list[range]:
    """The windows along one axis, with their cells in the padding (before, after) and none beyond it."""
    span, end = (kernel - 1) * dilation + 1, size + padding[1]
    starts = range(-padding[0], min(end - span + stride, size) if ceil_mode else end - span + 1, stride)
    return [range(start, min(start + span, end), dilation) for start in starts]


def pool(x: Reals, rows: list[range], columns: list[range], mode: str, count_padding: bool = False) -> Reals:
    """The "max" or "avg" of each window's cells on the map, or zero if it has none."""
    result = np.zeros((len(x), len(rows), len(columns), x.shape[3]))
    on_rows, on_columns = (
        [[cell for cell in window if 0 <= cell < size] for window in windows]
        for windows, size in zip((rows, columns), x.shape[1:3], strict=True)
    )
    for i, down in enumerate(on_rows):
        band = x[:, down]
        for j, across in enumerate(on_columns):
            if down and across:
                count = len(rows[i]) * len(columns[j]) if count_padding else len(down) * len(across)
                cells = band[:, :, across]
                result[:, i, j] = cells.sum((1, 2)) / count if mode == "avg" else cells.max((1, 2))
    return result


def roi_pool(x: Reals, boxes: Reals, size: Pair, scale: Scales) -> Reals:
    result = np.empty((len(boxes), *size, x.shape[3]))
    for out, (image, *corners) in zip(result, boxes, strict=True):
        x1, y1, x2, y2 = round_half_away(np.multiply(corners, scale[::-1] * 2)).astype(int).tolist()
        rows, columns = bin_cells(y1, max(y2 - y1 + 1, 1), size[0]), bin_cells(x1, max(x2 - x1 + 1, 1), size[1])
        out[...] = pool(x[int(image), None], rows, columns, "max")[0]
    return result


def resize_positions(size: int, outputs: int, coordinates: str, scale: Fraction | None = None) -> list[Fraction]:
    """Where each output lies along one axis of the input, exactly. Without a `scale`, it is outputs / size."""
    if coordinates == "align_corners":
        return [Fraction(i * (size - 1), max(outputs - 1, 1)) for i in range(outputs)]
    shift = HALF if coordinates == "half_pixel" else 0
    return [(i + shift) / (scale or Fraction(outputs, size)) - shift for i in range(outputs)]


def resize(x: Reals, rows: list[Fraction], columns: list[Fraction], nearest_rounding: str | None = None) -> Reals:
    """The map at those positions, clamped to it: interpolated, or with `nearest_rounding` from one cell."""
    for axis, positions in ((1, rows), (2, columns)):
        at = [NEAREST_CELL[nearest_rounding](each) for each in positions] if nearest_rounding else positions
        inside, cells = np.array(at, float).clip(0, x.shape[axis] - 1), np.moveaxis(x, axis, -1)
        before, after = cells[..., np.floor(inside).astype(int)], cells[..., np.ceil(inside).astype(int)]
        x = np.moveaxis(before + (after - before) * (inside % 1), -1, axis)
    return x


def round_half_away(values: Reals) -> Reals:
    return np.trunc(values + np.copysign(0.5, values))


def round_codes(steps: Reals, zero_point: int, rounding: str) -> Reals:
    """The exact roundings, of a result in steps from the zero point."""
    if rounding == "half_even":
        return np.rint(steps) + zero_point
    return (np.floor if rounding == "floor" else round_half_away)(steps + zero_point)
