"""torchvision's FPN pooler as one layer.

Either exporter writes it as a formula for each box's level, and then for each level a gather of its boxes, a RoiAlign,
and a scatter into the whole result. The block picks the levels itself, and writes each result to its place.
"""

import math
from dataclasses import replace
from typing import NamedTuple

from onnx import NodeProto

from alignpool import InputError
from alignpool.model.layers import Fault, Layer
from alignpool.model.onnx_files import codes, operators
from alignpool.model.onnx_files.graph import CONVERSIONS, Scope, operands_of, operator_of
from alignpool.model.regions import Regions

_SCATTERS = ("ScatterElements", "ScatterND", "Scatter")
_COPIES = (*CONVERSIONS, "Cast", "Identity")
_COLUMNS = (*_COPIES, "Slice", "Gather")
_INDEXING = (*_COPIES, "Squeeze", "Unsqueeze", "Split", "Slice", "Transpose", "Reshape")

# floor(level + log2(side / size) + epsilon), clamped, less the first level, and compared with one map's number.
_FORMULA = ["Div", "Log", "Div", "Add", "Add", "Floor", "Clip", "Sub", "Equal"]
_ROUNDED = Fault("the model rounds the boxes or their areas, which can send a box to another level")


class _Level(NamedTuple):
    """A RoiAlign, the nodes from the table of all boxes to it, and the part of the formula that leads to it."""

    node: NodeProto
    boxes: list[NodeProto]
    canonical: tuple[float, int]
    number: int
    is_reached: bool
    is_rounded: bool


def _merge(scope: Scope, node: NodeProto) -> list[NodeProto]:
    """The chain of scatters that this RoiAlign's result goes into."""
    chain = scope.users(node.output[0], _COPIES)
    if len(chain) != 1 or chain[0].op_type not in _SCATTERS:
        return []
    while (before := scope.origin(chain[0].input[0])[0]).op_type in _SCATTERS and before not in chain:
        chain.insert(0, before)
    while (
        len(after := scope.users(chain[-1].output[0])) == 1 and after[0].op_type in _SCATTERS and after[0] not in chain
    ):
        chain += after
    return chain


def _formula(scope: Scope, picks: str) -> list[NodeProto]:
    """The nodes from a box's side to the indices `picks`, if they are FPN's formula."""
    node = scope.origin(picks, _INDEXING)[0]
    nodes: list[NodeProto] = []
    if node.op_type != "NonZero":
        return []
    for expected in reversed(_FORMULA):
        computed = [name for name in operands_of(node) if name and scope.constant(name) is None]
        node = scope.origin("".join(computed[:1]), _COPIES)[0]
        if len(computed) != 1 or operator_of(node) != expected:
            return []
        nodes.insert(0, node)
    return nodes if scope.origin(node.input[0])[0].op_type == "Sqrt" else []


def _constant(scope: Scope, node: NodeProto) -> float:
    """The one operand of the formula's node that is not computed."""
    value = codes.real_constant(scope, node)
    return math.nan if value is None or value.size != 1 else float(value.item())


def _level(scope: Scope, scatter: NodeProto) -> _Level | None:
    node = scope.origin(scatter.input[2], _COPIES)[0]
    if node.op_type != "RoiAlign":
        return None
    path = scope.origin(node.input[1], _COLUMNS)
    for start, gather in reversed(list(enumerate(path))):
        if gather.op_type in ("Gather", "GatherND") and (formula := _formula(scope, gather.input[1])):
            size, _, base, level, epsilon, _, clip, first, number = formula
            low, high = codes.real_bounds(scope, clip) or (math.nan, math.nan)
            if not math.isclose(_constant(scope, base), math.log(2), rel_tol=0.01) or not low <= high:
                return None
            canonical = _constant(scope, size), round(_constant(scope, level) + _constant(scope, epsilon))
            own = round(_constant(scope, first) + _constant(scope, number))
            readers = [scope.origin(size.input[0])[0], *formula, *path[start:]]
            is_rounded = any(codes.rounds(scope.origin(reader.input[0], _COPIES)) for reader in readers)
            return _Level(node, path[start:], canonical, own, low <= own <= high, is_rounded)
    return None


def _operation(scope: Scope, levels: list[_Level]) -> Regions | None:
    """The levels as one operation, if they differ only in scale and the block's rule gives each its boxes."""
    try:
        each = [operators.operation_of(scope, level.node) for level in levels]
    except InputError:
        return None
    regions = [operation for operation in each if isinstance(operation, Regions)]
    scales = tuple(operation.spatial_scales[0] for operation in regions)
    whole = {
        replace(operation, spatial_scales=scales, canonical=level.canonical)
        for operation, level in zip(regions, levels, strict=True)
    }
    numbers = [level.number for level in levels]
    in_step = numbers == list(range(numbers[0], numbers[-1] + 1)) and scales == tuple(2.0**-n for n in numbers)
    return whole.pop() if len(whole) == 1 and in_step else None


def find(scope: Scope, node: NodeProto) -> tuple[Layer, list[NodeProto]] | None:
    """The pooler that this node is a RoiAlign of, and all of its RoiAligns."""
    merge = _merge(scope, node) if node.op_type == "RoiAlign" else []
    found = [level for scatter in merge if (level := _level(scope, scatter))]
    # With two maps of one scale, the formula sends no box to the second.
    levels = sorted((level for level in found if level.is_reached), key=lambda level: level.number)
    if not levels or len(found) < len(merge) or not (operation := _operation(scope, levels)):
        return None
    paths = [[level.node, merge[-1]] for level in levels]
    layer = codes.layer_of(scope, codes.group_name(merge[-1]), "MultiScaleRoIAlign", paths, lambda: operation)
    table = codes.tensor(scope, levels[0].boxes[0].input[0])
    layer.operands = [codes.source(scope, levels[0].boxes) if "int" in table.dtype else table]
    layer.runtime_fault = _ROUNDED if any(level.is_rounded for level in levels) else operators.SAMPLE_ON_EDGE
    return layer, [level.node for level in found]
