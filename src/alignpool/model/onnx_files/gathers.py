"""Layers that PyTorch's default exporter writes as a GatherND of a map's cells, and arithmetic on those.

An adaptive average whose bins differ gathers every bin, and then takes a mean or adds the cells up one by one.
A "nearest-exact" resize is the gather alone. The indices tell which it is, so no exporter's marks are needed.
"""

import numpy as np
from onnx import NodeProto

from alignpool import InputError
from alignpool.model.layers import Layer, Operation
from alignpool.model.onnx_files import codes
from alignpool.model.onnx_files.graph import CONVERSIONS, Scope, attributes, operator_of, shape_of
from alignpool.model.onnx_files.operators import ROUNDING
from alignpool.model.operations import Adaptive, Array, Sizes
from alignpool.model.resizes import Resize

_SPATIAL_FIRST = ([2, 3, 0, 1], [2, 0, 1])
_SUMMING = (*CONVERSIONS, "Transpose", "Where", "QLinearWhere", "Gather", "Add", "QLinearAdd")


def _bin_cells(size: int, bins: int, longest: int) -> Array:
    """For each bin, so many cells from its first. A mask then clears those past its end."""
    return np.minimum(np.arange(bins)[:, None] * size // bins + np.arange(longest), size - 1)


def _is_grid(indices: Array, rows: Array, columns: Array) -> bool:
    grid = np.stack(np.meshgrid(rows, columns, indexing="ij"), -1)
    return np.array_equal(indices.ravel(), grid.ravel())


def _mean(scope: Scope, gather: NodeProto) -> list[NodeProto]:
    """The nodes from the gather to the one that turns its cells into means, if there is just one such."""
    nodes, seen = [gather], set()
    ends: list[NodeProto] = []
    for node in nodes:
        for reader in scope.readers(node.output[0]):
            if (name := "".join(reader.output[:1])) not in seen:
                seen.add(name)
                (nodes if reader.op_type in _SUMMING else ends).append(reader)
    ends = [end for end in ends if end.op_type != "Shape"]
    return [*nodes, *ends] if len(ends) == 1 and ends[0].op_type in ("Div", "ReduceMean") else []


def _resize(indices: Array, cells: Sizes) -> Operation:
    outputs = indices.shape[:-1]
    if len(outputs) == len(cells) == 2:
        nearest = ((2 * np.arange(m) + 1) * n // (2 * m) for n, m in zip(cells, outputs, strict=True))
        if _is_grid(indices, *nearest):
            return Resize(mode="nearest", coordinates="half_pixel", amounts=outputs, axes=(2, 3))
    raise InputError("it gathers a map's cells in a pattern that is neither an adaptive pool nor a resize by size")


def find(scope: Scope, node: NodeProto) -> tuple[Layer, list[NodeProto]] | None:
    """The layer that starts with this node, and all of its nodes."""
    if node.op_type != "GatherND":
        return None
    before = scope.origin(node.input[0])
    if before[0].op_type != "Transpose" or attributes(before[0]).get("perm") not in _SPATIAL_FIRST:
        return None
    if scope.varies(node.input[1]):
        return None
    cells = tuple(filter(None, (shape_of(scope.type(before[0].input[0])) or ())[2:]))
    if (indices := scope.constant(node.input[1])) is None:
        indices = np.empty(0)  # they follow from a shape that is open, so they match no pattern
    if indices.ndim == 5 and len(cells) == 2 and (summing := _mean(scope, node)):
        bins, longest = indices.shape[0:4:2], indices.shape[1:4:2]
        if _is_grid(indices, *map(_bin_cells, cells, bins, longest)):
            pool, path = Adaptive(average=True, output_size=bins, rounding=ROUNDING), before + summing
            layer = codes.layer_of(scope, codes.group_name(path[-1]), "AdaptiveAvgPool", [path], lambda: pool)
            if any(operator_of(each) == "QuantizeLinear" for each in summing):
                layer.runtime_fault = "the model rounds its partial sums to 8 bits"
            return layer, summing
    after = [user for user in scope.users(node.output[0]) if user.op_type == "Transpose"][:1]
    path = [*before, node, *after]
    return codes.layer_of(scope, codes.group_name(path[-1]), "GatherND", [path], lambda: _resize(indices, cells)), []
