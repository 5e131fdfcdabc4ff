"""A call as an ONNX model, in float32 and NCHW: the only form in which ONNX has RoiAlign."""

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, helper, numpy_helper

from alignpool.bench.workloads import Call

OPSET, IR_VERSION = 16, 8
LAYER = "layer"
"""The name of the node that does the call, and of its result."""

Feeds = dict[str, NDArray[np.generic]]


def feeds(call: Call) -> Feeds:
    inputs: Feeds = {"x": np.ascontiguousarray(call.maps[0].transpose(0, 3, 1, 2), dtype=np.float32)}
    if call.boxes is not None:
        inputs |= {"boxes": call.boxes, "images": np.zeros(len(call.boxes), np.int64)}
    return inputs


def _node(call: Call, source: str) -> NodeProto:
    arguments = call.arguments
    if call.operator == "roi_align":
        return helper.make_node(
            "RoiAlign",
            [source, "boxes", "images"],
            [LAYER],
            LAYER,
            output_height=arguments["output_size"],
            output_width=arguments["output_size"],
            spatial_scale=arguments["spatial_scale"],
            sampling_ratio=arguments["sampling_ratio"],
            coordinate_transformation_mode="half_pixel" if arguments["aligned"] else "output_half_pixel",
        )
    return helper.make_node(
        "MaxPool" if call.operator == "max_pool" else "AveragePool",
        [source],
        [LAYER],
        LAYER,
        kernel_shape=[arguments["kernel"]] * 2,
        strides=[arguments["stride"]] * 2,
        pads=[arguments["padding"]] * 4,
    )


def model(call: Call, inputs: Feeds, *, between_convolutions: bool = False) -> bytes:
    """The convolutions change no value. They are there for a runtime that picks a layout by a node's neighbours."""
    nodes, weights = [_node(call, "x")], []
    if between_convolutions:
        channels = call.maps[0].shape[3]
        weights = [numpy_helper.from_array(np.ones((channels, 1, 1, 1), np.float32), "ones")]
        nodes = [
            helper.make_node("Conv", ["x", "ones"], ["before"], group=channels),
            _node(call, "before"),
            helper.make_node("Conv", [LAYER, "ones"], ["after"], group=channels),
        ]
    ports = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
        for name, value in inputs.items()
    ]
    graph = helper.make_graph(nodes, "call", ports, [helper.make_empty_tensor_value_info(nodes[-1].output[0])], weights)
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION).SerializeToString()
