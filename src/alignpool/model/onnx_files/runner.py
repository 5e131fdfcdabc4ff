"""One run of an ONNX model in onnxruntime that records what passes through its layers.

A tensor inside a branch or a loop cannot be a model's output. So each layer gets a log: a flat float tensor that
is handed into and out of every subgraph on the way, and to which each execution adds its tensors and their shapes.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import GraphProto, ModelProto, TensorProto, ValueInfoProto, helper, numpy_helper

from alignpool.model.layers import Layer, Route, Sample
from alignpool.model.onnx_files.graph import all_graphs, opset_of, subgraphs
from alignpool.model.onnx_files.inference import MMCV_ROI_ALIGN, mmcv_twin
from alignpool.model.operations import Array
from alignpool.model.regions import Regions

_FATAL_ONLY = 4  # every other message of the runtime comes back as an exception


def operand(layer: Layer, values: Sequence[Array]) -> Array | None:
    """`Layer.operand` from the values of `Layer.operands`. RoiAlign has its corners first, and then their images."""
    if not isinstance(layer.operation, Regions):
        return values[0] if values else None
    codes = layer.operands[0].quantization
    table = np.column_stack(values[::-1]).astype(np.float64)
    table = codes.real(table) if codes else table
    return np.column_stack([np.trunc(table[:, 0]), table[:, 1:]])


class _Logger:
    """Adds logs to a model. Its nodes go to the ends of the graphs, and onnxruntime sorts them."""

    def __init__(self, model: ModelProto) -> None:
        self._graph = model.graph
        self._names = (f"alignpool/log/{number}" for number in itertools.count())

    def _add(self, graph: GraphProto, operator: str, *inputs: str, **given: Any) -> str:
        name = next(self._names)
        graph.node.append(helper.make_node(operator, inputs, [name], **given))
        return name

    def _record(self, graph: GraphProto, log: str, tensors: Sequence[str]) -> str:
        flat = self._add(graph, "Constant", value=numpy_helper.from_array(np.array([-1], np.int64)))
        parts = []
        for tensor in tensors:
            shape = self._add(graph, "Shape", tensor)
            parts += [self._add(graph, "Shape", shape), shape, self._add(graph, "Reshape", tensor, flat)]
        floats = [self._add(graph, "Cast", part, to=TensorProto.FLOAT) for part in parts]
        return self._add(graph, "Concat", log, *floats, axis=0)

    def _thread(self, graph: GraphProto, log: str, path: Route, tensors: Sequence[str]) -> str:
        """The name of the log once it has been down the path and back."""
        if not path:
            return self._record(graph, log, tensors)
        node, taken = graph.node[path[0][0]], path[0][1]
        result = next(self._names)
        if node.op_type == "If":
            for branch, body in enumerate(subgraphs(node)):
                after = self._thread(body, log, path[1:], tensors) if branch == taken else log
                body.output.append(_declared(self._add(body, "Identity", after)))
            node.output.append(result)
        else:
            [body] = subgraphs(node)
            carried, before = len(body.input) - 2, next(self._names)
            body.input.append(_declared(before))
            body.output.insert(1 + carried, _declared(self._thread(body, before, path[1:], tensors)))
            node.input.append(log)
            node.output.insert(carried, result)
        return result

    def add(self, layer: Layer) -> str | None:
        """The model's new output for a layer, or None if something other than If and Loop is in the way."""
        graph = self._graph
        for index, branch in layer.route:
            if graph.node[index].op_type not in ("If", "Loop"):
                return None
            graph = subgraphs(graph.node[index])[branch]
        empty = self._add(self._graph, "Constant", value=numpy_helper.from_array(np.empty(0, np.float32)))
        log = self._thread(
            self._graph, empty, layer.route, [each.name for each in (*layer.maps, layer.output, *layer.operands)]
        )
        self._graph.output.append(_declared(log))
        return log


def _declared(log: str) -> ValueInfoProto:
    return helper.make_tensor_value_info(log, TensorProto.FLOAT, [None])


def _logged(log: Array) -> Iterator[Array]:
    while log.size:
        start = 1 + int(log[0])
        shape = tuple(map(int, log[1:start]))
        values, log = np.split(log[start:], [math.prod(shape)])
        yield values.reshape(shape)


def _samples(layer: Layer, log: Array) -> list[Sample]:
    tensors, count, samples = [*layer.maps, layer.output, *layer.operands], len(layer.maps), []
    for logged in zip(*[_logged(log)] * len(tensors), strict=True):
        values = [
            value.astype(tensor.dtype) if tensor.quantization else value
            for value, tensor in zip(logged, tensors, strict=True)
        ]
        samples.append(Sample(values[:count], operand(layer, values[count + 1 :]), values[count]))
    return samples


def _replace_mmcv(model: ModelProto) -> None:
    """onnxruntime lacks MMCV's RoiAlign. Every other node keeps its place, so the routes hold."""
    for graph in list(all_graphs(model.graph)):
        for node in [node for node in graph.node if node.op_type == MMCV_ROI_ALIGN]:
            *before, twin = mmcv_twin(node, opset_of(model))
            node.CopyFrom(twin)
            graph.node.extend(before)


def run(
    model: ModelProto, folder: Path, layers: Sequence[Layer], feeds: Mapping[str, Array]
) -> list[list[Sample] | None]:
    _replace_mmcv(model)
    logger = _Logger(model)
    names = [logger.add(layer) for layer in layers]
    if not (wanted := [name for name in names if name]):
        return [None] * len(layers)
    options = onnxruntime.SessionOptions()
    # The graph as written is the reference: fused kernels differ from it, and between processors.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder.absolute()))
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"], enable_fallback=False
    )
    logs = dict(zip(wanted, session.run(wanted, dict(feeds)), strict=True))
    return [_samples(layer, logs[name]) if name else None for layer, name in zip(layers, names, strict=True)]
