"""From scales, zero points and activations to the requantiser's fields of a job."""

import math
from typing import Any, TypedDict

import numpy as np

from alignpool.host import arguments, factors
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job, Kind, Rounding
from alignpool.spec.errors import InputError

ACTIVATIONS = {"relu": (0.0, math.inf), "relu6": (0.0, 6.0), "relu_n1_to_1": (-1.0, 1.0)}
ROUNDINGS = {"half_away": Rounding.HALF_AWAY, "half_even": Rounding.HALF_EVEN, "floor": Rounding.FLOOR}


class Common(TypedDict, total=False):
    """The keywords that every operator takes."""

    input_scale: Any
    input_zero_point: Any
    output_scale: float | None
    output_zero_point: int | None
    activation: str | None
    clip: tuple[int | None, int | None] | None
    layout: str


def _steps(bound: float, scale: float | None) -> float:
    """An activation's bound in output steps."""
    if bound in (0, math.inf):
        return bound
    if scale is None:
        raise InputError("this activation has bounds in real units, so it needs input_scale")
    return math.copysign(factors.steps(abs(bound), scale), bound)


def bounds(dtype: np.dtype[Any], scale: float | None, zero_point: int, activation: object, clip: Any) -> list[int]:
    """The least and greatest output code: the activation's, then held within `clip`."""
    least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    ends = [-math.inf, math.inf]
    if activation is not None:
        real_ends = ACTIVATIONS[arguments.choice("activation", activation, ACTIVATIONS)]
        ends = [zero_point + _steps(end, scale) for end in real_ends]
    if clip is not None:
        if not arguments.is_sequence(clip) or len(clip) != 2:
            arguments.refuse("clip", clip, "a (lo, hi) pair of output codes")
        least = least if clip[0] is None else arguments.integer("clip's lo", clip[0], least, greatest)
        greatest = greatest if clip[1] is None else arguments.integer("clip's hi", clip[1], least, greatest)
    return [int(min(max(end, least), greatest)) for end in ends]


def template(config: Config, dtype: np.dtype[Any], kind: Kind, average: bool, rounding: object, common: Common) -> Job:
    """A job with everything but its geometry and addresses."""
    if unknown := common.keys() - Common.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    mode = ROUNDINGS[arguments.choice("rounding", rounding, ROUNDINGS)]
    input_scale, output_scale = (
        None if value is None else arguments.scale(name, value)
        for name, value in [("input_scale", common.get("input_scale")), ("output_scale", common.get("output_scale"))]
    )
    input_zero = output_zero = arguments.zero_point("input_zero_point", common.get("input_zero_point", 0), dtype)
    if common.get("output_zero_point") is not None:
        output_zero = arguments.zero_point("output_zero_point", common["output_zero_point"], dtype)
    ratio = 1.0
    if output_scale is not None:
        if input_scale is None:
            raise InputError(f"output_scale is {output_scale}, but there is no input_scale to compare it with")
        limits = 1 / factors.MAX_RATIO, factors.MAX_RATIO
        ratio = arguments.real("input_scale / output_scale", input_scale / output_scale, *limits)
    if kind == Kind.ROI_ALIGN or input_zero != output_zero or not factors.is_one(ratio):
        if mode == Rounding.FLOOR:
            raise InputError("rounding is 'floor', which needs the output's scale and zero point to be the input's")
        if not config.rescale:
            raise InputError("this build cannot rescale: the output's scale and zero point must be the input's")
        mode = Rounding.RESCALE
    rescale, coarse = factors.rescale_fields(ratio) if mode == Rounding.RESCALE else (0, False)
    low, high = bounds(dtype, output_scale or input_scale, output_zero, common.get("activation"), common.get("clip"))
    return Job(
        kind=kind,
        average=average,
        rounding=mode,
        unsigned=dtype == np.uint8,
        input_zero_point=input_zero & 0xFF,
        output_zero_point=output_zero & 0xFF,
        low=low & 0xFF,
        high=high & 0xFF,
        rescale=rescale,
        coarse=coarse,
    )
