"""Against onnxruntime's RoiAlign and LiteRT's pools."""

import flatbuffers
import numpy as np
import onnxruntime
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from onnx import TensorProto, helper

from tests.operators import draws


def onnx_roi_align(x, boxes, size, scale, ratio, aligned):
    node = helper.make_node(
        "RoiAlign",
        ["x", "boxes", "images"],
        ["y"],
        output_height=size[0],
        output_width=size[1],
        spatial_scale=scale,
        sampling_ratio=ratio,
        coordinate_transformation_mode="half_pixel" if aligned else "output_half_pixel",
    )
    feeds = {"x": np.float32(x), "boxes": np.float32(boxes[:, 1:]), "images": np.int64(boxes[:, 0])}
    inputs = [
        helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape) for n, v in feeds.items()
    ]
    graph = helper.make_graph([node], "g", inputs, [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 16)], ir_version=8)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)[0]


def filled(record, **values):
    vars(record).update(values)
    return record


def litert_pool(x, operator, kernel, stride, padding, activation, scale, zero_point):
    quantisation = filled(schema.QuantizationParametersT(), scale=[scale], zeroPoint=[zero_point])
    kind = getattr(schema.TensorType, x.dtype.name.upper())
    tensors = [
        filled(schema.TensorT(), shape=x.shape, type=kind, name=name, quantization=quantisation) for name in "xy"
    ]
    options = filled(
        schema.Pool2DOptionsT(),
        padding=getattr(schema.Padding, padding.upper()),
        fusedActivationFunction=getattr(schema.ActivationFunctionType, str(activation).upper()),
    )
    (options.filterHeight, options.filterWidth), (options.strideH, options.strideW) = kernel, stride
    ends = {"inputs": [0], "outputs": [1]}
    node = filled(
        schema.OperatorT(), builtinOptionsType=schema.BuiltinOptions.Pool2DOptions, builtinOptions=options, **ends
    )
    builtin = schema.BuiltinOperator.MAX_POOL_2D if operator == "max_pool" else schema.BuiltinOperator.AVERAGE_POOL_2D
    model = filled(
        schema.ModelT(),
        version=3,
        operatorCodes=[filled(schema.OperatorCodeT(), builtinCode=builtin, deprecatedBuiltinCode=builtin, version=2)],
        subgraphs=[filled(schema.SubGraphT(), tensors=tensors, operators=[node], **ends)],
        buffers=[schema.BufferT()],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=bytes(builder.Output()), experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, x)
    interpreter.invoke()
    return interpreter.get_tensor(1)


def test_roi_align_agrees_with_onnxruntime(device):
    for rng in draws.seeded(20):
        x = draws.noise(rng, 2, 5, *draws.pair(rng, 2, 30))
        # Off the grid, because float32 misplaces samples that lie exactly on the map's edge.
        boxes = np.float32(
            draws.boxes(rng, 2, 4 * x.shape[2], 4 * x.shape[3]) + np.array([0, 0.013, 0.017, 0.31, 0.37])
        )
        size, ratio, aligned = draws.pair(rng, 1, 8), int(rng.integers(4)), bool(rng.integers(2))
        result = device.roi_align(x, boxes, size, 0.25, ratio, aligned=aligned, layout="NCHW")
        assert np.abs(result - onnx_roi_align(x, boxes, size, 0.25, ratio, aligned)).max() <= 0.6


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("operator", ["max_pool", "avg_pool"])
def test_pools_equal_litert(device, operator, dtype):
    for rng in draws.seeded(20):
        x = draws.noise(rng, 2, *draws.pair(rng, 8, 16), int(rng.integers(1, 10)), dtype=dtype)
        window = draws.pair(rng, 1, 8), draws.pair(rng, 1, 4), str(rng.choice(["same", "valid"]))
        activation = [None, "relu", "relu6", "relu_n1_to_1"][rng.integers(4)]
        scale, zero_point = float(rng.choice([0.4, 0.8, 0.08, rng.uniform(0.005, 0.1)])), draws.code(rng, x)
        result = getattr(device, operator)(
            x, *window, activation=activation, input_scale=scale, input_zero_point=zero_point
        )
        assert np.array_equal(result, litert_pool(x, operator, *window, activation, scale, zero_point))
