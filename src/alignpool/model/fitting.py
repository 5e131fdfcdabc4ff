"""The resize of an NCHW map that takes its samples at given places, where a file holds those and not the scale."""

from collections.abc import Sequence

import numpy as np

from alignpool import InputError
from alignpool.model.operations import Array, Sizes
from alignpool.model.resizes import PRECISION, Resize

NO_PATTERN = "it gathers a map's cells in a pattern that is neither an adaptive pool nor a resize"
FLOAT_ERROR = 2**-12  # cells, in a float32 position
SHARE_ERROR = 2**-7  # cells, in a position whose fraction a quantiser has rounded


def _nearest_scale(size: int, picks: Array) -> float:
    """Output i takes the cell floor((i + ½) / scale), and there are floor(size × scale) outputs."""
    outputs, centres = len(picks), np.arange(len(picks)) + 0.5
    if np.array_equal(picks, centres * size // outputs):
        return outputs / size
    # Each pick bounds the step on both sides, and the middle leaves the most room for the block's rounding.
    least = max(np.max(picks / centres), size / (outputs + 1))
    most = min(np.min((picks + 1) / centres), size / outputs)
    if least > most * (1 + PRECISION):
        raise InputError(NO_PATTERN)
    return float(2 / (least + most))


def nearest(cells: Sizes, picks: Sequence[Array]) -> Resize:
    """`picks` has, for each axis, the cell of each output."""
    return Resize(
        mode="nearest",
        coordinates="half_pixel",
        axes=tuple(range(2, 2 + len(cells))),
        sizes=tuple(map(len, picks)),
        scales=tuple(map(_nearest_scale, cells, picks)),
    )


def linear(size: int, positions: Array) -> Resize:
    """A 1-D resize. One by size is preferred, unless a scale of its own fits clearly better."""
    outputs, centres = len(positions), np.arange(len(positions)) + 0.5
    unclamped = centres * ((positions > 0) & (positions < size - 1))
    fitted = unclamped @ (positions + 0.5) / (unclamped @ centres) if unclamped.any() else size / outputs
    step = float(np.clip(fitted, size / (outputs + 1) * (1 + PRECISION), size / outputs))

    def error(places: Array) -> float:
        return float(np.abs(places.clip(0, size - 1) - positions).max())

    worst, coordinates, scale = min(
        (error(centres * size / outputs - 0.5), "half_pixel", outputs / size),
        (error(np.linspace(0, size - 1, outputs)), "align_corners", outputs / size),
        (error(centres * step - 0.5) + FLOAT_ERROR, "half_pixel", 1 / step),
    )
    if not worst <= SHARE_ERROR:
        raise InputError(NO_PATTERN)
    return Resize(mode="bilinear", coordinates=coordinates, axes=(2,), sizes=(outputs,), scales=(scale,))
