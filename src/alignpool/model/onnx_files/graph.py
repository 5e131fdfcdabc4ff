"""An ONNX graph's types, shapes, constants and edges, through its nested scopes."""

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, TypeProto, helper, numpy_helper

from alignpool import InputError
from alignpool.model.layers import Route, Shape, known
from alignpool.model.operations import Array

STANDARD = ("", "ai.onnx")
CONVERSIONS = ("QuantizeLinear", "DequantizeLinear")
BINARY_ON_CODES = ("QLinearAdd", "QLinearMul")  # each operand, and then the result, has a scale and a zero point

SMALL_TENSOR = 1024  # elements; a larger tensor is weights, unless it may hold a resize's indices or its shares
MAX_INDICES = 1 << 24
MAX_FOLDS = 64  # nodes in a row that compute a constant
_EVALUATED_CONVERSIONS = 19  # the first opset in which ONNX's evaluator has both; the earlier ones mean the same

# What exporters compute constants with. The result of `_FILLERS` has as many elements as their operands' values say.
_FILLERS = ("ConstantOfShape", "Expand", "Range")
_FOLDED = re.compile(
    "Constant|Identity|Cast(Like)?|Reshape|(S|Uns)queeze|Concat|Slice|Gather|Transpose|Add|Sub|Mul|Div|Mod|Neg|Abs|"
    "Floor|Ceil|Clip|Min|Max|Where|Equal|(Less|Greater)(OrEqual)?|Not|And|Xor|(Q|Deq)uantizeLinear|"
    + "|".join(_FILLERS)
)


def opset_of(model: ModelProto) -> int:
    return max((entry.version for entry in model.opset_import if entry.domain in STANDARD), default=0)


def operator_of(node: NodeProto) -> str:
    """What a node does, whether to reals or to codes."""
    return str(node.op_type).removeprefix("QLinear")


def operands_of(node: NodeProto) -> list[str]:
    """A node's inputs without their scales and zero points."""
    if node.op_type in BINARY_ON_CODES:
        return list(node.input[0:4:3])
    return list(node.input[:1] if node.op_type in CONVERSIONS else node.input)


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


def dtype_of(kind: TypeProto) -> np.dtype[np.generic] | None:
    return helper.tensor_dtype_to_np_dtype(kind.tensor_type.elem_type) if kind.tensor_type.elem_type else None


def _is_weights(tensor: TensorProto) -> bool:
    may_index = tensor.data_type == TensorProto.INT64 or len(tensor.dims) == 1
    return math.prod(tensor.dims) > (MAX_INDICES if may_index else SMALL_TENSOR)


def drop_weights(model: ModelProto, folder: Path) -> None:
    """Forget the values of large tensors, and fetch those of small ones from a side file, where there is one."""
    for graph in all_graphs(model.graph):
        held = (attribute.t for node in graph.node for attribute in node.attribute if attribute.HasField("t"))
        for tensor in [*graph.initializer, *held]:
            if _is_weights(tensor):
                tensor.ClearField("raw_data")
            elif tensor.data_location == TensorProto.EXTERNAL:
                side_file = folder / onnx.external_data_helper.ExternalDataInfo(tensor).location
                if not side_file.exists():
                    raise InputError(f"the model keeps its constants in {side_file}, which is missing")
                tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor, str(folder)), tensor.name))


class Scope:
    """One graph, and through `outer` the graphs around it. `twin` is the same graph with inferred types."""

    def __init__(
        self, graph: GraphProto, twin: GraphProto, opset: int, outer: "Scope | None" = None, route: Route = ()
    ) -> None:
        self.graph, self.opset, self.route = graph, opset, route
        self._constants: dict[str, Array | None] = {}
        self._twin, self._outer = twin, outer
        self._types = {value.name: value.type for value in [*twin.value_info, *twin.output, *twin.input]}
        self._sources: dict[str, NodeProto | TensorProto | None] = {
            **dict.fromkeys(value.name for value in graph.input),
            **{tensor.name: tensor for tensor in graph.initializer},
            **{name: node for node in graph.node for name in node.output},
        }
        self._readers: dict[str, list[NodeProto]] = defaultdict(list)
        elsewhere = [value.name for value in graph.output]
        for node in graph.node:
            for name in node.input:
                self._readers[name].append(node)
            inner = (each for body in subgraphs(node) for each in all_graphs(body))
            elsewhere += [name for each in inner for reader in each.node for name in reader.input]
        for name in elsewhere:
            self._readers[name].append(NodeProto())

    def walk(self) -> Iterator[tuple["Scope", NodeProto]]:
        """Every node, in this graph and below, with its scope."""
        twins = (node for node in self._twin.node if subgraphs(node))
        for index, node in enumerate(self.graph.node):
            yield self, node
            if bodies := subgraphs(node):
                for branch, pair in enumerate(zip(bodies, subgraphs(next(twins)), strict=True)):
                    yield from Scope(*pair, self.opset, self, (*self.route, (index, branch))).walk()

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
        return self._readers[name]

    def users(self, name: str, through: Collection[str] = CONVERSIONS) -> list[NodeProto]:
        """The nodes that use a tensor's values, seen through nodes of those kinds."""
        found, names = [], [name]
        for tensor in names:
            for node in self.readers(tensor):
                if node.op_type not in (*through, "Shape"):
                    found.append(node)
                elif node.op_type != "Shape" and node.output[0] not in names:
                    names.append(node.output[0])
        return found

    def origin(self, name: str, through: Collection[str] = CONVERSIONS) -> list[NodeProto]:
        """The node that computes a tensor's values, and then the nodes of those kinds that hand them on."""
        path = [self.producer(name)]
        while path[0].op_type in through and path[0] not in path[1:]:  # a damaged graph may hold a cycle
            path.insert(0, self.producer(path[0].input[0]))
        return path

    def varies(self, name: str) -> bool:
        """Whether a tensor follows from the values of the model's inputs, and not from their shapes alone."""
        waiting, seen = [name], {name, ""}
        for tensor in waiting:
            source = self._owner(tensor)._sources.get(tensor)
            if source is None:
                return True
            if isinstance(source, NodeProto) and source.op_type not in ("Shape", "Size"):
                waiting += set(source.input) - seen
                seen.update(source.input)
        return False

    def size_varies(self, name: str) -> bool:
        """Whether a map is cut, padded or resized by amounts that vary. Its batch may be a count of boxes anyway."""
        names = [name]
        for tensor in names:
            node, shape = self.producer(tensor), shape_of(self.type(tensor))
            if shape is not None and known(shape[1:]):
                break
            if node.op_type in ("Slice", "Pad", "Resize") and any(map(self.varies, filter(None, node.input[1:]))):
                return True
            names += set(node.input[:1]) - set(names)
        return False

    def constant(self, name: str, depth: int = 0) -> Array | None:
        """A tensor's value, if the file gives it or computes it from constants and known shapes."""
        owner = self._owner(name)
        if name not in owner._constants:
            source, value = owner._sources.get(name), None
            if isinstance(source, TensorProto) and not _is_weights(source):
                value = numpy_helper.to_array(source)
            elif isinstance(source, NodeProto) and source.domain in STANDARD and depth < MAX_FOLDS:
                value = owner._folded(source, depth + 1)
            owner._constants[name] = value
        return owner._constants[name]

    def _folded(self, node: NodeProto, depth: int) -> Array | None:
        given = attributes(node)
        if node.op_type == "Shape":
            value = self.constant(node.input[0], depth)  # inference may not know the shape of what is folded here
            shape = shape_of(self.type(node.input[0])) if value is None else value.shape
            sizes = (shape or (None,))[given.get("start") : given.get("end")]
            return np.array(sizes) if sizes and known(sizes) else None
        if isinstance(held := given.get("value"), TensorProto) and node.op_type == "Constant":
            return None if _is_weights(held) else numpy_helper.to_array(held)
        if not _FOLDED.fullmatch(node.op_type):
            return None
        values = {}
        for name in filter(None, node.input):
            if (value := self.constant(name, depth)) is None:
                return None
            values[name] = value
        sizes_given = list(values.values())[node.op_type == "Expand" :] if node.op_type in _FILLERS else []
        if any(np.abs(sizes, dtype=float).prod() > MAX_INDICES for sizes in sizes_given):
            return None
        from onnx.reference import ReferenceEvaluator  # slow to import, and most models compute no constant

        opset = max(self.opset, _EVALUATED_CONVERSIONS) if node.op_type in CONVERSIONS else self.opset
        # Given a bare node, the evaluator would take it for one of the latest opset.
        graph = helper.make_graph([node], "", [], [helper.make_empty_tensor_value_info(node.output[0])])
        with warnings.catch_warnings(action="ignore"), suppress(RuntimeError, TypeError):  # it lacks some early forms
            [result] = ReferenceEvaluator(graph, opsets={"": opset}).run(None, values)
            return np.asarray(result)
        return None
