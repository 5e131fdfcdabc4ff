"""Stand-ins for `interpolate`, and for `mean` and `amax` over a map."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from alignpool import InputError
from alignpool.model.operations import Call, Sizes
from alignpool.model.pools import Adaptive, Global, pooled_layout
from alignpool.model.resizes import Resize
from alignpool.torch.accelerator import current
from alignpool.torch.functional import ROUNDING, Size, for_each_axis

Scales = float | Sequence[float]

_NEAREST = {"nearest": "asymmetric", "nearest-exact": "half_pixel"}
_LINEAR = {3: "linear", 4: "bilinear"}  # by the input's axes
# By mode and axes: the ratios of sizes at which PyTorch ignores the scale that it was given.
_SHORT_CUTS = {("nearest", 4): (1, 2), ("linear", 3): (1,), ("bilinear", 4): (1,)}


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
        name, value = ("scale_factor", scale_factor) if size is None else ("size", size)
        given = for_each_axis(name, value, len(cells))
        if not all(0 < each < math.inf for each in given):
            raise InputError(f"{name} is {value}; it must be positive")
        outputs = tuple(math.floor(each * (n if size is None else 1)) for each, n in zip(given, cells, strict=True))
        if mode == "area":
            return Adaptive(average=True, output_size=outputs, rounding=ROUNDING).call(shape)
        by_size = size is not None or recompute_scale_factor
        scales = [
            m / n if by_size or m / n in _SHORT_CUTS.get((mode, input.ndim), ()) else scale
            for n, m, scale in zip(cells, outputs, given, strict=True)
        ]
        return Resize(
            mode="nearest" if mode in _NEAREST else "bilinear",
            coordinates=_NEAREST.get(mode, "align_corners" if align_corners else "half_pixel"),
            antialias=antialias,
            axes=tuple(range(2, len(shape))),
            sizes=outputs,
            scales=tuple(scales),
        ).call(shape)

    arguments = size, scale_factor, mode, align_corners, recompute_scale_factor, antialias
    original = partial(functional.interpolate, input, *arguments)
    return current().run("interpolate", [input], original, plan, optional=True)


def axes_of(input: Tensor, dim: object) -> Sizes:
    """The axes of a reduction over a map's rows or columns; none for any other."""
    axes = () if dim is None or isinstance(dim, Tensor) else tuple(np.ravel(np.array(dim)).tolist())
    return axes if pooled_layout(axes, input.ndim, "NCHW") else ()


def reduction(operator: str, input: Tensor, dim: Size, keepdim: bool = False) -> Tensor:
    """The values of `torch.mean`, `torch.amax` or `torch.max`."""

    def plan() -> Call:
        if not (axes := axes_of(input, dim)):
            raise InputError(f"dim is {dim}, which is not the rows or columns of a tensor with {input.ndim} axes")
        pool = Global(average=operator == "mean", layout="NCHW", rounding=ROUNDING, axes=axes, keep_axes=keepdim)
        return pool.call(tuple(input.shape))

    original = partial(torch.mean if operator == "mean" else torch.amax, input, dim, keepdim)
    return current().run(operator, [input], original, plan, optional=True)


def mean(input: Tensor, dim: Size, keepdim: bool = False) -> Tensor:
    return reduction("mean", input, dim, keepdim)


def amax(input: Tensor, dim: Size, keepdim: bool = False) -> Tensor:
    return reduction("amax", input, dim, keepdim)
