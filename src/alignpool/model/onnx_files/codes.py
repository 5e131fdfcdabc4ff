"""Where an ONNX layer's int8 or uint8 codes are, and how they are scaled."""

import math
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from onnx import NodeProto

from alignpool import InputError
from alignpool.model.layers import Fault, Layer, Operation, Quantization, Tensor
from alignpool.model.onnx_files.graph import BINARY_ON_CODES, Scope, attributes, dtype_of, operands_of, shape_of
from alignpool.model.operations import Array

Path = Sequence[NodeProto]  # a layer's nodes from one that reads a map, with the one that writes the result last

_RESHAPES = ("Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze")


def tensor(scope: Scope, name: str, quantization: Quantization | None = None, like: str | None = None) -> Tensor:
    """`like` is the tensor whose shape it has, where that is another."""
    dtype = quantization.dtype if quantization else str(dtype_of(scope.type(name)) or "float32")
    return Tensor(str(name), shape_of(scope.type(like or name)), dtype, quantization)


def _scaled(scope: Scope, codes: str, scale: str, zero_point: str = "") -> Quantization:
    scales, zero_points = scope.constant(scale), scope.constant(zero_point)
    if scales is None or (zero_point and zero_points is None):
        raise InputError("its scale or zero point is not a single constant")
    dtype = dtype_of(scope.type(codes)) if zero_points is None else zero_points.dtype
    return Quantization.checked(str(dtype or "uint8"), scales, zero_points)


def real_constant(scope: Scope, node: NodeProto) -> Array | None:
    """The real values of a node's first operand that is not computed."""
    for place, name in enumerate(operands_of(node)):
        if (value := scope.constant(name)) is not None:
            on_codes = node.op_type in BINARY_ON_CODES
            return _scaled(scope, *node.input[3 * place : 3 * place + 3]).real(value) if on_codes else value
    return None


def rounds(nodes: Iterable[NodeProto]) -> bool:
    """Whether any of these nodes gives codes."""
    return any(node.op_type.startswith(("QuantizeLinear", "QLinear")) for node in nodes)


def real_bounds(scope: Scope, node: NodeProto) -> list[float] | None:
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


def _quantised_result(scope: Scope, result: str) -> tuple[Tensor, tuple[int, int] | None] | None:
    """The codes that a float result becomes and their bounds, if nothing but reshapes and one clamp comes between."""
    name = result
    bounds = None
    for _ in scope.graph.node:  # no path is longer, and a damaged graph may hold a cycle
        readers = [reader for reader in scope.readers(name) if reader.op_type != "Shape"]
        if readers and all(reader.op_type == "QuantizeLinear" for reader in readers):
            codes = readers[0].output[0]
            output = _scaled(scope, codes, *readers[0].input[1:])
            if bounds is None:
                return tensor(scope, codes, output, result), None
            steps, limits = np.rint(np.array(bounds, np.float32) / np.float32(output.scale)), np.iinfo(output.dtype)
            low, high = np.clip(steps + output.zero_point, limits.min, limits.max)
            return tensor(scope, codes, output, result), (int(low), int(high))
        if len(readers) != 1:
            break
        if readers[0].op_type not in _RESHAPES and (bounds or not (bounds := real_bounds(scope, readers[0]))):
            break
        name = readers[0].output[0]
    return None


def source(scope: Scope, path: Path) -> Tensor:
    """The map that a path reads: its codes if it has any. The first node that gives them a meaning scales them."""
    x = tensor(scope, path[0].input[0])
    if (before := scope.producer(x.name)).op_type == "DequantizeLinear":
        return tensor(scope, before.input[0], _scaled(scope, *before.input), x.name)
    holds_codes = "int" in x.dtype or path[0].op_type.startswith("QLinear")
    for node in path if holds_codes else ():
        if node.op_type == "DequantizeLinear" or node.op_type.startswith("QLinear"):
            return tensor(scope, x.name, _scaled(scope, *node.input[:3]))
    return tensor(scope, x.name, Quantization.checked(x.dtype)) if holds_codes else x


def group_name(last: NodeProto) -> str:
    """The PyTorch module that a group of nodes came from, as either exporter records it; else its last node."""
    marks = {entry.key: entry.value for entry in last.metadata_props}
    scopes = re.findall("'([^']*)'", marks.get("pkg.torch.onnx.name_scopes", ""))
    return str("".join(scopes[-2:-1]) or last.name.rpartition("/")[0] or last.name or last.output[0])


def _find_codes(scope: Scope, layer: Layer, paths: Sequence[Path]) -> None:
    layer.maps = [source(scope, path) for path in paths]
    codes, last = layer.maps[0].quantization, paths[-1][-1]
    result = last.output[0]
    if last.op_type.startswith("QLinear"):
        scaling = last.input[6:8] if last.op_type in BINARY_ON_CODES else last.input[3:5]
        layer.output = tensor(scope, result, _scaled(scope, result, *scaling))
    elif codes and (codes.scale is None or "int" in layer.output.dtype):
        layer.output = tensor(scope, result, codes)
    elif codes and (found := _quantised_result(scope, result)):
        layer.output, layer.clip = found
    if codes and layer.output.quantization and layer.output.quantization.scale == math.inf:
        layer.output.quantization, layer.clip = codes, None
        layer.runtime_fault = Fault("the quantiser gave the result an infinite scale")
        layer.notes.append(
            "its output's scale is infinite, so the block keeps the input's; quantise the model without -inf"
        )


def layer_of(scope: Scope, name: str, operator: str, paths: Sequence[Path], read: Callable[[], Operation]) -> Layer:
    """The layer with a path for each map. `read` gives its operation, or refuses with the reason why it has none."""
    layer = Layer(
        name=name,
        operator=operator,
        maps=[tensor(scope, path[0].input[0]) for path in paths],
        output=tensor(scope, paths[-1][-1].output[0]),
        route=scope.route,
    )
    layer.varies = any(scope.size_varies(x.name) for x in layer.maps)
    try:
        _find_codes(scope, layer, paths)
        layer.operation = read()
    except InputError as error:
        layer.unsupported = str(error)
    return layer
