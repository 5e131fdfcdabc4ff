"""What a layer computes, free of its file format, and the `Call` of a `Device` that computes it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alignpool import Device, InputError
from alignpool.host.operators import Operators, Result

Array = NDArray[Any]  # of codes, reals or indices
Sizes = tuple[int, ...]
Argument = str | float | Sequence[float] | None


def joined(sizes: Sequence[float]) -> str:
    return "×".join(f"{size:g}" if isinstance(size, float) else str(size) for size in sizes)


def _kind(average: bool) -> str:
    return "avg" if average else "max"


@dataclass(frozen=True)
class Call:
    """The method `op` of a `Device`. Its maps have four axes, so a layer's own are reshaped to `input_shapes`."""

    op: str
    arguments: Mapping[str, Argument]
    input_shapes: Sequence[Sizes]
    output_shape: Sizes | None = None
    """The result's shape in the model, where that is not the device's."""

    @property
    def takes_boxes(self) -> bool:
        return "roi" in self.op

    def updated(self, **arguments: Argument) -> "Call":
        given = {name: value for name, value in arguments.items() if value is not None}
        return replace(self, arguments={**self.arguments, **given})

    def on(self, operators: Operators[Result], maps: Sequence[Array], boxes: Array | None = None) -> Result:
        shaped = [x.reshape(shape) for x, shape in zip(maps, self.input_shapes, strict=True)]
        operands = [shaped if self.op == "multiscale_roi_align" else shaped[0], *[boxes] * self.takes_boxes]
        result: Result = getattr(operators, self.op)(*operands, **self.arguments)
        return result

    def run(self, device: Device, maps: Sequence[Array], boxes: Array | None = None) -> Array:
        y = self.on(device, maps, boxes)
        return y.reshape(self.output_shape or y.shape)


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

    def after_pad(self, pads: Sequence[Sequence[int]]) -> "Window | None":
        """This pool with a pad of (before, after) on each axis as its own padding, or None if that is not the same.

        The caller vouches that the pad holds real zero for an average, and nothing that could win for a maximum.
        """
        first = 2 if self.layout == "NCHW" else 1
        spatial = pads[first : first + len(self.kernel)]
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
        first = 2 if self.layout == "NCHW" else 1
        pads = [self._pads(axis, shape[first + axis]) for axis in range(len(self.kernel))]
        row = (1,) * (4 - len(shape))  # a 1-D pool works on a map of one row
        (top, bottom), (left, right) = [(0, 0)] * len(row) + pads
        arguments: dict[str, Argument] = {
            "kernel": row + self.kernel,
            "stride": row + self.stride,
            "padding": (top, left, bottom, right),
            "dilation": row + self.dilation,
            "ceil_mode": self.ceil_mode,
            "layout": self.layout,
        }
        if self.average:
            arguments |= {"count_include_pad": self.count_padding, "rounding": self.rounding}
        result = (*shape[:first], -1, *shape[first + 1 :]) if row else None
        return Call(f"{_kind(self.average)}_pool", arguments, [shape[:first] + row + shape[first:]], result)


@dataclass(frozen=True, kw_only=True)
class Adaptive:
    """A pool with so many bins down and across a map."""

    average: bool
    output_size: Sizes
    rounding: str
    layout: str = "NCHW"

    def __str__(self) -> str:
        return f"adaptive {_kind(self.average)} {joined(self.output_size)}"

    def call(self, shape: Sizes) -> Call:
        call = Call(
            f"adaptive_{_kind(self.average)}_pool", {"output_size": self.output_size, "layout": self.layout}, [shape]
        )
        return call.updated(rounding=self.rounding) if self.average else call


@dataclass(frozen=True, kw_only=True)
class Global:
    """The mean or maximum over neighbouring axes. `axes` may be a layout's name, for all of its spatial axes."""

    average: bool
    axes: Sizes | str
    rounding: str
    keep_axes: bool = True

    def __str__(self) -> str:
        return f"global {_kind(self.average)}"

    def call(self, shape: Sizes) -> Call:
        rank = len(shape)
        if isinstance(self.axes, str):
            axes = list(range(2, rank) if self.axes == "NCHW" else range(1, rank - 1))
        else:
            axes = sorted(axis + rank * (axis < 0) for axis in self.axes)
        if len(axes) not in (1, 2):
            raise InputError(f"it pools over {len(axes)} axes; the block pools over one or two")
        if not 0 < axes[0] <= axes[-1] < min(rank, axes[0] + len(axes)):
            raise InputError(f"it reduces axes {axes} of {rank}, which are not a map's")
        before, cells, after = shape[: axes[0]], shape[axes[0] : axes[-1] + 1], shape[axes[-1] + 1 :]
        if len(before) == 1 and after:
            maps, layout = (shape[0], *(1, *cells)[-2:], math.prod(after)), "NHWC"
        else:
            maps, layout = (shape[0], math.prod(before[1:]), *(1, *cells, *after)[-2:]), "NCHW"
        # One axis of a channels-first map may be reduced alone, and the other then keeps its size.
        size = (1, after[0] if layout == "NCHW" and after else 1)
        pool = Adaptive(average=self.average, output_size=size, rounding=self.rounding, layout=layout)
        return replace(pool.call(maps), output_shape=before + (1,) * (len(axes) * self.keep_axes) + after)


@dataclass(frozen=True, kw_only=True)
class Regions:
    """RoiAlign or RoiPool on an NCHW map. With `canonical`, FPN's size and level, each scale has a map of its own."""

    output_size: Sizes
    spatial_scales: tuple[float, ...]
    roi_pool: bool = False
    mode: str = "avg"
    sampling_ratio: int = 0
    aligned: bool = False
    canonical: tuple[float, int] | None = None

    def __post_init__(self) -> None:
        if not all(0 < scale < math.inf for scale in self.spatial_scales):
            raise InputError(f"its spatial scale is {joined(self.spatial_scales)}")

    def __str__(self) -> str:
        name = "RoiPool" if self.roi_pool else f"{'aligned ' * self.aligned}{'max ' * (self.mode == 'max')}RoiAlign"
        scales = len(self.spatial_scales)
        where = f"{scales} level{'s' * (scales > 1)}" if self.canonical else f"scale {self.spatial_scales[0]:g}"
        return f"{name} {joined(self.output_size)}, {where}"

    def call(self, *shapes: Sizes) -> Call:
        call = Call("roi_pool", {"output_size": self.output_size, "layout": "NCHW"}, shapes)
        if self.roi_pool:
            return call.updated(spatial_scale=self.spatial_scales[0])
        call = call.updated(sampling_ratio=self.sampling_ratio, aligned=self.aligned)
        if not self.canonical:
            return replace(call, op="roi_align").updated(spatial_scale=self.spatial_scales[0], mode=self.mode)
        size, level = self.canonical
        call = call.updated(spatial_scales=self.spatial_scales, canonical_size=size, canonical_level=level)
        return replace(call, op="multiscale_roi_align")


def is_spatial(axes: Sizes, rank: int | None, layout: str) -> bool:
    """Whether a reduction over these axes is a pool, in a format whose maps usually have this layout."""
    rank = rank or len(axes) + 2 * (len(axes) > 1)
    found = {axis + rank * (axis < 0) for axis in axes}
    first, last = set(range(2, rank)), set(range(1, rank - 1))
    return bool(found) and (found in (first, last) or (rank == 4 and found < (first if layout == "NCHW" else last)))
