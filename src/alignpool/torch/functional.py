"""Stand-ins for the functions of `torch.nn.functional` and `torchvision.ops`, with their signatures and defaults."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import torch
import torchvision
from torch import Tensor
from torch.nn import functional

from alignpool import Device, InputError
from alignpool.torch.accelerator import current

Size = int | Sequence[int]
OutputSize = int | Sequence[int | None] | None
Boxes: TypeAlias = Tensor | Sequence[Tensor]

ROUNDING = "half_even"


def box_arrays(boxes: Boxes, images: int) -> Any:
    if isinstance(boxes, Tensor):
        return boxes.detach().to("cpu", torch.float64).numpy()
    # torchvision lets a list of boxes end before the batch does.
    return [box_arrays(part, images) for part in boxes] + [[]] * (images - len(boxes))


def _pair(size: Any, axes: int, row: int | None) -> tuple[Any, ...]:
    """A size as (y, x). A 1-D pool works on a map of one row, whose value is `row`."""
    sizes = tuple(np.ravel(size).tolist())
    return (row,) * (2 - axes) + (sizes * axes if len(sizes) == 1 else sizes)


def _pool(name: str, input: Tensor, arguments: tuple[Any, ...], call: Callable[..., Any], lacks: str | None) -> Tensor:
    """Run `call` on the input as N × C × H × W. It stands in for the function `name` with these arguments."""
    axes = int(name[-2])

    def on_maps(device: Device, x: Any, **common: Any) -> Any:
        if lacks:
            raise InputError(f"the block has no {lacks}")
        if x.ndim - axes not in (1, 2):
            raise InputError(f"input has {x.ndim} axes; it must have {axes + 1} or {axes + 2}")
        batch = (1, *x.shape[:-axes])[-2:]
        y = call(device, x.reshape(*batch, *(1, *x.shape[-axes:])[-2:]), **common)
        return y.reshape(*x.shape[:-axes], *y.shape[-axes:])

    original = partial(getattr(functional, name), input, *arguments)
    return current().run(name, [input], original, on_maps, own_output_scale="avg" in name)


def _stride(kernel_size: Size, stride: Size | None) -> Size:
    return kernel_size if stride is None or not np.size(stride) else stride


def _window(axes: int, kernel_size: Size, stride: Size | None, padding: Size, ceil_mode: bool) -> dict[str, Any]:
    return {
        "kernel": _pair(kernel_size, axes, 1),
        "stride": _pair(_stride(kernel_size, stride), axes, 1),
        "padding": _pair(padding, axes, 0),
        "ceil_mode": ceil_mode,
    }


def _max_pool(axes: int, input: Tensor, *arguments: Any) -> Tensor:
    kernel_size, stride, padding, dilation, ceil_mode, return_indices = arguments
    window = _window(axes, kernel_size, stride, padding, ceil_mode)
    call = partial(Device.max_pool, **window, dilation=_pair(dilation, axes, 1))
    return _pool(f"max_pool{axes}d", input, arguments, call, "return_indices" if return_indices else None)


def _avg_pool(axes: int, input: Tensor, *arguments: Any) -> Tensor:
    kernel_size, stride, padding, ceil_mode, count_include_pad, *divisor = arguments
    window = _window(axes, kernel_size, stride, padding, ceil_mode)
    call = partial(Device.avg_pool, **window, count_include_pad=count_include_pad, rounding=ROUNDING)
    arguments = (kernel_size, _stride(kernel_size, stride), *arguments[2:])
    return _pool(f"avg_pool{axes}d", input, arguments, call, "divisor_override" if any(divisor) else None)


def _adaptive_pool(kind: str, axes: int, input: Tensor, output_size: OutputSize, *return_indices: bool) -> Tensor:
    def call(device: Device, x: Any, **common: Any) -> Any:
        size = [kept if n is None else n for n, kept in zip(_pair(output_size, axes, 1), x.shape[2:], strict=True)]
        if kind == "max":
            return device.adaptive_max_pool(x, size, **common)
        return device.adaptive_avg_pool(x, size, rounding=ROUNDING, **common)

    lacks = "return_indices" if any(return_indices) else None
    return _pool(f"adaptive_{kind}_pool{axes}d", input, (output_size, *return_indices), call, lacks)


def max_pool1d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Size = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Tensor:
    return _max_pool(1, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def max_pool2d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Size = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Tensor:
    return _max_pool(2, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def avg_pool1d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Size = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    return _avg_pool(1, input, kernel_size, stride, padding, ceil_mode, count_include_pad)


def avg_pool2d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Size = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    return _avg_pool(2, input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)


def adaptive_max_pool1d(input: Tensor, output_size: OutputSize, return_indices: bool = False) -> Tensor:
    return _adaptive_pool("max", 1, input, output_size, return_indices)


def adaptive_max_pool2d(input: Tensor, output_size: OutputSize, return_indices: bool = False) -> Tensor:
    return _adaptive_pool("max", 2, input, output_size, return_indices)


def adaptive_avg_pool1d(input: Tensor, output_size: OutputSize) -> Tensor:
    return _adaptive_pool("avg", 1, input, output_size)


def adaptive_avg_pool2d(input: Tensor, output_size: OutputSize) -> Tensor:
    return _adaptive_pool("avg", 2, input, output_size)


def roi_align(
    input: Tensor,
    boxes: Boxes,
    output_size: Size,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    def call(device: Device, x: Any, **common: Any) -> Any:
        rois = box_arrays(boxes, len(x))
        return device.roi_align(x, rois, output_size, spatial_scale, sampling_ratio, aligned=aligned, **common)

    original = partial(torchvision.ops.roi_align, input, boxes, output_size, spatial_scale, sampling_ratio, aligned)
    return current().run("roi_align", [input], original, call)


def roi_pool(input: Tensor, boxes: Boxes, output_size: Size, spatial_scale: float = 1.0) -> Tensor:
    def call(device: Device, x: Any, **common: Any) -> Any:
        return device.roi_pool(x, box_arrays(boxes, len(x)), output_size, spatial_scale, **common)

    original = partial(torchvision.ops.roi_pool, input, boxes, output_size, spatial_scale)
    return current().run("roi_pool", [input], original, call)
