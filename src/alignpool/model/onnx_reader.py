"""The layers of an ONNX model."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnx.inliner
from onnx import ModelProto, NodeProto

from alignpool import InputError
from alignpool.model import onnx_codes, onnx_graph, onnx_runner
from alignpool.model.layers import CUSTOM_POOL, Input, Layer, Sample, Shape
from alignpool.model.onnx_graph import Scope, attributes, dtype_of, shape_of
from alignpool.model.onnx_runner import Place
from alignpool.model.operations import Array, Global, Operation, Regions, Window, is_spatial

_STANDARD = ("", "ai.onnx")
_WINDOWS = ("MaxPool", "NhwcMaxPool", "AveragePool", "QLinearAveragePool")
_GLOBALS = ("GlobalMaxPool", "GlobalAveragePool", "QLinearGlobalAveragePool")
_REDUCTIONS = ("ReduceMean", "ReduceMax")
_HALF_PIXEL_OPSET = 16  # from here on, RoiAlign is aligned unless it says otherwise
_ROUNDING = "half_even"


def _axes(scope: Scope, node: NodeProto) -> tuple[int, ...]:
    given = scope.constant(node.input[1]) if len(node.input) > 1 else attributes(node).get("axes")
    return () if given is None else tuple(map(int, np.ravel(given)))


def _readers(scope: Scope, tensor: str, depth: int = 2) -> list[NodeProto]:
    """The nodes that read a tensor, seen through a QuantizeLinear and a DequantizeLinear."""
    found = []
    for node in scope.readers(tensor):
        through = depth and node.op_type in ("QuantizeLinear", "DequantizeLinear")
        found += _readers(scope, node.output[0], depth - 1) if through else [node]
    return found


def _is_pool(scope: Scope, node: NodeProto) -> bool:
    if node.op_type not in _REDUCTIONS:
        return bool(re.search(CUSTOM_POOL, str(node.op_type)))
    # A mean that is taken off again, or that feeds a square root, is part of a normalisation or a softmax.
    first = _readers(scope, node.output[0])
    second = [after for reader in first if reader.op_type == "Add" for after in _readers(scope, reader.output[0])]
    if any(reader.op_type in ("Sub", "Sqrt") for reader in first + second):
        return False
    return is_spatial(_axes(scope, node), len(shape_of(scope.type(node.input[0])) or ()), "NCHW")


def _window(scope: Scope, node: NodeProto) -> Window:
    if len(node.output) > 1 and node.output[1] and scope.readers(node.output[1]):
        raise InputError("the model uses the indices of the maxima, which the block does not give")
    given = attributes(node)
    kernel = tuple(given["kernel_shape"])
    ones = (1,) * len(kernel)
    auto_pad = given.get("auto_pad", b"").decode()
    ceil_mode, counted = bool(given.get("ceil_mode")), bool(given.get("count_include_pad"))
    return Window(
        average="Average" in node.op_type,
        kernel=kernel,
        stride=tuple(given.get("strides", ones)),
        dilation=tuple(given.get("dilations", ones)),
        padding=tuple(given.get("pads", (0, 0) * len(kernel))) if auto_pad in ("", "NOTSET") else auto_pad,
        layout=onnx_graph.layout(node),
        rounding=_ROUNDING,
        ceil_mode=ceil_mode,
        count_padding=counted,
        count_overhang=node.op_type == "QLinearAveragePool" and ceil_mode and counted,
    )


def _regions(node: NodeProto, opset: int) -> Regions:
    given = attributes(node)
    scale = given.get("spatial_scale", 1.0)
    if node.op_type == "MaxRoiPool":
        return Regions(average=False, output_size=tuple(given["pooled_shape"]), spatial_scale=scale)
    if given.get("mode", b"avg").lower() != b"avg":
        raise InputError("ONNX's max mode takes the largest weighted corner; the block takes the largest sample")
    default = b"half_pixel" if opset >= _HALF_PIXEL_OPSET else b"output_half_pixel"
    return Regions(
        average=True,
        output_size=(given.get("output_height", 1), given.get("output_width", 1)),
        spatial_scale=scale,
        sampling_ratio=given.get("sampling_ratio", 0),
        aligned=given.get("coordinate_transformation_mode", default) == b"half_pixel",
    )


def _operation(scope: Scope, node: NodeProto, opset: int) -> Operation:
    operator = node.op_type
    if node.domain not in (*_STANDARD, "com.microsoft"):
        raise InputError(f"it is a custom operator of the domain {node.domain}")
    if operator in _WINDOWS:
        return _window(scope, node)
    if operator in _GLOBALS:
        return Global(average="Average" in operator, axes=onnx_graph.layout(node), rounding=_ROUNDING)
    if operator in _REDUCTIONS:
        keep = bool(attributes(node).get("keepdims", 1))
        return Global(average="Mean" in operator, axes=_axes(scope, node), rounding=_ROUNDING, keep_axes=keep)
    if operator in ("RoiAlign", "MaxRoiPool"):
        return _regions(node, opset)
    raise InputError(f"the block has no {operator}")


def _layer(scope: Scope, node: NodeProto, opset: int) -> Layer:
    layer = Layer(
        name=str(node.name or node.output[0]),
        operator=str(node.op_type),
        place=None,
        nested=bool(scope.path),
        shape=shape_of(scope.type(node.input[0])),
    )
    try:
        operation = _operation(scope, node, opset)
        source, target = onnx_codes.ports(scope, node)
    except InputError as error:
        layer.unsupported = str(error)
        return layer
    layer.operation, layer.clip = operation, target.clip
    layer.input, layer.output = source.quantization, target.quantization
    box_tensors = node.input[1:] if isinstance(operation, Regions) else []
    layer.place = Place(scope.path, (source.tensor, target.tensor, *box_tensors))
    if box_tensors:
        layer.box_count = (shape_of(scope.type(box_tensors[0])) or (None,))[0]
        constants = [value for name in box_tensors if (value := scope.constant(name)) is not None]
        if len(constants) == len(box_tensors):
            layer.boxes = onnx_runner.box_table(constants)
    return layer


class OnnxModel:
    runtime = "onnxruntime"

    def __init__(self, path: Path) -> None:
        self._path = path
        self._model = self._load()
        if not self._model.graph.node:
            raise InputError(f"{path} holds no ONNX graph")
        onnx_graph.drop_weights(self._model, path.parent)
        graph = self._model.graph
        weights = {tensor.name for tensor in graph.initializer}
        self.inputs = [
            Input(str(value.name), shape_of(value.type), dtype_of(value.type) or np.dtype(np.float32))
            for value in graph.input
            if value.name not in weights
        ]

    def _load(self) -> ModelProto:
        model = onnx.load(self._path, format="protobuf", load_external_data=False)
        return onnx.inliner.inline_local_functions(model) if model.functions else model

    def layers(self, shapes: Mapping[str, Shape | None]) -> list[Layer]:
        opset = max((entry.version for entry in self._model.opset_import if entry.domain in _STANDARD), default=0)
        top = Scope(self._model.graph, onnx_graph.inferred(self._model, shapes))
        return [_layer(scope, node, opset) for scope, node in top.walk() if _is_pool(scope, node)]

    def run(self, layers: Sequence[Layer], feeds: Mapping[str, Array]) -> list[list[Sample] | None]:
        return onnx_runner.run(self._load(), self._path.parent, layers, feeds)
