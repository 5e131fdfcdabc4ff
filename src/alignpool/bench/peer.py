"""The same calls in onnxruntime on one core: float32 and NCHW, the only form in which it has RoiAlign."""

from collections.abc import Callable
from typing import Any

import numpy as np

from alignpool.bench.workloads import Call
from alignpool.spec.errors import InputError

OPSET, IR_VERSION = 16, 8


def _node(call: Call) -> tuple[str, dict[str, Any]]:
    arguments = call.arguments
    if call.operator == "roi_align":
        return "RoiAlign", {
            "output_height": arguments["output_size"],
            "output_width": arguments["output_size"],
            "spatial_scale": arguments["spatial_scale"],
            "sampling_ratio": arguments["sampling_ratio"],
            "coordinate_transformation_mode": "half_pixel" if arguments["aligned"] else "output_half_pixel",
        }
    return "MaxPool" if call.operator == "max_pool" else "AveragePool", {
        "kernel_shape": [arguments["kernel"]] * 2,
        "strides": [arguments["stride"]] * 2,
        "pads": [arguments["padding"]] * 4,
    }


def prepare(call: Call) -> Callable[[], Any]:
    """A function that runs the call and returns its result. A fused activation is left out, in the peer's favour."""
    try:
        import onnxruntime
        from onnx import helper
    except ImportError as error:
        raise InputError(f'{error.name} is missing: in a clone, pip install ".[onnx]", or pass --no-peer') from None

    feeds = {"x": np.ascontiguousarray(call.operands[0].transpose(0, 3, 1, 2), dtype=np.float32)}
    if call.operator == "roi_align":
        feeds |= {"boxes": call.operands[1], "images": np.zeros(len(call.operands[1]), np.int64)}
    operator, attributes = _node(call)
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
        for name, value in feeds.items()
    ]
    node = helper.make_node(operator, list(feeds), ["y"], **attributes)
    graph = helper.make_graph([node], "layer", inputs, [helper.make_empty_tensor_value_info("y")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return lambda: session.run(None, feeds)[0]
