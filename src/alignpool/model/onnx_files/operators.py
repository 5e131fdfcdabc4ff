"""What a single ONNX node computes."""

import re

import numpy as np
from onnx import NodeProto

from alignpool import InputError
from alignpool.model.layers import SPATIAL, WRONG_NEIGHBOUR, Fault, Layer, Operation
from alignpool.model.onnx_files.graph import (
    CONVERSIONS,
    STANDARD,
    Scope,
    attributes,
    layout,
    operands_of,
    operator_of,
    shape_of,
)
from alignpool.model.onnx_files.inference import HALF_PIXEL_OPSET, MMCV_ROI_ALIGN
from alignpool.model.operations import Sizes
from alignpool.model.pools import Global, Window, pooled_layout
from alignpool.model.regions import Regions
from alignpool.model.resizes import Resize

ROUNDING = "half_even"
_WINDOWS = ("MaxPool", "NhwcMaxPool", "AveragePool", "QLinearAveragePool")
_GLOBALS = ("GlobalMaxPool", "GlobalAveragePool", "QLinearGlobalAveragePool")
_REDUCTIONS = ("ReduceMean", "ReduceMax")
_NEAREST = {"round_prefer_floor": "half_down", "round_prefer_ceil": "half_up", "floor": "floor", "ceil": "ceil"}
_COORDINATES = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric", "align_corners")
_TF_NEAREST = {"floor": "half_up", "half_down": "ceil"}  # tf_half_pixel_for_nn lies half a cell past half_pixel
_SIZES_OPSET = 11  # before it, a resize has scales alone, and no choice of coordinates

SAMPLE_ON_EDGE = Fault("its float32 positions misplace a sample on the map's edge, or miscount a bin's", at_ties=True)


def _integers(node: NodeProto, attribute: str, default: Sizes = ()) -> Sizes:
    return tuple(map(int, attributes(node).get(attribute, default)))


def _text(node: NodeProto, attribute: str, default: str) -> str:
    return bytes(attributes(node).get(attribute, default.encode())).decode(errors="replace")


def _axes(scope: Scope, node: NodeProto) -> Sizes:
    given = scope.constant(node.input[1]) if len(node.input) > 1 else attributes(node).get("axes")
    return () if given is None else tuple(map(int, np.ravel(given)))


def _normalises(scope: Scope, node: NodeProto) -> bool:
    """Whether a reduction is a variance, or serves only to be taken off again or to feed a square root."""
    square = scope.origin(node.input[0])[0]
    squares = operator_of(square) == "Pow" or (operator_of(square) == "Mul" and len(set(operands_of(square))) == 1)
    if squares and scope.origin(square.input[0])[0].op_type == "Sub":
        return True
    users = scope.users(node.output[0], through=(*CONVERSIONS, "Expand"))
    after_epsilon = [scope.users(user.output[0]) if operator_of(user) == "Add" else [user] for user in users]
    return bool(users) and all(any(user.op_type in ("Sub", "Sqrt") for user in each) for each in after_epsilon)


def is_listed(scope: Scope, node: NodeProto) -> bool:
    if not node.input or not str(node.op_type).startswith("Reduce") or node.domain not in STANDARD:
        return bool(node.input and re.search(SPATIAL, str(node.op_type)))
    axes, rank = _axes(scope, node), len(shape_of(scope.type(node.input[0])) or ())
    if node.op_type not in _REDUCTIONS and (rank, len(axes)) != (4, 2):
        return False
    if not rank and len(axes) > 1:  # two axes of a tensor that inference cannot reach are most likely a map's
        rank = len(axes) + 2
    return bool(pooled_layout(axes, rank, "NCHW")) and not _normalises(scope, node)


def _window(scope: Scope, node: NodeProto) -> Window:
    if len(node.output) > 1 and node.output[1] and scope.readers(node.output[1]):
        raise InputError("the model uses the indices of the maxima, which the block does not give")
    given = attributes(node)
    kernel = _integers(node, "kernel_shape")
    ones = (1,) * len(kernel)
    auto_pad = _text(node, "auto_pad", "")
    ceil_mode, counted = bool(given.get("ceil_mode")), bool(given.get("count_include_pad"))
    return Window(
        average="Average" in node.op_type,
        kernel=kernel,
        stride=_integers(node, "strides", ones),
        dilation=_integers(node, "dilations", ones),
        padding=_integers(node, "pads", (0, 0) * len(kernel)) if auto_pad in ("", "NOTSET") else auto_pad,
        layout=layout(node),
        rounding=ROUNDING,
        ceil_mode=ceil_mode,
        count_padding=counted,
        count_overhang=node.op_type == "QLinearAveragePool" and ceil_mode and counted,
    )


def _regions(node: NodeProto, opset: int) -> Regions:
    given = attributes(node)
    scales = (given.get("spatial_scale", 1.0),)
    if node.op_type == "MaxRoiPool":
        return Regions(roi_pool=True, output_size=_integers(node, "pooled_shape"), spatial_scales=scales)
    mode = _text(node, "mode", _text(node, "pool_mode", "avg")).lower()
    if node.op_type == MMCV_ROI_ALIGN:
        aligned = bool(given.get("aligned", 1))
    elif mode != "avg":
        raise InputError("ONNX's max mode takes the largest weighted corner; the block takes the largest sample")
    else:
        default = "half_pixel" if opset >= HALF_PIXEL_OPSET else "output_half_pixel"
        aligned = _text(node, "coordinate_transformation_mode", default) == "half_pixel"
    return Regions(
        output_size=(given.get("output_height", 1), given.get("output_width", 1)),
        spatial_scales=scales,
        mode=mode,
        sampling_ratio=given.get("sampling_ratio", 0),
        aligned=aligned,
    )


def amounts_of(scope: Scope, node: NodeProto) -> list[str]:
    """The tensor that holds a resize's sizes, or else its scales. The first Upsample has an attribute instead."""
    return list(node.input[1:] if scope.opset < _SIZES_OPSET else filter(None, node.input[2:]))[-1:]


def _early_rounding(scope: Scope, node: NodeProto) -> str:
    """Before opset 11, onnxruntime rounds up along an axis that shrinks, and down along one that grows."""
    scales = scope.constant(node.input[1]) if len(node.input) > 1 else None
    if scales is None or not any(0 < scale < 1 and 1 / scale % 1 for scale in scales):  # whole steps need no rounding
        return "floor"
    if (scales > 1).any():
        raise InputError("it rounds positions up along one axis, and down along the other")
    return "ceil"


def _resize(scope: Scope, node: NodeProto) -> Resize:
    given, mode = attributes(node), _text(node, "mode", "nearest")
    if mode not in ("nearest", "linear", "bilinear"):
        raise InputError(f"its mode is {mode}; the block has nearest and linear")
    if (policy := _text(node, "keep_aspect_ratio_policy", "stretch")) != "stretch":
        raise InputError(f"its keep_aspect_ratio_policy is {policy}; give it the sizes themselves")
    coordinates = _text(node, "coordinate_transformation_mode", "half_pixel")
    rounding = _NEAREST.get(_text(node, "nearest_mode", "round_prefer_floor"))
    if scope.opset < _SIZES_OPSET:
        coordinates, rounding = "asymmetric", _early_rounding(scope, node) if mode == "nearest" else None
    if coordinates == "tf_half_pixel_for_nn" and mode == "nearest" and rounding in _TF_NEAREST:
        coordinates, rounding = "half_pixel", _TF_NEAREST[rounding]
    if coordinates not in _COORDINATES:
        raise InputError(f"the block has no coordinate_transformation_mode {coordinates}")
    resize = Resize(
        mode="nearest" if mode == "nearest" else "bilinear",
        coordinates=coordinates,
        nearest_rounding=rounding if mode == "nearest" else None,
        by_size=any(node.input[3:]),
        axes=_integers(node, "axes") or None,
        antialias=bool(given.get("antialias")) and mode != "nearest",
    )
    return resize.by(np.array(given["scales"])) if "scales" in given else resize


def operation_of(scope: Scope, node: NodeProto) -> Operation:
    operator = node.op_type
    if node.domain not in (*STANDARD, "com.microsoft") and operator != MMCV_ROI_ALIGN:
        raise InputError(f"it is a custom operator of the domain {node.domain}")
    if operator in _WINDOWS:
        return _window(scope, node)
    if operator in _GLOBALS:
        return Global(average="Average" in operator, layout=layout(node), rounding=ROUNDING)
    if operator in _REDUCTIONS:
        axes, keep = _axes(scope, node), bool(attributes(node).get("keepdims", 1))
        return Global(average="Mean" in operator, layout="NCHW", rounding=ROUNDING, axes=axes, keep_axes=keep)
    if operator in ("RoiAlign", "MaxRoiPool", MMCV_ROI_ALIGN):
        return _regions(node, scope.opset)
    if operator in ("Resize", "Upsample"):
        return _resize(scope, node)
    raise InputError(f"the block has no {operator}")


def runtime_fault(layer: Layer) -> Fault | None:
    """How onnxruntime is known to depart from the definition of this single node."""
    match operation := layer.operation:
        case Window(padding="SAME_UPPER" | "SAME_LOWER"):
            if max(operation.dilation) > 1 or np.greater(operation.stride, operation.kernel).any():
                return Fault("its auto_pad departs from ONNX's with a dilation, or with a stride past the kernel")
        case Resize(mode="nearest"):
            return WRONG_NEIGHBOUR
        case Resize() if (codes := layer.maps[0].quantization) and codes.scale is None:
            return Fault("it truncates a linear resize of integers")
        case Regions(roi_pool=True):
            return Fault("its float32 arithmetic misplaces the edge of a bin")
        case Regions() if layer.operator == MMCV_ROI_ALIGN:
            return Fault("it lacks MMCV's operator, and ONNX's RoiAlign stands in for that")
        case Regions():
            return SAMPLE_ON_EDGE
    return None
