"""Where an ONNX layer's int8 or uint8 codes are, and how they are scaled."""

from typing import NamedTuple

import numpy as np
from onnx import NodeProto

from alignpool import InputError
from alignpool.model.layers import Quantization
from alignpool.model.onnx_graph import Scope, attributes, dtype_of

_RESHAPES = ("Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze")


class Port(NamedTuple):
    """The tensor that the block would read or write. Without a quantisation it is float."""

    tensor: str
    quantization: Quantization | None = None
    clip: tuple[int, int] | None = None


def _scaled(scope: Scope, codes: str, scale: str, zero_point: str = "") -> Quantization:
    scales, zero_points = scope.constant(scale), scope.constant(zero_point)
    if scales is None or (zero_point and zero_points is None):
        raise InputError("its scale or zero point is not a single constant")
    dtype = dtype_of(scope.type(codes)) if zero_points is None else zero_points.dtype
    return Quantization.checked(str(dtype or "uint8"), scales, zero_points)


def _real_bounds(scope: Scope, node: NodeProto) -> list[float] | None:
    """What a Relu or a constant Clip clamps to."""
    if node.op_type == "Relu":
        return [0, np.inf]
    if node.op_type != "Clip":
        return None
    bounds = [attributes(node).get("min", -np.inf), attributes(node).get("max", np.inf)]
    for side, name in enumerate(node.input[1:]):
        if name:
            if (value := scope.constant(name)) is None:
                return None
            bounds[side] = value.item()
    return bounds


def _quantised_result(scope: Scope, tensor: str) -> Port | None:
    """The codes that a float result becomes, if nothing but reshapes and one clamp comes between."""
    bounds = None
    for _ in scope.graph.node:  # no path is longer, and a damaged graph may hold a cycle
        readers = [reader for reader in scope.readers(tensor) if reader.op_type != "Shape"]
        if readers and all(reader.op_type == "QuantizeLinear" for reader in readers):
            codes = readers[0].output[0]
            output = _scaled(scope, codes, *readers[0].input[1:])
            if bounds is None:
                return Port(codes, output)
            steps, limits = np.rint(np.array(bounds, np.float32) / np.float32(output.scale)), np.iinfo(output.dtype)
            low, high = np.clip(steps + output.zero_point, limits.min, limits.max)
            return Port(codes, output, (int(low), int(high)))
        if len(readers) != 1:
            break
        if readers[0].op_type not in _RESHAPES and (bounds or not (bounds := _real_bounds(scope, readers[0]))):
            break
        tensor = readers[0].output[0]
    return None


def ports(scope: Scope, node: NodeProto) -> tuple[Port, Port]:
    """A layer's input and output. A layer with float on either side is float in the model."""
    x, y = node.input[0], node.output[0]
    if node.op_type.startswith("QLinear"):
        return Port(x, _scaled(scope, *node.input[:3])), Port(y, _scaled(scope, x, *node.input[3:5]))
    source, dtype = scope.producer(x), dtype_of(scope.type(x))
    if source.op_type == "DequantizeLinear":
        return Port(source.input[0], _scaled(scope, *source.input)), _quantised_result(scope, y) or Port(y)
    if dtype is not None and dtype.kind in "iu":
        bare = Quantization.checked(str(dtype))
        return Port(x, bare), Port(y, bare)
    return Port(x), Port(y)
