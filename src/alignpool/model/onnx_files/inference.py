"""Types and shapes from ONNX's own inference, which needs a standard twin for each operator of another domain."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from alignpool.model.layers import Shape
from alignpool.model.onnx_files.graph import all_graphs, attributes, layout, opset_of

MMCV_ROI_ALIGN = "MMCVRoiAlign"
HALF_PIXEL_OPSET = 16  # from here on, RoiAlign is aligned unless it says otherwise

# onnxruntime's own operators, as a standard operator with the same result shape and type, and its operands.
_TWINS = {
    "QLinearAdd": ("Add", slice(0, 4, 3)),
    "QLinearMul": ("Mul", slice(0, 4, 3)),
    "QLinearConcat": ("Concat", slice(2, None, 3)),
    "QLinearSigmoid": ("Identity", slice(1)),
    "QLinearLeakyRelu": ("Identity", slice(1)),
    "QLinearSoftmax": ("Identity", slice(1)),
    "QLinearAveragePool": ("AveragePool", slice(1)),
    "QLinearGlobalAveragePool": ("GlobalAveragePool", slice(1)),
    "QLinearConv": ("QLinearConv", slice(None)),
    "QGemm": ("Gemm", slice(0, 4, 3)),
    "NhwcMaxPool": ("MaxPool", slice(1)),
    "QuantizeLinear": ("QuantizeLinear", slice(None)),
    "DequantizeLinear": ("DequantizeLinear", slice(None)),
}


def mmcv_twin(node: NodeProto, opset: int) -> list[NodeProto]:
    """Standard nodes for MMCV's RoiAlign, whose boxes are K × 5. The last of them writes its result."""
    given = attributes(node)
    nodes: list[NodeProto] = []

    def add(operator: str, *inputs: str, **options: Any) -> str:
        name = f"{node.output[0]}/alignpool/{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [name], **options))
        return name

    def columns(picks: int | list[int]) -> str:
        return add("Gather", node.input[1], add("Constant", value=numpy_helper.from_array(np.array(picks))), axis=1)

    corners, images = columns([1, 2, 3, 4]), add("Cast", columns(0), to=TensorProto.INT64)
    kept = {name: value for name, value in given.items() if name.startswith(("output_", "spatial_"))}
    kept["sampling_ratio"] = max(given.get("sampling_ratio", 0), 0)
    if opset >= HALF_PIXEL_OPSET:
        kept["coordinate_transformation_mode"] = "half_pixel" if given.get("aligned", 1) else "output_half_pixel"
    elif given.get("aligned", 1):
        half_cell = np.array(0.5 / given.get("spatial_scale", 1), np.float32)
        corners = add("Sub", corners, add("Constant", value=numpy_helper.from_array(half_cell)))
    return [*nodes, helper.make_node("RoiAlign", [node.input[0], corners, images], node.output, **kept)]


def _standard(node: NodeProto, opset: int) -> list[NodeProto]:
    if node.op_type == MMCV_ROI_ALIGN:
        return mmcv_twin(node, opset)
    if node.domain != "com.microsoft" or node.op_type not in _TWINS:
        return [node]
    operator, operands = _TWINS[node.op_type]
    inputs, output = node.input[operands], node.output[0]
    if layout(node) == "NCHW":
        return [helper.make_node(operator, inputs, [output], **attributes(node))]
    spatial = range(1, 1 + len(attributes(node).get("kernel_shape", (1, 1))))
    before, after = f"{output}/alignpool/before", f"{output}/alignpool/after"
    return [
        helper.make_node("Transpose", inputs[:1], [before], perm=[0, len(spatial) + 1, *spatial]),
        helper.make_node(operator, [before, *inputs[1:]], [after], **attributes(node)),
        helper.make_node("Transpose", [after], [output], perm=[0, *(axis + 1 for axis in spatial), 1]),
    ]


def inferred(model: ModelProto, shapes: Mapping[str, Shape | None]) -> GraphProto:
    """A twin of the model's graph, with the same tensor names, and every type and shape that ONNX can infer."""
    twin = ModelProto()
    twin.CopyFrom(model)
    for graph in reversed(list(all_graphs(twin.graph))):
        nodes = [standard for node in graph.node for standard in _standard(node, opset_of(model))]
        graph.ClearField("node")
        graph.node.extend(nodes)
    for value in twin.graph.input:
        if (shape := shapes.get(value.name)) is not None:
            value.type.CopyFrom(helper.make_tensor_type_proto(value.type.tensor_type.elem_type, shape))
    return onnx.shape_inference.infer_shapes(twin, data_prop=True).graph
