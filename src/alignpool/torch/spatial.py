"""Stand-ins for `interpolate`, and for `mean` and `amax` over a map. They call the device as `alignpool model` does."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from alignpool import Device, InputError
from alignpool.host.arguments import Codes
from alignpool.model.operations import Adaptive, Argument, Call, Global, Sizes, is_spatial
from alignpool.model.resizes import Resize
from alignpool.torch.accelerator import current
from alignpool.torch.functional import ROUNDING, Size

Scales = float | Sequence[float]

_NEAREST = {"nearest": "asymmetric", "nearest-exact": "half_pixel"}
_LINEAR = {3: "linear", 4: "bilinear"}  # by the input's axes


def _run(operator: str, input: Tensor, original: Callable[[], Tensor], plan: Callable[[], Call], mean: bool) -> Tensor:
    def call(device: Device, x: Codes, *, layout: str, **scales: Argument) -> Codes:
        return plan().updated(**scales).run(device, [x])

    return current().run(operator, [input], original, call, own_output_scale=mean, optional=True)


def _for_each_axis(name: str, value: Scales, cells: Sizes) -> list[float]:
    values = (
        [float(each) for each in value]
        if np.iterable(value) and np.ndim(value)
        else [float(np.asarray(value))] * len(cells)
    )
    if len(values) != len(cells) or not all(0 < each < math.inf for each in values):
        raise InputError(f"{name} is {value}; it must be a positive number, or one for each of {len(cells)} axes")
    return values


def interpolate(
    input: Tensor,
    size: Size | None = None,
    scale_factor: Scales | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    def plan() -> Call:
        shape, cells = tuple(input.shape), tuple(input.shape[2:])
        if input.ndim not in _LINEAR or mode not in (*_NEAREST, _LINEAR[input.ndim], "area"):
            raise InputError(f"the block has no {mode} resize of a tensor with {input.ndim} axes")
        if (size is None) == (scale_factor is None) or (align_corners is not None and "linear" not in mode):
            raise InputError("it takes one of size and scale_factor, and align_corners only with a linear mode")
        given = (
            _for_each_axis("size", size, cells)
            if size is not None
            else _for_each_axis("scale_factor", scale_factor or 0, cells)
        )
        outputs = tuple(math.floor(each * (n if size is None else 1)) for each, n in zip(given, cells, strict=True))
        if mode == "area":
            pool = Adaptive(average=True, output_size=(1, *outputs)[-2:], rounding=ROUNDING)
            return replace(pool.call((*shape[:2], *(1, *cells)[-2:])), output_shape=shape[:2] + outputs)
        # PyTorch copies an axis that keeps its size, whatever the scale.
        by_size = size is not None or recompute_scale_factor
        scales = [m / n if by_size or m == n else s for n, m, s in zip(cells, outputs, given, strict=True)]
        resize = Resize(
            mode="nearest" if mode in _NEAREST else "bilinear",
            coordinates=_NEAREST.get(mode, "align_corners" if align_corners else "half_pixel"),
            antialias=antialias,
        )
        return resize.call_for(shape, shape[:2] + outputs, [1, 1, *scales])

    arguments = size, scale_factor, mode, align_corners, recompute_scale_factor, antialias
    return _run("interpolate", input, partial(functional.interpolate, input, *arguments), plan, mode == "area")


def axes_of(input: Tensor, dim: Size | None) -> Sizes:
    """The axes of a reduction that is a pool; none for any other."""
    axes = () if dim is None else tuple(np.ravel(dim).tolist())
    return axes if input.ndim > 2 and is_spatial(axes, input.ndim, "NCHW") else ()


def _reduction(operator: str, input: Tensor, dim: Size, keepdim: bool) -> Tensor:
    def plan() -> Call:
        if not (axes := axes_of(input, dim)):
            raise InputError(f"dim is {dim}, which is not the rows or columns of a tensor with {input.ndim} axes")
        return Global(average=operator == "mean", axes=axes, rounding=ROUNDING, keep_axes=keepdim).call(
            tuple(input.shape)
        )

    return _run(operator, input, partial(getattr(torch, operator), input, dim, keepdim), plan, operator == "mean")


def mean(input: Tensor, dim: Size, keepdim: bool = False) -> Tensor:
    return _reduction("mean", input, dim, keepdim)


def amax(input: Tensor, dim: Size, keepdim: bool = False) -> Tensor:
    return _reduction("amax", input, dim, keepdim)
