"""What a call means in float64. It decides who is wrong where the block and a runtime disagree."""

import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from alignpool.golden import real
from alignpool.golden.real import Reals
from alignpool.model.operations import Call

HAIR = Fraction(1, 1 << 11)  # of a cell: a few times float32's error in a position on the largest map


def _pair(call: Call, name: str) -> tuple[int, int]:
    first, second = np.broadcast_to(np.array(call.arguments[name]), 2).tolist()
    return first, second


def _cells(call: Call, sizes: Sequence[int]) -> list[list[range]]:
    if call.op.startswith("adaptive"):
        return list(map(real.bin_cells, (0, 0), sizes, _pair(call, "output_size")))
    padding = np.reshape(np.array(call.arguments["padding"]), (2, 2)).T.tolist()
    kernel, stride, dilation, ceil_mode = (_pair(call, name) for name in ("kernel", "stride", "dilation", "ceil_mode"))
    return list(map(real.window_cells, sizes, kernel, stride, padding, dilation, map(bool, ceil_mode)))


def _positions(call: Call, axis: int, size: int) -> list[Fraction]:
    coordinates = str(call.arguments["coordinates"])
    if "output_size" in call.arguments:
        return real.resize_positions(size, _pair(call, "output_size")[axis], coordinates)
    scale = _pair(call, "scale_factor")[axis]
    return real.resize_positions(size, math.floor(size * scale), coordinates, Fraction(scale).limit_denominator())


def _roi_align(call: Call, maps: Sequence[Reals], boxes: Reals) -> Reals:
    given, size, scales = call.arguments, _pair(call, "output_size"), call.spatial_scales
    canonical = [given[name] for name in ("canonical_size", "canonical_level") if name in given]
    levels = real.box_levels(boxes, scales, *np.array(canonical))
    sampling = _pair(call, "sampling_ratio"), bool(given["aligned"]), str(given.get("mode", "avg"))
    y = np.empty((len(boxes), *size, maps[0].shape[3]))
    for level, (x, scale) in enumerate(zip(maps, scales, strict=True)):
        y[levels == level] = real.roi_align(x, boxes[levels == level], size, (scale, scale), *sampling)
    return y


def _on_nhwc(call: Call, maps: Sequence[Reals], boxes: Reals, shifts: Sequence[Fraction]) -> Reals:
    x, given = maps[0], call.arguments
    if call.op == "resize":
        rounding = str(given["nearest_rounding"]) if "nearest_rounding" in given else None
        down, across = ([at + shifts[axis] for at in _positions(call, axis, x.shape[1 + axis])] for axis in (0, 1))
        return real.resize(x, down, across, rounding)
    if call.op == "roi_pool":
        return real.roi_pool(x, boxes, _pair(call, "output_size"), _pair(call, "spatial_scale"))
    if call.takes_boxes:
        return _roi_align(call, maps, boxes)
    rows, columns = _cells(call, x.shape[1:3])
    return real.pool(x, rows, columns, "avg" if "avg" in call.op else "max", bool(given.get("count_include_pad")))


def meaning(call: Call, maps: Sequence[Reals], boxes: Reals, shifts: Sequence[Fraction] = (Fraction(),) * 2) -> Reals:
    """The call's real result on real maps, before any activation. Both are in the call's layout.

    `shifts` move a resize's positions down and across.
    """
    order = (0, 2, 3, 1) if call.arguments["layout"] == "NCHW" else (0, 1, 2, 3)
    shaped = [x.reshape(shape).transpose(order) for x, shape in zip(maps, call.input_shapes, strict=True)]
    return _on_nhwc(call, shaped, boxes, shifts).transpose(np.argsort(order))


def near_meanings(call: Call, maps: Sequence[Reals], boxes: Reals) -> Iterator[Reals]:
    """The results with each tie broken either way: the positions, or each side of the boxes, move by a hair."""
    if call.takes_boxes:
        for sides in itertools.product([-HAIR, HAIR], repeat=4):
            yield meaning(call, maps, boxes + np.array([0, *sides], float) / max(call.spatial_scales))
    else:
        yield from (meaning(call, maps, boxes, shifts) for shifts in itertools.product([-HAIR, HAIR], repeat=2))
