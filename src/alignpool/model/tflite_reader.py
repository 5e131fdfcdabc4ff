"""The layers of a TFLite model, and one run of it in LiteRT."""

import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from alignpool import InputError
from alignpool.model.layers import CUSTOM_POOL, Input, Layer, Quantization, Sample, Shape
from alignpool.model.operations import Array, Global, Window, is_spatial


def _names(enumeration: type) -> dict[int, str]:
    return {value: name for name, value in vars(enumeration).items() if name.isupper()}


_OPERATORS, _TYPES, _ACTIVATIONS = map(
    _names, [schema.BuiltinOperator, schema.TensorType, schema.ActivationFunctionType]
)
_REDUCTIONS = ("MEAN", "REDUCE_MAX")
_ROUNDING = "half_away"


def _text(name: bytes | None) -> str:
    return (name or b"").decode(errors="replace")


def _dtype(tensor: Any) -> str:
    return _TYPES[tensor.type].lower()


def _shape(tensor: Any) -> Shape:
    sizes = tensor.shape if tensor.shapeSignature is None else tensor.shapeSignature
    return () if sizes is None else tuple(int(size) if size > 0 else None for size in sizes)


def _quantization(tensor: Any) -> Quantization | None:
    if "float" in _dtype(tensor):
        return None
    given = tensor.quantization or schema.QuantizationParametersT()
    return Quantization.checked(_dtype(tensor), given.scale if np.size(given.scale) else None, given.zeroPoint)


def _input(tensor: Any) -> Input:
    dtype = _dtype(tensor)
    quantization = _quantization(tensor) if dtype in ("int8", "uint8") else None
    return Input(_text(tensor.name), _shape(tensor), np.dtype(np.sctypeDict.get(dtype, object)), quantization)


def _window(layer: Layer, options: Any) -> Window:
    activation = _ACTIVATIONS[options.fusedActivationFunction]
    if activation not in ("NONE", "RELU", "RELU6", "RELU_N1_TO_1"):
        raise InputError(f"the block has no fused {activation}")
    layer.activation = None if activation == "NONE" else activation.lower()
    layer.same_rounding = True
    if layer.input and layer.output and layer.input[1:] != layer.output[1:]:
        layer.input = layer.output._replace(dtype=layer.input.dtype)
        layer.notes.append(
            "its output's scale or zero point differs; LiteRT does not rescale, so neither does the block"
        )
    return Window(
        average=layer.operator == "AVERAGE_POOL_2D",
        kernel=(options.filterHeight, options.filterWidth),
        stride=(options.strideH, options.strideW),
        dilation=(1, 1),
        padding="SAME_UPPER" if options.padding == schema.Padding.SAME else "VALID",
        layout="NHWC",
        rounding=_ROUNDING,
    )


class TfliteModel:
    runtime = "LiteRT"

    def __init__(self, path: Path) -> None:
        self._content = path.read_bytes()
        if not schema.Model.ModelBufferHasIdentifier(self._content, 0):
            raise InputError(f"{path} is not a TFLite model: it lacks the mark TFL3")
        self._model = schema.ModelT.InitFromPackedBuf(self._content, 0)
        main = self._model.subgraphs[0]
        self.inputs = [_input(main.tensors[index]) for index in main.inputs]

    def _operator(self, node: Any) -> str:
        code = self._model.operatorCodes[node.opcodeIndex]
        return _text(code.customCode) or _OPERATORS.get(max(code.builtinCode, code.deprecatedBuiltinCode), "")

    def _axes(self, tensor: Any) -> tuple[int, ...]:
        buffer = self._model.buffers[tensor.buffer]
        # A large model keeps its buffers behind the flatbuffer.
        data = self._content[buffer.offset : buffer.offset + buffer.size] if buffer.data is None else buffer.data
        return tuple(np.frombuffer(data, _dtype(tensor)).tolist())

    def _layer(self, graph: Any, node: Any, nested: bool) -> Layer | None:
        operator = self._operator(node)
        if operator not in _REDUCTIONS and not re.search(CUSTOM_POOL, operator):
            return None
        x, y = graph.tensors[node.inputs[0]], graph.tensors[node.outputs[0]]
        axes = self._axes(graph.tensors[node.inputs[1]]) if operator in _REDUCTIONS else ()
        # The last axis holds the channels, and a mean over those is a normalisation's.
        if operator in _REDUCTIONS and (
            not is_spatial(axes, len(_shape(x)), "NHWC") or axes in [(-1,), (len(_shape(x)) - 1,)]
        ):
            return None
        layer = Layer(
            name=_text(y.name) or f"tensor {node.outputs[0]}",
            operator=operator,
            place=node,
            nested=nested,
            shape=_shape(x),
        )
        try:
            if operator not in (*_REDUCTIONS, "MAX_POOL_2D", "AVERAGE_POOL_2D"):
                raise InputError(f"the block has no {operator}")
            layer.input, layer.output = _quantization(x), _quantization(y)
            if operator in _REDUCTIONS:
                keep = bool(node.builtinOptions and node.builtinOptions.keepDims)
                layer.operation = Global(average=operator == "MEAN", axes=axes, rounding=_ROUNDING, keep_axes=keep)
            else:
                layer.operation = _window(layer, node.builtinOptions)
        except InputError as error:
            layer.unsupported = str(error)
        return layer

    def layers(self, shapes: Mapping[str, Shape | None]) -> list[Layer]:
        found = [
            self._layer(graph, node, nested=index > 0)
            for index, graph in enumerate(self._model.subgraphs)
            for node in graph.operators or []
        ]
        return [layer for layer in found if layer]

    def run(self, layers: Sequence[Layer], feeds: Mapping[str, Array]) -> list[list[Sample] | None]:
        with warnings.catch_warnings(action="ignore"):  # that keeping every tensor is meant for debugging
            interpreter = Interpreter(
                model_content=self._content,
                num_threads=1,
                experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
                experimental_preserve_all_tensors=True,
            )
        indices = self._model.subgraphs[0].inputs
        for index, input in zip(indices, self.inputs, strict=True):
            interpreter.resize_tensor_input(index, feeds[input.name].shape)
        interpreter.allocate_tensors()
        for index, input in zip(indices, self.inputs, strict=True):
            interpreter.set_tensor(index, feeds[input.name])
        interpreter.invoke()
        tensor = interpreter.get_tensor
        # LiteRT does not tell whether or how often another subgraph ran.
        return [
            None
            if layer.nested or layer.unsupported
            else [Sample(tensor(layer.place.inputs[0]), None, tensor(layer.place.outputs[0]))]
            for layer in layers
        ]
