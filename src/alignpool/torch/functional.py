"""Stand-ins for the functions of `torch.nn.functional` and `torchvision.ops`, with their signatures and defaults."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torchvision
from torch import Tensor
from torch.nn import functional

from alignpool import InputError
from alignpool.model.operations import Call, Sizes
from alignpool.model.pools import Adaptive, Window
from alignpool.model.regions import Regions
from alignpool.torch.accelerator import Boxes, current

Size = int | Sequence[int]
OutputSize = int | Sequence[int | None] | None

ROUNDING = "half_even"


def for_each_axis(name: str, value: object, axes: int) -> Sizes:
    """PyTorch takes one number for all axes, and numpy's or its own numbers as well as Python's."""
    values = tuple(np.ravel(np.array(value)).tolist())
    if len(values) not in (1, axes):
        raise InputError(f"{name} is {value}; it must be one number, or one for each of {axes} axes")
    return values * (axes // len(values))


def _pool(
    name: str,
    axes: int,
    input: Tensor,
    arguments: Sequence[object],
    read: Callable[[], Window | Adaptive],
    **lacking: object,
) -> Tensor:
    """The stand-in for PyTorch's function with these arguments. `lacking` are the options that must be off."""

    def plan() -> Call:
        if given := [option for option, value in lacking.items() if value]:
            raise InputError(f"the block has no {given[0]}")
        if input.ndim - axes not in (1, 2):
            raise InputError(f"input has {input.ndim} axes; it must have {axes + 1} or {axes + 2}")
        call = read().call((1, *input.shape)[-axes - 2 :])
        return replace(call, output_shape=(call.output_shape or ())[-input.ndim :])

    function = f"{name}{axes}d"
    return current().run(function, [input], partial(getattr(functional, function), input, *arguments), plan)


def _stride(kernel_size: Size, stride: Size | None) -> Size:
    return kernel_size if stride is None or not np.size(stride) else stride


def _window(axes: int, kernel_size: Size, stride: Size, padding: Size, dilation: Size, ceil_mode: bool) -> Window:
    return Window(
        average=False,
        kernel=for_each_axis("kernel_size", kernel_size, axes),
        stride=for_each_axis("stride", stride, axes),
        dilation=for_each_axis("dilation", dilation, axes),
        padding=for_each_axis("padding", padding, axes) * 2,
        layout="NCHW",
        rounding=ROUNDING,
        ceil_mode=ceil_mode,
    )


def _max_pool(
    axes: int,
    input: Tensor,
    kernel_size: Size,
    stride: Size | None,
    padding: Size,
    dilation: Size,
    ceil_mode: bool,
    return_indices: bool,
) -> Tensor:
    window = kernel_size, _stride(kernel_size, stride), padding, dilation, ceil_mode
    read = partial(_window, axes, *window)
    return _pool("max_pool", axes, input, (*window, return_indices), read, return_indices=return_indices)


def _avg_pool(
    axes: int,
    input: Tensor,
    kernel_size: Size,
    stride: Size | None,
    padding: Size,
    ceil_mode: bool,
    count_include_pad: bool,
    *divisor: int | None,
) -> Tensor:
    sizes = kernel_size, _stride(kernel_size, stride), padding

    def read() -> Window:
        return replace(_window(axes, *sizes, 1, ceil_mode), average=True, count_padding=count_include_pad)

    arguments = *sizes, ceil_mode, count_include_pad, *divisor
    return _pool("avg_pool", axes, input, arguments, read, divisor_override=any(divisor))


def _adaptive_pool(kind: str, axes: int, input: Tensor, output_size: OutputSize, *indices: bool) -> Tensor:
    def read() -> Adaptive:
        given = zip(for_each_axis("output_size", output_size, axes), input.shape[-axes:], strict=True)
        bins = tuple(kept if count is None else count for count, kept in given)
        return Adaptive(average=kind == "avg", output_size=bins, rounding=ROUNDING)

    return _pool(f"adaptive_{kind}_pool", axes, input, (output_size, *indices), read, return_indices=any(indices))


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


def regions(output_size: Size, *spatial_scales: float) -> Regions:
    return Regions(output_size=for_each_axis("output_size", output_size, 2), spatial_scales=spatial_scales)


def roi_align(
    input: Tensor,
    boxes: Boxes,
    output_size: Size,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    def plan() -> Call:
        return replace(regions(output_size, spatial_scale), sampling_ratio=sampling_ratio, aligned=aligned).call(
            input.shape
        )

    original = partial(torchvision.ops.roi_align, input, boxes, output_size, spatial_scale, sampling_ratio, aligned)
    return current().run("roi_align", [input], original, plan, boxes)


def roi_pool(input: Tensor, boxes: Boxes, output_size: Size, spatial_scale: float = 1.0) -> Tensor:
    def plan() -> Call:
        return replace(regions(output_size, spatial_scale), roi_pool=True).call(input.shape)

    original = partial(torchvision.ops.roi_pool, input, boxes, output_size, spatial_scale)
    return current().run("roi_pool", [input], original, plan, boxes)
