"""Layers that PyTorch's default exporter writes as a GatherND of a map's cells, and arithmetic on those.

An adaptive average whose bins differ gathers every bin, and then takes a mean or adds the cells up one by one.
A "nearest-exact" resize is the gather alone, and a 1-D linear resize blends two gathers. The indices tell which it
is, so no exporter's marks are needed.
"""

from collections.abc import Callable

import numpy as np
from onnx import NodeProto

from alignpool import InputError
from alignpool.model import fitting
from alignpool.model.layers import WRONG_NEIGHBOUR, Fault, Layer, Operation, known
from alignpool.model.onnx_files import codes
from alignpool.model.onnx_files.graph import CONVERSIONS, Scope, attributes, operands_of, operator_of, shape_of
from alignpool.model.onnx_files.operators import ROUNDING
from alignpool.model.operations import Array, Sizes
from alignpool.model.pools import Adaptive

Group = tuple[Layer, list[NodeProto]]  # a layer, and the nodes that it stands for

_SPATIAL_FIRST = ([2, 3, 0, 1], [2, 0, 1])
_MOVING = (*CONVERSIONS, "Transpose")
_SUMMING = (*_MOVING, "Where", "QLinearWhere", "Gather", "Add", "QLinearAdd")
_ROUNDED = Fault("the model rounds its partial results to 8 bits")


def _lead(scope: Scope, gather: NodeProto) -> list[NodeProto]:
    """The nodes from a map to this one, if it is a gather of the map's cells at fixed places."""
    if gather.op_type != "GatherND" or scope.varies(gather.input[1]):
        return []
    path = [*scope.origin(gather.input[0]), gather]
    return path if path[0].op_type == "Transpose" and attributes(path[0]).get("perm") in _SPATIAL_FIRST else []


def _cells_and_indices(scope: Scope, lead: codes.Path) -> tuple[Sizes, Array]:
    cells, indices = (shape_of(scope.type(lead[0].input[0])) or ())[2:], scope.constant(lead[-1].input[1])
    if indices is None or not cells or not known(cells):
        raise InputError(
            "it gathers a map's cells, and what that computes depends on a size that is open; give --shape"
        )
    return tuple(filter(None, cells)), indices


def _is_grid(indices: Array, *axes: Array) -> bool:
    return np.array_equal(indices.ravel(), np.stack(np.meshgrid(*axes, indexing="ij"), -1).ravel())


def _group(
    scope: Scope, operator: str, path: codes.Path, inner: list[NodeProto], read: Callable[[], Operation]
) -> Group:
    layer = codes.layer_of(scope, codes.group_name(path[-1]), operator, [path], read)
    layer.runtime_fault = _ROUNDED if codes.rounds(inner) else None
    return layer, inner


def _bin_cells(size: int, bins: int, longest: int) -> Array:
    """For each bin, so many cells from its first. A mask then clears those past its end."""
    return np.minimum(np.arange(bins)[:, None] * size // bins + np.arange(longest), size - 1)


def _mean(scope: Scope, lead: list[NodeProto]) -> Group | None:
    """An adaptive average, if just one node turns the gathered cells into means."""
    nodes, seen = lead[-1:], set()
    ends: list[NodeProto] = []
    for node in nodes:
        for reader in scope.readers(node.output[0]):
            if (name := "".join(reader.output[:1])) not in seen and reader.op_type != "Shape":
                seen.add(name)
                (nodes if reader.op_type in _SUMMING else ends).append(reader)
    indices = scope.constant(lead[-1].input[1])
    if indices is None or indices.ndim != 5 or [end.op_type for end in ends] not in (["Div"], ["ReduceMean"]):
        return None

    def read() -> Operation:
        cells, indices = _cells_and_indices(scope, lead)
        bins, longest = indices.shape[0:4:2], indices.shape[1:4:2]
        if not _is_grid(indices, *map(_bin_cells, cells, bins, longest)):
            raise InputError(fitting.NO_PATTERN)
        return Adaptive(average=True, output_size=bins, rounding=ROUNDING)

    return _group(scope, "AdaptiveAvgPool", lead[:-1] + nodes + ends, nodes + ends, read)


def _only_user(scope: Scope, node: NodeProto, operator: str) -> NodeProto | None:
    users = [user for user in scope.users(node.output[0], _MOVING) if operator_of(user) == operator]
    return users[0] if len(users) == 1 else None


def _blend(scope: Scope, lead: list[NodeProto]) -> Group | None:
    """A 1-D linear resize: left + (right − left) × shares."""
    difference = _only_user(scope, lead[-1], "Sub")
    product = difference and _only_user(scope, difference, "Mul")
    total = product and _only_user(scope, product, "Add")
    if not (difference and product and total):
        return None
    right, left = (scope.origin(name, _MOVING) for name in difference.input)
    leads = _lead(scope, left[0]), _lead(scope, right[0])
    if not all(leads) or leads[0][0].input != leads[1][0].input:
        return None
    if left[0] not in (scope.origin(name, _MOVING)[0] for name in operands_of(total)):
        return None

    def read() -> Operation:
        (cells, before), (_, after) = (_cells_and_indices(scope, each) for each in leads)
        shares = codes.real_constant(scope, product)
        if shares is None or not before.shape == after.shape == (*shares.shape, 1) or shares.ndim != 1:
            raise InputError(fitting.NO_PATTERN)
        return fitting.linear(cells[0], before[:, 0] + (after - before)[:, 0] * shares)

    inner = [*left, *right, *scope.origin(operands_of(product)[0]), product]
    return _group(scope, "Resize", [*leads[0], *left[1:], total], inner, read)


def _copy(scope: Scope, lead: list[NodeProto]) -> Group:
    """A nearest resize, or else a gather that the block does not have."""

    def read() -> Operation:
        cells, indices = _cells_and_indices(scope, lead)
        if not indices.size or indices.shape[len(cells) :] != (len(cells),):
            raise InputError(fitting.NO_PATTERN)
        picks = [indices[:, 0]] if len(cells) == 1 else [indices[:, 0, 0], indices[0, :, 1]]
        if not _is_grid(indices, *picks):
            raise InputError(fitting.NO_PATTERN)
        return fitting.nearest(cells, picks)

    after = [user for user in scope.users(lead[-1].output[0]) if user.op_type == "Transpose"][:1]
    layer, nodes = _group(scope, "GatherND", lead + after, lead[-1:], read)
    layer.runtime_fault = WRONG_NEIGHBOUR
    return layer, nodes


def find(scope: Scope, node: NodeProto) -> Group | None:
    """The layer that this node gathers for."""
    lead = _lead(scope, node)
    return (_mean(scope, lead) or _blend(scope, lead) or _copy(scope, lead)) if lead else None
