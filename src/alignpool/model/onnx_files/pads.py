"""A Pad before a pool, as the pool's own padding. Exporters write TensorFlow's "same" padding that way."""

from dataclasses import replace

import numpy as np
from onnx import NodeProto

from alignpool.model.layers import UNFOLDED_PAD, Fault, Layer, Tensor
from alignpool.model.onnx_files import codes
from alignpool.model.onnx_files.graph import Scope, attributes
from alignpool.model.pools import Window


def _pads(scope: Scope, pad: NodeProto) -> tuple[list[list[int]], float] | None:
    """The (before, after) of each axis and the value, if both are constants."""
    given = attributes(pad)
    amounts, filling, axes = [*pad.input, "", "", ""][1:4]
    pads = scope.constant(amounts) if amounts else given.get("pads")
    value = scope.constant(filling) if filling else given.get("value", 0)
    if pads is None or value is None or axes or given.get("mode", b"constant") != b"constant":
        return None
    # A quantiser turns -inf into a code times an infinite scale.
    return np.reshape(pads, (2, -1)).T.tolist(), float(np.nan_to_num(value, nan=-np.inf).item())


def _least(scope: Scope, x: Tensor) -> float:
    """A real value that no cell of the map is below."""
    if x.quantization:
        return float(x.quantization.span[0])
    bounds = codes.real_bounds(scope, scope.producer(x.name))
    return bounds[0] if bounds else -np.inf


def with_pad(scope: Scope, pool: NodeProto, layer: Layer, window: Window) -> Layer:
    """The pool's layer, from before its Pad if it has one that the block can take over."""
    path = [*scope.origin(pool.input[0]), pool]
    if path[0].op_type != "Pad":
        return layer
    whole = codes.layer_of(scope, layer.name, layer.operator, [path], lambda: window)
    if whole.operation and (found := _pads(scope, path[0])):
        [x], (pads, value) = whole.maps, found
        if x.quantization and x.name == path[0].input[0]:  # the Pad works on the codes themselves
            value = float(x.quantization.real(value))
        if padded := window.after_pad(pads, value, _least(scope, x)):
            if layer.maps[0].quantization not in (x.quantization, None):
                whole.runtime_fault = Fault("the quantiser gave the padded tensor a scale of its own")
            return replace(whole, operation=padded)
    layer.notes.append(UNFOLDED_PAD)
    return layer
