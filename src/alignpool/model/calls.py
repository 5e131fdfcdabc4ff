"""A layer's whole `Call`: its operation on one sample's shapes, with the scales and bounds of its tensors."""

import math
from collections.abc import Sequence

import numpy as np

import alignpool
from alignpool import InputError
from alignpool.model.layers import Layer, Quantization
from alignpool.model.operations import Array, Call, Sizes
from alignpool.model.resizes import Resize


def spanning(values: Sequence[Array], dtype: str = "int8") -> Quantization:
    """Codes that reach all of these real values."""
    ends = np.array([[np.min(each, initial=0), np.max(each, initial=0)] for each in values])
    _, scale, zero_point = alignpool.quantize(ends)
    return Quantization(dtype, scale, zero_point + 128 * (dtype == "uint8"))


def sources(layer: Layer) -> list[Quantization]:
    """The quantisation of each map; none if they are float."""
    found = [x.quantization for x in layer.maps if x.quantization]
    kinds = sorted({each.dtype for each in [*layer.maps, layer.output] if each.quantization})
    if 0 < len(found) < len(layer.maps):
        raise InputError("some of its maps are quantised, and some are float")
    if len(kinds) > 1:
        raise InputError(
            f"its input is {layer.maps[0].dtype} and its output {layer.output.dtype}; the block keeps the type"
        )
    if bad := [codes.scale for codes in found if codes.scale is not None and not 0 < codes.scale < math.inf]:
        raise InputError(f"its input's scale is {bad[0]}, so the model's quantisation failed at or before it")
    return found


def target(layer: Layer, codes: Sequence[Quantization]) -> Quantization:
    """The result's quantisation. Where the model leaves it float, it is the input's, or spans those of a pyramid."""
    if layer.output.quantization:
        return layer.output.quantization
    return codes[0] if len(set(codes)) == 1 else spanning([each.span for each in codes], codes[0].dtype)


def call_of(layer: Layer, shapes: Sequence[Sizes], operand: Array | None, codes: Sequence[Quantization]) -> Call:
    """`codes` are the maps' quantisations. Without any, the call takes codes of any scale, and keeps that."""
    operation = layer.operation
    assert operation
    if isinstance(operation, Resize) and operand is not None:
        operation = operation.by(operand)
    call = operation.call(*shapes).updated(activation=layer.activation, clip=layer.clip)
    if not codes or codes[0].scale is None:
        return call
    result, several = target(layer, codes), call.op == "multiscale_roi_align"
    return call.updated(
        input_scale=[each.scale or 1 for each in codes] if several else codes[0].scale,
        input_zero_point=[each.zero_point for each in codes] if several else codes[0].zero_point,
        output_scale=result.scale,
        output_zero_point=result.zero_point,
    )
