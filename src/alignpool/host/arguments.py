"""Checks of the API's arguments. Each returns the value in its plain form, or raises `InputError`."""

import math
import reprlib
from collections.abc import Callable, Collection
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from alignpool.spec.errors import InputError

T = TypeVar("T")
Codes = NDArray[Any]  # int8 or uint8

LAYOUTS = ("NHWC", "NCHW")
_MOST_SHOWN = 128  # values of an array, or bits of a number, in a message


def _shown(value: object) -> str:
    """A few words, however large the value."""
    if isinstance(value, np.ndarray) and value.size > _MOST_SHOWN:
        return f"an array of shape {value.shape}"
    if isinstance(value, int) and value.bit_length() > _MOST_SHOWN:
        return f"a number of {value.bit_length():,} bits"
    return reprlib.repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)


def refuse(name: str, value: object, rule: str) -> NoReturn:
    raise InputError(f"{name} is {_shown(value)}; it must be {rule}")


def is_sequence(value: object) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _number(value: Any) -> float:
    """A Python or numpy number, or an array of one. Anything else is NaN, which fails every comparison."""
    if hasattr(value, "shape") and math.prod(value.shape) == 1:
        value = value.item()
    return value if isinstance(value, int | float) and not isinstance(value, bool) else math.nan


def integer(name: str, value: object, low: float, high: float) -> int:
    number = _number(value)
    if not (low <= number <= high and number % 1 == 0):
        span = f"up to {high}" if low == -math.inf else f"from {low} {'up' if high == math.inf else f'to {high}'}"
        refuse(name, value, f"a whole number {span}")
    return int(number)


def real(name: str, value: object, low: float, high: float) -> float:
    number = _number(value)
    if not low <= number <= high:
        refuse(name, value, f"a number from {low:g} to {high:g}")
    return float(number)


def scale(name: str, value: object) -> float:
    """A quantisation scale: any positive, normal float32."""
    limits = np.finfo(np.float32)
    return real(name, value, float(limits.tiny), float(limits.max))


def zero_point(name: str, value: object, dtype: np.dtype[Any]) -> int:
    return integer(f"{name} ({dtype})", value, np.iinfo(dtype).min, np.iinfo(dtype).max)


def pair(
    check: Callable[[str, object, float, float], T], name: str, value: Any, low: float, high: float
) -> tuple[T, T]:
    """One number for both axes, or (y, x)."""
    values = value if is_sequence(value) else [value]
    if len(values) not in (1, 2):
        refuse(name, value, "one number or a (y, x) pair")
    return check(name, values[0], low, high), check(name, values[-1], low, high)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, int | np.integer | np.bool_) or value not in (0, 1):
        refuse(name, value, "True or False")
    return bool(value)


def choice(name: str, value: object, allowed: Collection[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        refuse(name, value, f"one of {', '.join(map(repr, allowed))}")
    return value


def array(name: str, value: object) -> NDArray[Any]:
    try:
        return np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} is not an array: {error}") from error


def numbers(name: str, value: object) -> NDArray[np.float64]:
    values = array(name, value)
    if values.dtype.kind not in "iuf":
        raise InputError(f"{name} has dtype {values.dtype}; it must hold real numbers")
    return values.astype(np.float64)


def codes(name: str, value: object) -> Codes:
    values = array(name, value)
    if values.dtype not in (np.int8, np.uint8):
        hint = "; alignpool.quantize(x) gives codes, a scale and a zero point" if values.dtype.kind == "f" else ""
        raise InputError(f"{name} has dtype {values.dtype}; it must be int8 or uint8{hint}")
    return values


def tensor(name: str, value: object, layout: str) -> Codes:
    """A view of the tensor in NHWC order."""
    values = codes(name, value)
    choice("layout", layout, LAYOUTS)
    if values.ndim != 4 or 0 in values.shape[1:]:
        raise InputError(f"{name} has shape {values.shape}; it must have four axes ({layout}), and only N may be 0")
    return values.transpose(0, 2, 3, 1) if layout == "NCHW" else values


def result(shape: tuple[int, ...], dtype: np.dtype[Any], layout: str) -> tuple[Codes, NDArray[np.uint8]]:
    """A new contiguous tensor in the caller's layout, and its bytes in NHWC order."""
    order = (0, 3, 1, 2) if layout == "NCHW" else (0, 1, 2, 3)
    try:
        tensor = np.empty([shape[axis] for axis in order], dtype)
    except (MemoryError, ValueError) as error:
        raise InputError(f"the result does not fit this computer's memory: {error}") from error
    return tensor, tensor.view(np.uint8).transpose(np.argsort(order))
