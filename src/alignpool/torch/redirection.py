"""Hands the functions that a `forward` calls directly to their stand-ins, and notes those that have none."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from alignpool.torch import functional, spatial
from alignpool.torch.accelerator import current

Function = Callable[..., object]

_POOLS = [name for name in dir(functional) if name.endswith(("_pool1d", "_pool2d"))]
_POOLING = ["mean", "amax", "max"]
OPERATORS = [*_POOLS, "roi_align", "roi_pool", "multiscale_roi_align", "interpolate", *_POOLING]
_SPATIAL = re.compile("pool|roi_align|upsample|grid_sample|pixel_(un)?shuffle")


def _roi_align(
    input: Tensor,
    rois: Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sampling_ratio: int,
    aligned: bool,
) -> Tensor:
    return functional.roi_align(input, rois, (pooled_height, pooled_width), spatial_scale, sampling_ratio, aligned)


def _with_indices(values: Tensor, original: Callable[[], Sequence[Tensor]]) -> tuple[Tensor, Tensor]:
    """Some functions always give the indices of the maxima too. The block has none, so PyTorch's serve."""
    return values, current().in_float(lambda: original()[1])


def _roi_pool(
    input: Tensor, rois: Tensor, spatial_scale: float, pooled_height: int, pooled_width: int
) -> tuple[Tensor, Tensor]:
    size = pooled_height, pooled_width
    original = partial(torch.ops.torchvision.roi_pool, input, rois, spatial_scale, *size)
    return _with_indices(functional.roi_pool(input, rois, size, spatial_scale), original)


def _adaptive_max_pool1d(input: Tensor, output_size: functional.Size) -> tuple[Tensor, Tensor]:
    original = partial(torch.adaptive_max_pool1d, input, output_size)
    return _with_indices(functional.adaptive_max_pool1d(input, output_size), original)


_FUNCTIONS: dict[object, Function] = {
    **{
        getattr(home, name): getattr(functional, name)
        for home in (nn.functional, torch)
        for name in _POOLS
        if hasattr(home, name)
    },
    **dict.fromkeys([torch.ops.torchvision.roi_align, torch.ops.torchvision.roi_align.default], _roi_align),
    **dict.fromkeys([torch.ops.torchvision.roi_pool, torch.ops.torchvision.roi_pool.default], _roi_pool),
    torch.adaptive_max_pool1d: _adaptive_max_pool1d,
    nn.functional.interpolate: spatial.interpolate,
}
_REDUCTIONS = {getattr(home, name): name for home in (torch, Tensor) for name in [*_POOLING, "sum", "amin"]}


class Redirection(TorchFunctionMode):
    """`leave(operator, reason)` hears of each spatial call that stays in PyTorch."""

    def __init__(self, leave: Callable[[str, str], None]) -> None:
        super().__init__()
        self.paused = False
        self._leave = leave

    def _reduction(self, name: str, args: Sequence[object], kwargs: Mapping[str, object]) -> object | None:
        """The stand-in's result if the reduction is a pool."""
        numpy_names = {"axis": "dim", "keepdims": "keepdim"}
        given: dict[str, Any] = dict(zip(("input", "dim", "keepdim"), args, strict=False))
        given |= {numpy_names.get(key, key): value for key, value in kwargs.items() if value is not None}
        x = given["input"]
        if not (axes := spatial.axes_of(x, given.get("dim"))):
            return None
        if name not in _POOLING:
            if (x.ndim, len(axes)) == (4, 2):  # as in a model's report: along one axis, sums serve all kinds of ends
                self._leave(name, f"the block has no {name}")
        elif others := given.keys() - {"input", "dim", "keepdim"}:
            self._leave(name, f"the block has no {min(others)}")
        elif given.get("keepdim") and len(axes) == 1 and axes[0] % x.ndim in (1, x.ndim - 1):
            self._leave(name, "it keeps a single axis that may hold channels, as a normalisation does")
        elif name == "max":
            return torch.return_types.max(_with_indices(spatial.reduction(name, **given), partial(torch.max, **given)))
        else:
            return spatial.reduction(name, **given)
        return None

    def __torch_function__(
        self, function: Function, types: object, args: Sequence[object] = (), kwargs: Mapping[str, object] | None = None
    ) -> object:
        kwargs = kwargs or {}
        if self.paused:
            return function(*args, **kwargs)
        if function in _FUNCTIONS:
            return _FUNCTIONS[function](*args, **kwargs)
        if function in _REDUCTIONS and (result := self._reduction(_REDUCTIONS[function], args, kwargs)) is not None:
            return result
        if _SPATIAL.search(name := getattr(function, "__name__", "")):
            self._leave(name, f"the block has no {name}")
        return function(*args, **kwargs)
