"""Small ONNX models in the forms that exporters write."""

import itertools

import numpy as np
import onnx
from onnx import helper, numpy_helper

_numbers = itertools.count()


def value(name, dtype=None, shape=None):
    if dtype is None:
        return helper.make_empty_tensor_value_info(name)
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


class Graph:
    """Operands are tensor names or numpy constants. `codes` is a dtype, a scale and a zero point."""

    def __init__(self):
        self.nodes, self.inputs, self.constants = [], [], []

    def input(self, shape, dtype="float32", name="x"):
        self.inputs.append(value(name, dtype, shape))
        return name

    def _operand(self, operand):
        if isinstance(operand, str):
            return operand
        self.constants.append(numpy_helper.from_array(np.asarray(operand), f"c{next(_numbers)}"))
        return self.constants[-1].name

    def add(self, operator, *operands, **attributes):
        if operator.startswith(("QLinear", "Nhwc")):
            attributes["domain"] = "com.microsoft"
        output = f"t{next(_numbers)}"
        self.nodes.append(helper.make_node(operator, list(map(self._operand, operands)), [output], **attributes))
        return output

    def quantise(self, x, codes):
        return self.add("QuantizeLinear", x, *scaling(codes))

    def dequantise(self, x, codes):
        return self.add("DequantizeLinear", x, *scaling(codes))

    def qdq(self, operator, x, source, target, *operands, **attributes):
        return self.quantise(self.add(operator, self.dequantise(x, source), *operands, **attributes), target)

    def proto(self, *outputs):
        outputs = outputs or self.nodes[-1].output
        return helper.make_graph(self.nodes, "graph", self.inputs, list(map(value, outputs)), self.constants)

    def model(self, *outputs, opset=19):
        opsets = [
            helper.make_opsetid(*pair) for pair in [("", opset), ("com.microsoft", 1), ("custom", 1), ("mmcv", 1)]
        ]
        return helper.make_model(self.proto(*outputs), opset_imports=opsets, ir_version=9)

    def save(self, folder, *outputs, opset=19, **options):
        onnx.save(self.model(*outputs, opset=opset), folder / "model.onnx", **options)
        return folder / "model.onnx"


def scaling(codes):
    dtype, scale, zero_point = codes
    return np.float32(scale), np.array(zero_point, dtype)


def noise(shape, dtype):
    random = np.random.default_rng(0)
    if dtype == "float32":
        return random.normal(size=shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def detector():
    """Two heads on three levels. Map sizes and box counts are computed, so shape inference cannot find them."""
    net = Graph()
    image, boxes = net.input([1, 4, "height", "width"]), net.input(["count", 4], name="boxes")
    boxes = net.add("Compress", boxes, net.add("Cast", net.add("Gather", boxes, np.int64(2), axis=1), to=9), axis=0)
    images = net.add("Cast", net.add("Mul", net.add("Gather", boxes, np.int64(0), axis=1), np.float32(0)), to=7)
    image = net.add("Reshape", image, net.add("Abs", net.add("Shape", image)))
    maps = {
        stride: net.add("Slice", image, *np.int64([[0, 0], [1 << 30] * 2, [2, 3], [stride] * 2]))
        for stride in (8, 16, 32)
    }
    outputs = [
        net.add(
            "RoiAlign",
            x,
            boxes,
            images,
            name=f"{head}/{stride}",
            output_height=size,
            output_width=size,
            sampling_ratio=2,
            spatial_scale=1 / stride,
        )
        for head, size in [("box", 3), ("mask", 5)]
        for stride, x in maps.items()
    ]
    return net, outputs
