"""What a layer computes, free of its file format, as calls of a `Device`."""

import math
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from alignpool import Device, InputError

Array = NDArray[Any]


def _join(sizes: tuple[int, ...]) -> str:
    return "×".join(map(str, sizes))


@dataclass(frozen=True, kw_only=True)
class Window:
    """A sliding pool over one or two axes. `padding` is all befores and then all afters, or ONNX's `auto_pad`."""

    average: bool
    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]
    padding: tuple[int, ...] | str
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
            raise InputError(f"its stride is {_join(self.stride)}")

    def __str__(self) -> str:
        return f"{'avg' if self.average else 'max'} {_join(self.kernel)}, stride {_join(self.stride)}"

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

    def run(self, device: Device, x: Array, boxes: Array | None, **common: Any) -> Array:
        if x.ndim != len(self.kernel) + 2:
            raise InputError(f"its input has {x.ndim} axes, but its kernel has {len(self.kernel)}")
        first = 2 if self.layout == "NCHW" else 1
        pads = [self._pads(axis, x.shape[first + axis]) for axis in range(len(self.kernel))]
        row = (1,) * (4 - x.ndim)  # a 1-D pool works on a map of one row
        (top, bottom), (left, right) = [(0, 0)] * len(row) + pads
        arguments: Any = (
            x.reshape(x.shape[:first] + row + x.shape[first:]),
            row + self.kernel,
            row + self.stride,
            (top, left, bottom, right),
        )
        common |= {"dilation": row + self.dilation, "ceil_mode": self.ceil_mode, "layout": self.layout}
        if self.average:
            y = device.avg_pool(*arguments, count_include_pad=self.count_padding, rounding=self.rounding, **common)
        else:
            y = device.max_pool(*arguments, **common)
        return y.squeeze(first) if row else y


@dataclass(frozen=True, kw_only=True)
class Global:
    """The mean or maximum over neighbouring axes. `axes` may be a layout's name, for all of its spatial axes."""

    average: bool
    axes: tuple[int, ...] | str
    rounding: str
    keep_axes: bool = True

    def __str__(self) -> str:
        return f"global {'avg' if self.average else 'max'}"

    def run(self, device: Device, x: Array, boxes: Array | None, **common: Any) -> Array:
        if isinstance(self.axes, str):
            axes = list(range(2, x.ndim) if self.axes == "NCHW" else range(1, x.ndim - 1))
        else:
            axes = sorted(axis + x.ndim * (axis < 0) for axis in self.axes)
        if len(axes) not in (1, 2):
            raise InputError(f"it pools over {len(axes)} axes; the block pools over one or two")
        if not 0 < axes[0] <= axes[-1] < min(x.ndim, axes[0] + len(axes)):
            raise InputError(f"it reduces axes {axes} of {x.ndim}, which are not a map's")
        before, cells, after = x.shape[: axes[0]], x.shape[axes[0] : axes[-1] + 1], x.shape[axes[-1] + 1 :]
        if len(before) == 1 and after:
            maps, layout = x.reshape(len(x), *(1, *cells)[-2:], math.prod(after)), "NHWC"
        else:
            maps, layout = (
                x.reshape(len(x), math.prod(before[1:]), *((*cells, *after) if after else (1, *cells)[-2:])),
                "NCHW",
            )
        # One axis of a channels-first map may be reduced alone, and the other then keeps its size.
        size = (1, after[0]) if layout == "NCHW" and after else 1
        if self.average:
            y = device.adaptive_avg_pool(maps, size, rounding=self.rounding, layout=layout, **common)
        else:
            y = device.adaptive_max_pool(maps, size, layout=layout, **common)
        return y.reshape(before + (1,) * (len(axes) * self.keep_axes) + after)


@dataclass(frozen=True, kw_only=True)
class Regions:
    """RoiAlign if `average`, else RoiPool, on an NCHW map."""

    average: bool
    output_size: tuple[int, ...]
    spatial_scale: float
    sampling_ratio: int = 0
    aligned: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.spatial_scale < math.inf:
            raise InputError(f"its spatial scale is {self.spatial_scale}")

    def __str__(self) -> str:
        name = "RoiPool" if not self.average else "aligned RoiAlign" if self.aligned else "RoiAlign"
        return f"{name} {_join(self.output_size)}, scale {self.spatial_scale:g}"

    def run(self, device: Device, x: Array, boxes: Array | None, **common: Any) -> Array:
        arguments: Any = (x, boxes, self.output_size, self.spatial_scale)
        if self.average:
            common |= {"sampling_ratio": self.sampling_ratio, "aligned": self.aligned}
            return device.roi_align(*arguments, layout="NCHW", **common)
        return device.roi_pool(*arguments, layout="NCHW", **common)


Operation = Window | Global | Regions


def is_spatial(axes: tuple[int, ...], rank: int | None, layout: str) -> bool:
    """Whether a reduction over these axes is a pool, in a format whose maps usually have this layout."""
    rank = rank or len(axes) + 2 * (len(axes) > 1)
    found = {axis + rank * (axis < 0) for axis in axes}
    first, last = set(range(2, rank)), set(range(1, rank - 1))
    return bool(found) and (found in (first, last) or (rank == 4 and found < (first if layout == "NCHW" else last)))
