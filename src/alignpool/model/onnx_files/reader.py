"""The layers of an ONNX model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

import onnx
import onnx.inliner
from onnx import ModelProto, NodeProto

from alignpool import InputError
from alignpool.model.layers import Layer, Sample, Shape, Tensor
from alignpool.model.onnx_files import codes, gathers, operators, pads, pyramids, runner
from alignpool.model.onnx_files.graph import Scope, drop_weights, dtype_of, opset_of, shape_of
from alignpool.model.onnx_files.inference import inferred
from alignpool.model.operations import Array
from alignpool.model.pools import Window
from alignpool.model.regions import Regions
from alignpool.model.resizes import Resize


def _single(scope: Scope, node: NodeProto) -> Layer:
    name = str(node.name or node.output[0])
    layer = codes.layer_of(scope, name, str(node.op_type), [[node]], lambda: operators.operation_of(scope, node))
    layer.runtime_fault = layer.runtime_fault or operators.runtime_fault(layer)
    if isinstance(layer.operation, Regions):
        layer.operands = [codes.tensor(scope, name) for name in node.input[1:]]
    elif isinstance(layer.operation, Resize):
        layer.operands = [codes.tensor(scope, name) for name in operators.amounts_of(scope, node)]
        layer.varies |= any(scope.varies(each.name) for each in layer.operands)
    elif isinstance(layer.operation, Window):
        return pads.with_pad(scope, node, layer, layer.operation)
    return layer


def _layers(top: Scope) -> list[Layer]:
    layers, taken = [], set()
    for scope, node in top.walk():
        if not node.output or (scope.route, node.output[0]) in taken:
            continue
        if group := pyramids.find(scope, node) or gathers.find(scope, node):
            layer, nodes = group
            taken |= {(scope.route, each.output[0]) for each in nodes}
        elif operators.is_listed(scope, node):
            layer = _single(scope, node)
        else:
            continue
        values = [value for each in layer.operands if (value := scope.constant(each.name)) is not None]
        if layer.operands and len(values) == len(layer.operands):
            layer.operand = runner.operand(layer, values)
        layers.append(layer)
    return layers


class OnnxModel:
    runtime = "onnxruntime"
    terms: Mapping[str, str] = MappingProxyType(
        {"kernel": "kernel_shape", "stride": "strides", "dilation": "dilations", "padding": "pads"}
    )

    def __init__(self, path: Path) -> None:
        self._path = path
        self._model = self._load()
        if not self._model.graph.node:
            raise InputError(f"{path} holds no ONNX graph")
        drop_weights(self._model, path.parent)
        graph = self._model.graph
        weights = {tensor.name for tensor in graph.initializer}
        self.inputs = [
            Tensor(str(value.name), shape_of(value.type), str(dtype_of(value.type) or "float32"))
            for value in graph.input
            if value.name not in weights
        ]

    def _load(self) -> ModelProto:
        model = onnx.load(self._path, format="protobuf", load_external_data=False)
        return onnx.inliner.inline_local_functions(model) if model.functions else model

    def layers(self, shapes: Mapping[str, Shape | None]) -> list[Layer]:
        return _layers(Scope(self._model.graph, inferred(self._model, shapes), opset_of(self._model)))

    def run(self, layers: Sequence[Layer], feeds: Mapping[str, Array]) -> list[list[Sample] | None]:
        return runner.run(self._load(), self._path.parent, layers, feeds)
