"""Between float tensors and int8 codes."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import SupportsIndex

import torch
from torch import Tensor

import alignpool
from alignpool.host.arguments import Codes

_COMPARISONS = {f"{mark}{name}{mark}" for name in ("eq", "ne", "ge", "gt", "le", "lt") for mark in ("", "__")} | {
    "equal",
    "not_equal",
    "greater",
    "greater_equal",
    "less",
    "less_equal",
    "isclose",
}


def quantised(tensor: Tensor, scale: float, zero_point: int) -> Codes:
    steps = tensor.detach().float().div(scale).round_().add_(zero_point).clamp_(-128, 127)
    return steps.to("cpu", torch.int8).numpy()


def dequantised(codes: Codes, scale: float, zero_point: int, *, like: Tensor) -> Tensor:
    return torch.from_numpy(alignpool.dequantize(codes, scale, zero_point)).to(like.device, like.dtype)


class Maxima(Tensor):
    """The result of a max pool that keeps its input's size. A map that is compared with it is quantised first.

    Detectors find peaks by `max_pool2d(h, 3, 1, 1) == h`. A deployed network compares codes with codes, whereas the
    float `h` equals almost none of the block's values. Every operation on this tensor gives a plain one.
    """

    quantisation: tuple[float, int]

    @classmethod
    def of(cls, values: Tensor, scale: float, zero_point: int) -> Tensor:
        maxima = values.as_subclass(cls)
        maxima.quantisation = scale, zero_point
        return maxima

    def _comparable(self, other: object) -> object:
        if not isinstance(other, Tensor) or isinstance(other, Maxima):
            return other
        if other.shape != self.shape or not other.is_floating_point():
            return other
        return dequantised(quantised(other, *self.quantisation), *self.quantisation, like=other)

    @classmethod
    def __torch_function__(
        cls,
        function: Callable[..., object],
        types: object,
        args: Sequence[object] = (),
        kwargs: Mapping[str, object] | None = None,
    ) -> object:
        with torch._C.DisableTorchFunctionSubclass():
            maxima = [arg for arg in args if isinstance(arg, cls)]
            if maxima and getattr(function, "__name__", None) in _COMPARISONS:
                args = list(map(maxima[0]._comparable, args))
            return function(*args, **kwargs or {})

    def __deepcopy__(self, memo: dict[int, object]) -> Tensor:
        return copy.deepcopy(self.as_subclass(Tensor), memo)

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[object, ...]:
        return self.as_subclass(Tensor).__reduce_ex__(protocol)
