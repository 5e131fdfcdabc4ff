"""The layers of a TFLite model, and one run of it in LiteRT."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from alignpool import InputError
from alignpool.model.layers import (
    SPATIAL,
    UNFOLDED_PAD,
    WRONG_NEIGHBOUR,
    Fault,
    Layer,
    Operation,
    Quantization,
    Sample,
    Shape,
    Tensor,
)
from alignpool.model.operations import Array
from alignpool.model.pools import Global, Window, pooled_layout
from alignpool.model.resizes import Resize


def _names(enumeration: type) -> dict[int, str]:
    return {value: name for name, value in vars(enumeration).items() if name.isupper()}


_OPERATORS, _TYPES, _ACTIVATIONS = map(
    _names, [schema.BuiltinOperator, schema.TensorType, schema.ActivationFunctionType]
)
_REDUCTIONS = ("MEAN", "REDUCE_MAX")
_OTHER_REDUCTIONS = ("SUM", "REDUCE_MIN", "REDUCE_PROD")
_ROUNDING = "half_away"


def _text(name: bytes | None) -> str:
    return (name or b"").decode(errors="replace")


def _dtype(tensor: schema.TensorT) -> str:
    return _TYPES[tensor.type].lower()


def _shape(tensor: schema.TensorT) -> Shape:
    sizes = tensor.shape if tensor.shapeSignature is None else tensor.shapeSignature
    return () if sizes is None else tuple(int(size) if size > 0 else None for size in sizes)


def _quantization(tensor: schema.TensorT) -> Quantization | None:
    if "float" in _dtype(tensor):
        return None
    given = tensor.quantization or schema.QuantizationParametersT()
    return Quantization.checked(_dtype(tensor), given.scale if np.size(given.scale) else None, given.zeroPoint)


def _tensor(graph: schema.SubGraphT, index: int) -> Tensor:
    tensor = graph.tensors[index]
    dtype = str(np.dtype(np.sctypeDict.get(_dtype(tensor), object)))
    return Tensor(_text(tensor.name) or f"tensor {index}", _shape(tensor), dtype, index=int(index))


def _keep_codes(layer: Layer) -> None:
    """LiteRT's pools and resizes work on the codes as they are."""
    source, target = layer.maps[0].quantization, layer.output.quantization
    if source and target and source[1:] != target[1:]:
        layer.maps[0].quantization = target._replace(dtype=source.dtype)
        layer.notes.append(
            "its output's scale or zero point differs; LiteRT does not rescale, so neither does the block"
        )


def _resize(layer: Layer, options: schema.ResizeBilinearOptionsT | None) -> Resize:
    corners, centres = (bool(options and getattr(options, name)) for name in ("alignCorners", "halfPixelCenters"))
    if corners and centres:
        raise InputError("it sets both align_corners and half_pixel_centers")
    _keep_codes(layer)
    nearest = "NEAREST" in layer.operator
    if nearest:
        layer.runtime_fault = WRONG_NEIGHBOUR
    elif layer.maps[0].quantization:
        layer.runtime_fault = Fault("its built-in kernel steps through the map with only 10 fraction bits")
    coordinates = "align_corners" if corners else "half_pixel" if centres else "asymmetric"
    return Resize(mode="nearest" if nearest else "bilinear", coordinates=coordinates, layout="NHWC", axes=(1, 2))


def _window(layer: Layer, options: schema.Pool2DOptionsT) -> Window:
    activation = _ACTIVATIONS[options.fusedActivationFunction]
    if activation not in ("NONE", "RELU", "RELU6", "RELU_N1_TO_1"):
        raise InputError(f"the block has no fused {activation}")
    layer.activation = None if activation == "NONE" else activation.lower()
    layer.same_rounding = True
    _keep_codes(layer)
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
    terms: Mapping[str, str] = MappingProxyType({"kernel": "the filter"})

    def __init__(self, path: Path) -> None:
        self._content = path.read_bytes()
        if not schema.Model.ModelBufferHasIdentifier(self._content, 0):
            raise InputError(f"{path} is not a TFLite model: it lacks the mark TFL3")
        self._model = schema.ModelT.InitFromPackedBuf(self._content, 0)
        main = self._model.subgraphs[0]
        self.inputs = [_tensor(main, index) for index in main.inputs]
        for input in self.inputs:
            if input.dtype in ("int8", "uint8"):
                input.quantization = _quantization(main.tensors[input.index])

    def _operator(self, node: schema.OperatorT) -> str:
        code = self._model.operatorCodes[node.opcodeIndex]
        return _text(code.customCode) or _OPERATORS.get(max(code.builtinCode, code.deprecatedBuiltinCode), "")

    def _constant(self, tensor: schema.TensorT) -> Array | None:
        buffer = self._model.buffers[tensor.buffer]
        # A large model keeps its buffers behind the flatbuffer.
        data = self._content[buffer.offset : buffer.offset + buffer.size] if buffer.data is None else buffer.data
        return np.frombuffer(data, _dtype(tensor)) if len(data) else None

    def _axes(self, graph: schema.SubGraphT, node: schema.OperatorT) -> tuple[int, ...]:
        axes = self._constant(graph.tensors[node.inputs[1]])
        return () if axes is None else tuple(axes.tolist())

    def _is_listed(self, graph: schema.SubGraphT, node: schema.OperatorT) -> bool:
        operator = self._operator(node)
        if operator not in (*_REDUCTIONS, *_OTHER_REDUCTIONS):
            return bool(re.search(SPATIAL, operator))
        axes, rank = self._axes(graph, node), len(_shape(graph.tensors[node.inputs[0]]))
        if operator in _OTHER_REDUCTIONS and (rank, len(axes)) != (4, 2):
            return False
        # The last axis holds the channels, and a mean over those is a normalisation's.
        return bool(pooled_layout(axes, rank, "NHWC")) and axes not in [(-1,), (rank - 1,)]

    def _varies(self, graph: schema.SubGraphT, index: int) -> bool:
        """Whether a tensor follows from the values of the graph's inputs, and not from their shapes alone."""
        needed = {index}
        for node in reversed(graph.operators):
            if needed.intersection(np.ravel(node.outputs)) and self._operator(node) != "SHAPE":
                needed.update(np.ravel(node.inputs))
        return not needed.isdisjoint(np.ravel(graph.inputs))

    def _with_pad(self, graph: schema.SubGraphT, layer: Layer, window: Window) -> Window:
        """The pool from before its PAD, if it has one that the block can take over."""
        [x] = layer.maps
        pad = next((node for node in graph.operators if x.index in np.ravel(node.outputs)), None)
        if pad is None or self._operator(pad) not in ("PAD", "PADV2"):
            return window
        source, codes = graph.tensors[pad.inputs[0]], x.quantization
        pads = self._constant(graph.tensors[pad.inputs[1]])
        zero = np.array(codes.zero_point if codes else 0)
        filling = self._constant(graph.tensors[pad.inputs[2]]) if len(pad.inputs) > 2 else zero
        if pads is not None and filling is not None and _quantization(source) == codes:
            value, least = (codes.real(filling), codes.span[0]) if codes else (filling, -np.inf)
            if padded := window.after_pad(pads.reshape(-1, 2).tolist(), value.item(), least):
                layer.maps = [replace(_tensor(graph, pad.inputs[0]), quantization=codes)]
                return padded
        layer.notes.append(UNFOLDED_PAD)
        return window

    def _operation(self, graph: schema.SubGraphT, node: schema.OperatorT, layer: Layer) -> Operation:
        operator, options = layer.operator, node.builtinOptions
        if operator in _REDUCTIONS:
            axes, keep = self._axes(graph, node), bool(options and options.keepDims)
            return Global(average=operator == "MEAN", layout="NHWC", rounding=_ROUNDING, axes=axes, keep_axes=keep)
        if operator in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
            return self._with_pad(graph, layer, _window(layer, options))
        if operator in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"):
            layer.operands = [_tensor(graph, node.inputs[1])]
            layer.operand = self._constant(graph.tensors[node.inputs[1]])
            layer.varies = layer.operand is None and self._varies(graph, node.inputs[1])
            return _resize(layer, options)
        raise InputError(f"the block has no {operator}")

    def _layer(self, number: int, node: schema.OperatorT) -> Layer:
        graph = self._model.subgraphs[number]
        x, y = _tensor(graph, node.inputs[0]), _tensor(graph, node.outputs[0])
        layer = Layer(
            name=y.name, operator=self._operator(node), maps=[x], output=y, route=((0, number),) * (number > 0)
        )
        try:
            for tensor in (x, y):
                tensor.quantization = _quantization(graph.tensors[tensor.index])
            layer.operation = self._operation(graph, node, layer)
        except InputError as error:
            layer.unsupported = str(error)
        return layer

    def layers(self, shapes: Mapping[str, Shape | None]) -> list[Layer]:
        return [
            self._layer(number, node)
            for number, graph in enumerate(self._model.subgraphs)
            for node in graph.operators or []
            if self._is_listed(graph, node)
        ]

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

        def sample(layer: Layer) -> Sample:
            x, y, *size = (interpreter.get_tensor(each.index) for each in (*layer.maps, layer.output, *layer.operands))
            return Sample([x], size[0] if size else None, y)

        # LiteRT does not tell whether or how often another subgraph ran.
        return [None if layer.route else [sample(layer)] for layer in layers]
