"""Between real numbers and int8 codes, with real = scale × (code − zero point)."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alignpool.host import arguments
from alignpool.spec.errors import InputError

_INT8 = np.dtype(np.int8)
_LEAST, _GREATEST = -128, 127


def _covering_scale(low: float, high: float, zero_point: int | None) -> float:
    """The least float32 scale whose codes reach from `low` to `high`."""
    if zero_point is None:
        needed = high / (_GREATEST - _LEAST) - low / (_GREATEST - _LEAST)
    else:
        reaches = [(-low, zero_point - _LEAST), (high, _GREATEST - zero_point)]
        if any(reach and not steps for reach, steps in reaches):
            arguments.refuse("zero_point", zero_point, f"one that leaves codes for values from {low:g} to {high:g}")
        needed = max(reach / steps for reach, steps in reaches if steps)
    if not needed:
        return 1.0
    return float(np.float32(arguments.scale("the scale for x", max(needed, float(np.finfo(np.float32).tiny)))))


def quantize(
    x: ArrayLike, scale: float | None = None, zero_point: int | None = None
) -> tuple[NDArray[np.int8], float, int]:
    """The int8 codes of `x`, with their scale and zero point. Ties go to even, as in ONNX and PyTorch.

    Without a scale, the codes span the values of `x` and zero. With a scale, the zero point defaults to 0,
    and values beyond the codes' reach saturate.
    """
    values = arguments.numbers("x", x)
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    if not (math.isfinite(low) and math.isfinite(high)):
        raise InputError("x holds a NaN or an infinity; every value must be finite")
    if zero_point is not None:
        zero_point = arguments.zero_point("zero_point", zero_point, _INT8)
    if scale is None:
        scale = _covering_scale(low, high, zero_point)
        if zero_point is None:
            zero_point = _LEAST - round(low / scale)
    scale, zero_point = arguments.scale("scale", scale), zero_point or 0
    steps = np.rint(values.clip((_LEAST - zero_point) * scale, (_GREATEST - zero_point) * scale) / scale)
    return np.asarray(steps + zero_point).astype(np.int8), scale, zero_point


def dequantize(codes: ArrayLike, scale: float, zero_point: int = 0) -> NDArray[np.float32]:
    """The real values of int8 or uint8 codes."""
    values = arguments.codes("codes", codes)
    steps = values.astype(np.float32) - arguments.zero_point("zero_point", zero_point, values.dtype)
    return steps * np.float32(arguments.scale("scale", scale))
