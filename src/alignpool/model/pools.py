"""A pool as the formats give it, and the `Call` that computes it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from alignpool import InputError
from alignpool.host import geometry
from alignpool.model.operations import Call, Sizes, joined

LEAST_FLOAT = float(np.finfo(np.float16).min)  # a pad of this or less stands for -inf


def _kind(average: bool) -> str:
    return "avg" if average else "max"


def _spatial_axes(layout: str, rank: int) -> range:
    return range(2, rank) if layout == "NCHW" else range(1, rank - 1)


def pooled_layout(axes: Sizes, rank: int, usual: str) -> str | None:
    """The layout in which a reduction over these axes is a pool, if there is one. `usual` is that of most maps."""
    found = {axis + rank * (axis < 0) for axis in axes}
    for layout in ("NCHW", "NHWC"):
        spatial = set(_spatial_axes(layout, rank))
        if found and (found == spatial or (found < spatial and (rank, layout) == (4, usual))):
            return layout
    return None


def _cells(shape: Sizes, layout: str) -> Sizes:
    return tuple(shape[axis] for axis in _spatial_axes(layout, len(shape)))


def _resized(shape: Sizes, layout: str, cells: Sequence[int]) -> Sizes:
    """A map's shape with other rows and columns. A 1-D layer works on a map of one row."""
    return (*shape[:2], *cells) if layout == "NCHW" else (shape[0], *cells, shape[-1])


@dataclass(frozen=True, kw_only=True)
class Window:
    """A sliding pool over one or two axes. `padding` is all befores and then all afters, or ONNX's `auto_pad`."""

    average: bool
    kernel: Sizes
    stride: Sizes
    dilation: Sizes
    padding: Sizes | str
    layout: str
    rounding: str
    ceil_mode: bool = False
    count_padding: bool = False
    count_overhang: bool = False
    """Cells that `ceil_mode` hangs past the padding count too, as in onnxruntime's QLinearAveragePool."""

    def __post_init__(self) -> None:
        if len(self.kernel) not in (1, 2):
            raise InputError(f"it pools over {len(self.kernel)} axes; the block pools over one or two")
        sides = 2 * len(self.kernel) if isinstance(self.padding, str) else len(self.padding)
        if not 2 * len(self.kernel) == 2 * len(self.stride) == 2 * len(self.dilation) == sides:
            raise InputError("its kernel, strides, dilations and pads disagree on the number of axes")
        if isinstance(self.padding, str) and self.padding not in ("VALID", "SAME_UPPER", "SAME_LOWER"):
            raise InputError(f"its padding is {self.padding}")
        if min(self.stride) < 1:
            raise InputError(f"its stride is {joined(self.stride)}")

    def __str__(self) -> str:
        return f"{_kind(self.average)} {joined(self.kernel)}, stride {joined(self.stride)}"

    def _pads(self, axis: int, size: int) -> tuple[int, int]:
        span, stride = (self.kernel[axis] - 1) * self.dilation[axis] + 1, self.stride[axis]
        if isinstance(self.padding, str):
            total = 0 if self.padding == "VALID" else max((size - 1) // stride * stride + span - size, 0)
            before = total - total // 2 if self.padding == "SAME_LOWER" else total // 2
            after = total - before
        else:
            before, after = self.padding[axis :: len(self.kernel)]
        if self.count_overhang:
            after += (span - before - size - after) % stride
        return before, after

    def after_pad(self, pads: Sequence[Sequence[int]], value: float, least: float) -> "Window | None":
        """This pool with a pad of (before, after) on each axis as its own padding, or None if that is not the same.

        The pad holds the real `value`, and no cell of the map is below `least`.
        """
        if not (value == 0 if self.average else value <= max(least, LEAST_FLOAT)):
            return None
        spatial = [pads[axis] for axis in _spatial_axes(self.layout, len(pads))]
        own = (0, 0) * len(self.kernel) if self.padding == "VALID" else self.padding
        if isinstance(own, str) or len(pads) != len(self.kernel) + 2 or max(self.dilation) > 1:
            return None
        if np.min(pads) < 0 or np.sum(pads) != np.sum(spatial) or (self.average and any(own) > self.count_padding):
            return None
        sides = np.reshape(own, (2, -1)) + np.transpose(spatial)
        overhang = np.outer([0, self.ceil_mode], np.subtract(self.stride, 1))
        if (sides + overhang >= self.kernel).any():  # a window could lie wholly in the pad
            return None
        return replace(self, padding=tuple(sides.ravel().tolist()), count_padding=self.average)

    def call(self, shape: Sizes) -> Call:
        if len(shape) != len(self.kernel) + 2:
            raise InputError(f"its input has {len(shape)} axes, but its kernel has {len(self.kernel)}")
        cells, row = _cells(shape, self.layout), (1,) * (4 - len(shape))
        (top, bottom), (left, right) = [(0, 0)] * len(row) + [self._pads(*each) for each in enumerate(cells)]
        kernel, stride, dilation = row + self.kernel, row + self.stride, row + self.dilation
        padding = top, left, bottom, right
        windows = geometry.sliding(row + cells, kernel, stride, padding, dilation, self.ceil_mode, self.count_padding)
        call = Call(
            f"{_kind(self.average)}_pool",
            {"kernel": kernel, "stride": stride, "padding": padding, "dilation": dilation},
            [_resized(shape, self.layout, row + cells)],
            _resized(shape, self.layout, [axis.outputs for axis in windows[len(row) :]]),
        ).updated(ceil_mode=self.ceil_mode, layout=self.layout)
        return call.updated(count_include_pad=self.count_padding, rounding=self.rounding) if self.average else call


@dataclass(frozen=True, kw_only=True)
class Adaptive:
    """A pool with so many bins along each of a map's one or two axes."""

    average: bool
    output_size: Sizes
    rounding: str
    layout: str = "NCHW"

    def __str__(self) -> str:
        return f"adaptive {_kind(self.average)} {joined(self.output_size)}"

    def call(self, shape: Sizes) -> Call:
        cells, row = _cells(shape, self.layout), (1,) * (4 - len(shape))
        return Call(
            f"adaptive_{_kind(self.average)}_pool",
            {"output_size": row + self.output_size, "layout": self.layout},
            [_resized(shape, self.layout, row + cells)],
            _resized(shape, self.layout, self.output_size),
        ).updated(rounding=self.rounding if self.average else None)


@dataclass(frozen=True, kw_only=True)
class Global:
    """The mean or maximum over some `axes` of a map, or else over all but its batch and its channels.

    The map has the format's usual `layout`, unless the axes say otherwise.
    """

    average: bool
    layout: str
    rounding: str
    axes: Sizes | None = None
    keep_axes: bool = True

    def __str__(self) -> str:
        return f"global {_kind(self.average)}"

    def call(self, shape: Sizes) -> Call:
        rank = len(shape)
        if rank not in (3, 4):
            raise InputError(f"it pools over {max(rank - 2, 0)} axes; the block pools over one or two")
        layout = self.layout if self.axes is None else pooled_layout(self.axes, rank, self.layout)
        if not layout:
            raise InputError(f"it reduces axes {self.axes} of {rank}, which are not a map's rows or columns")
        spatial = _spatial_axes(layout, rank)
        axes = {axis % rank for axis in self.axes or spatial}
        bins = tuple(1 if axis in axes else shape[axis] for axis in spatial)
        call = Adaptive(average=self.average, output_size=bins, rounding=self.rounding, layout=layout).call(shape)
        rest = tuple(size for axis, size in enumerate(shape) if axis not in axes)
        return call if self.keep_axes else replace(call, output_shape=rest)
