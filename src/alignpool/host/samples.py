"""From resize's arguments to the positions of its samples, down and across."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from alignpool.host import arguments
from alignpool.host.windows import SAMPLE_UNIT, Piece, Windows, cut, identity
from alignpool.spec import formats
from alignpool.spec.config import Config
from alignpool.spec.errors import InputError

MODES = ("bilinear", "nearest")
COORDINATES = ("half_pixel", "asymmetric", "align_corners")

HALF_CELL = SAMPLE_UNIT // 2
WEIGHT_LSB = SAMPLE_UNIT >> formats.WEIGHT_FRACTION
ORIGIN_LSB = SAMPLE_UNIT >> formats.ORIGIN_FRACTION
# A position that is not on a threshold is 2**-13 cell or more from it, and rounding moves it by under 2**-16.
NEAREST_GUARD = SAMPLE_UNIT >> 14
NEAREST_ROUNDINGS = {  # what to add to a position, so that its floor is the cell
    "floor": NEAREST_GUARD,
    "ceil": SAMPLE_UNIT - NEAREST_GUARD,
    "half_up": HALF_CELL + NEAREST_GUARD,
    "half_down": HALF_CELL - NEAREST_GUARD,
}


def _nearest_rounding(mode: object, coordinates: str, rounding: object) -> str | None:
    """None for a bilinear resize."""
    if arguments.choice("mode", mode, MODES) == "bilinear":
        if rounding is not None:
            arguments.refuse("nearest_rounding", rounding, "left out unless mode is 'nearest'")
        return None
    if rounding is None:
        return "floor" if coordinates == "asymmetric" else "half_up"
    return arguments.choice("nearest_rounding", rounding, NEAREST_ROUNDINGS)


def _rounded_ratio(numerator: int, denominator: int) -> int:
    return (2 * numerator + denominator) // (2 * denominator)


def _axis(size: int, outputs: int, factor: float | None, coordinates: str, rounding: str | None) -> Windows:
    if coordinates == "align_corners":
        step = _rounded_ratio((size - 1) * SAMPLE_UNIT, max(outputs - 1, 1))
    elif factor is None:
        step = _rounded_ratio(size * SAMPLE_UNIT, outputs)
    else:
        step = _rounded_ratio(SAMPLE_UNIT * Fraction(factor).denominator, Fraction(factor).numerator)
    if outputs == size and (step == SAMPLE_UNIT or size == 1):
        return identity(size)
    origin = step // 2 - HALF_CELL if coordinates == "half_pixel" else 0
    # The block cuts a position to a weight's bits, and half of their last makes that a rounding.
    origin += NEAREST_ROUNDINGS[rounding] if rounding else WEIGHT_LSB // 2
    return Windows(
        size=size,
        outputs=outputs,
        kernel=1 if rounding else SAMPLE_UNIT - WEIGHT_LSB + 1,
        stride=step,
        origin=_rounded_ratio(origin, ORIGIN_LSB) * ORIGIN_LSB,
        unit=SAMPLE_UNIT,
    )


def resizing(
    config: Config,
    sizes: tuple[int, ...],
    output_size: object,
    scale_factor: object,
    mode: object,
    coordinates: object,
    nearest_rounding: object,
) -> list[Windows]:
    """The samples of `resize`."""
    if not config.resizes:
        raise InputError(f"this build has no resize, because it lacks {'long_windows' if config.roi else 'roi'}")
    most = config.max_size
    if max(sizes) > most:
        raise InputError(f"input is {sizes[0]} × {sizes[1]}; the limit for resize is {most} each way")
    if (output_size is None) == (scale_factor is None):
        raise InputError("resize needs exactly one of output_size and scale_factor")
    convention = arguments.choice("coordinates", coordinates, COORDINATES)
    rounding = _nearest_rounding(mode, convention, nearest_rounding)
    factors: tuple[float | None, ...] = (None, None)
    if scale_factor is None:
        outputs = list(arguments.pair(arguments.integer, "output_size", output_size, 1, most))
    else:
        factors = given = arguments.pair(arguments.real, "scale_factor", scale_factor, 0, most + 1)
        outputs = [math.floor(size * factor) for size, factor in zip(sizes, given, strict=True)]
        if min(outputs) < 1 or max(outputs) > most:
            rule = f"such that the result, here {outputs[0]} × {outputs[1]}, has 1 to {most} cells each way"
            arguments.refuse("scale_factor", scale_factor, rule)
    return [_axis(*each, convention, rounding) for each in zip(sizes, outputs, factors, strict=True)]


def snapped(piece: Piece) -> list[Piece]:
    """The same samples, in pieces whose origins a descriptor holds.

    Only a resize that was split to fit the memory has finer origins. Each piece goes as far as rounding its origin
    changes no weight, so that the result does not depend on the split.
    """
    windows, start, pieces = piece.windows, 0, []
    while start < windows.outputs:
        exact = windows.origin + windows.stride * np.arange(start, windows.outputs, dtype=np.int64)
        down = -(int(exact[0]) % ORIGIN_LSB)
        length, shift = max(
            (int(np.append((exact + shift) // WEIGHT_LSB != exact // WEIGHT_LSB, True).argmax()), shift)
            for shift in (down, down % ORIGIN_LSB)
        )
        shifted = piece._replace(windows=replace(windows, origin=windows.origin + shift))
        pieces.append(cut(shifted, start, start + length))
        start += length
    return pieces
