"""An ONNX graph's types, shapes, constants and edges, through its nested scopes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, TypeProto, helper, numpy_helper

from alignpool import InputError
from alignpool.model.layers import Shape
from alignpool.model.operations import Array

SMALL_TENSOR = 1024  # elements; shape inference reads the values of nothing larger

# onnxruntime's own operators, as a standard operator with the same result shape and type, and its operands.
_TWINS = {
    "QLinearAdd": ("Add", slice(0, 4, 3)),
    "QLinearMul": ("Mul", slice(0, 4, 3)),
    "QLinearConcat": ("Concat", slice(2, None, 3)),
    "QLinearSigmoid": ("Identity", slice(1)),
    "QLinearLeakyRelu": ("Identity", slice(1)),
    "QLinearSoftmax": ("Identity", slice(1)),
    "QLinearAveragePool": ("AveragePool", slice(1)),
    "QLinearGlobalAveragePool": ("GlobalAveragePool", slice(1)),
    "QLinearConv": ("QLinearConv", slice(None)),
    "QGemm": ("Gemm", slice(0, 4, 3)),
    "NhwcMaxPool": ("MaxPool", slice(1)),
    "QuantizeLinear": ("QuantizeLinear", slice(None)),
    "DequantizeLinear": ("DequantizeLinear", slice(None)),
}


def attributes(node: NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def subgraphs(node: NodeProto) -> list[GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def all_graphs(graph: GraphProto) -> Iterator[GraphProto]:
    yield graph
    for node in graph.node:
        for inner in subgraphs(node):
            yield from all_graphs(inner)


def layout(node: NodeProto) -> str:
    return "NHWC" if node.op_type == "NhwcMaxPool" or attributes(node).get("channels_last") else "NCHW"


def shape_of(kind: TypeProto) -> Shape | None:
    if not kind.tensor_type.HasField("shape"):
        return None
    return tuple(dim.dim_value if dim.dim_value > 0 else None for dim in kind.tensor_type.shape.dim)


def dtype_of(kind: TypeProto) -> np.dtype[Any] | None:
    return helper.tensor_dtype_to_np_dtype(kind.tensor_type.elem_type) if kind.tensor_type.elem_type else None


def _standard(node: NodeProto) -> list[NodeProto]:
    if node.domain != "com.microsoft" or node.op_type not in _TWINS:
        return [node]
    operator, operands = _TWINS[node.op_type]
    inputs, output = node.input[operands], node.output[0]
    if layout(node) == "NCHW":
        return [helper.make_node(operator, inputs, [output], **attributes(node))]
    spatial = range(1, 1 + len(attributes(node).get("kernel_shape", (1, 1))))
    before, after = f"{output}/alignpool/before", f"{output}/alignpool/after"
    return [
        helper.make_node("Transpose", inputs[:1], [before], perm=[0, len(spatial) + 1, *spatial]),
        helper.make_node(operator, [before, *inputs[1:]], [after], **attributes(node)),
        helper.make_node("Transpose", [after], [output], perm=[0, *(axis + 1 for axis in spatial), 1]),
    ]


def inferred(model: ModelProto, shapes: Mapping[str, Shape | None]) -> GraphProto:
    """A twin of the model's graph, with the same tensor names, and every type and shape that ONNX can infer."""
    twin = ModelProto()
    twin.CopyFrom(model)
    for graph in reversed(list(all_graphs(twin.graph))):
        nodes = [standard for node in graph.node for standard in _standard(node)]
        graph.ClearField("node")
        graph.node.extend(nodes)
    for value in twin.graph.input:
        if (shape := shapes.get(value.name)) is not None:
            value.type.CopyFrom(helper.make_tensor_type_proto(value.type.tensor_type.elem_type, shape))
    return onnx.shape_inference.infer_shapes(twin, data_prop=True).graph


def drop_weights(model: ModelProto, folder: Path) -> None:
    """Forget the values of large tensors, and fetch those of small ones from a side file, where there is one."""
    for graph in all_graphs(model.graph):
        held = (attribute.t for node in graph.node for attribute in node.attribute if attribute.HasField("t"))
        for tensor in [*graph.initializer, *held]:
            if np.prod(tensor.dims) > SMALL_TENSOR:
                tensor.ClearField("raw_data")
            elif tensor.data_location == TensorProto.EXTERNAL:
                side_file = folder / onnx.external_data_helper.ExternalDataInfo(tensor).location
                if not side_file.exists():
                    raise InputError(f"the model keeps its constants in {side_file}, which is missing")
                tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor, str(folder)), tensor.name))


class Scope:
    """One graph, and through `outer` the graphs around it. `path` leads to it, by node and subgraph indices."""

    def __init__(
        self, graph: GraphProto, twin: GraphProto, outer: "Scope | None" = None, path: tuple[tuple[int, int], ...] = ()
    ) -> None:
        self.graph, self.path = graph, path
        self._twin, self._outer = twin, outer
        self._types = {value.name: value.type for value in [*twin.value_info, *twin.output, *twin.input]}
        self._sources: dict[str, NodeProto | TensorProto | None] = {
            **dict.fromkeys(value.name for value in graph.input),
            **{tensor.name: tensor for tensor in graph.initializer},
            **{name: node for node in graph.node for name in node.output},
        }
        self._readers: dict[str, list[NodeProto | None]] = defaultdict(list)
        for node in graph.node:
            for name in node.input:
                self._readers[name].append(node)
            for inner in (inner for body in subgraphs(node) for inner in all_graphs(body)):
                for name in (name for reader in inner.node for name in reader.input):
                    self._readers[name].append(None)
        for value in graph.output:
            self._readers[value.name].append(None)

    def walk(self) -> Iterator[tuple["Scope", NodeProto]]:
        """Every node, in this graph and below, with its scope."""
        twins = (node for node in self._twin.node if subgraphs(node))
        for index, node in enumerate(self.graph.node):
            yield self, node
            if bodies := subgraphs(node):
                for branch, pair in enumerate(zip(bodies, subgraphs(next(twins)), strict=True)):
                    yield from Scope(*pair, self, (*self.path, (index, branch))).walk()

    def _owner(self, name: str) -> "Scope":
        return self if name in self._sources or self._outer is None else self._outer._owner(name)

    def type(self, name: str) -> TypeProto:
        owner = self._owner(name)
        if isinstance(tensor := owner._sources.get(name), TensorProto):
            return helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        return owner._types.get(name, TypeProto())

    def producer(self, name: str) -> NodeProto:
        """The node that writes a tensor; an empty one for inputs and weights."""
        source = self._owner(name)._sources.get(name)
        return source if isinstance(source, NodeProto) else NodeProto()

    def readers(self, name: str) -> list[NodeProto]:
        """The nodes that read a tensor. An empty one stands for a subgraph, or for the graph's own outputs."""
        return [reader or NodeProto() for reader in self._readers[name]]

    def constant(self, name: str) -> Array | None:
        source = self._owner(name)._sources.get(name)
        if isinstance(source, NodeProto) and source.op_type == "Identity":
            return self.constant(source.input[0])
        if isinstance(source, NodeProto) and source.op_type == "Constant":
            source = helper.get_attribute_value(source.attribute[0])
            if not isinstance(source, TensorProto):
                return np.asarray(source)
        if isinstance(source, TensorProto) and np.prod(source.dims) <= SMALL_TENSOR:
            return numpy_helper.to_array(source)
        return None
