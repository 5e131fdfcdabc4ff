"""Each form of a layer gets its verdict, and LiteRT's result bears it out."""

import subprocess
import sys

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from examples import report_tflite
from examples.report_tflite import Builder

from alignpool.data import PHOTO
from tests.model.graphs import noise

SHAPE = (2, 9, 11, 6)


def codes(dtype, scale=0.05, zero_point=-20):
    return (dtype,) if dtype == "float32" else (dtype, scale, zero_point + 128 * (dtype == "uint8"))


def pool(operator, source, target, *window):
    net = Builder()
    net.pool(operator, net.tensor("x", SHAPE, *source), net.tensor("y", [1], *target), *window)
    return net


@pytest.fixture
def checked(report, tmp_path):
    def run(net, dtype, shape=SHAPE, runtime_is_wrong=False):
        [layer] = report(net.save(tmp_path / "model.tflite"), x=noise(shape, dtype))["layers"]
        assert layer["error"] <= layer["bound"]
        assert (layer["runtime_error"] is not None) == runtime_is_wrong
        return layer

    return run


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("operator", ["MAX_POOL_2D", "AVERAGE_POOL_2D"])
@pytest.mark.parametrize(
    ("window", "output"),
    [
        (((2, 2), (2, 2), "VALID", "NONE"), [4, 5]),
        (((2, 3), (1, 2), "SAME", "RELU"), [9, 6]),
        (((4, 4), (3, 3), "SAME", "RELU6"), [3, 4]),
        (((1, 3), (1, 3), "VALID", "RELU_N1_TO_1"), [9, 3]),
    ],
)
def test_pools_are_exact(checked, dtype, operator, window, output):
    layer = checked(pool(operator, codes(dtype), codes(dtype), *window), dtype)
    assert (layer["verdict"], layer["dtype"], layer["output_shape"]) == ("exact", dtype, [2, *output, 6])


@pytest.mark.parametrize("activation", ["NONE", "RELU6"])
def test_float_pool(checked, activation):
    net = pool("AVERAGE_POOL_2D", ["float32"], ["float32"], (2, 2), (2, 2), "SAME", activation)
    assert checked(net, "float32")["verdict"] == "float in this model"


def test_another_output_scale_is_ignored_as_in_litert(checked):
    layer = checked(pool("MAX_POOL_2D", codes("int8"), codes("int8", 0.1, 5), (2, 2), (2, 2), "VALID", "RELU6"), "int8")
    assert layer["verdict"] == "exact"
    assert "does not rescale" in layer["notes"][0]


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize(
    ("operator", "scale", "verdict"),
    [("MEAN", 0.02, "within 1 LSB"), ("REDUCE_MAX", 0.05, "exact")],
)
@pytest.mark.parametrize(
    ("shape", "axes", "keep", "output"),
    [
        (SHAPE, [1, 2], True, [2, 1, 1, 6]),
        (SHAPE, [-2, 1], False, [2, 6]),
        (SHAPE, [1], True, [2, 1, 11, 6]),
        (SHAPE, [2], False, [2, 9, 6]),
        ((2, 20, 6), [1], False, [2, 6]),
    ],
)
def test_reductions(checked, dtype, operator, scale, verdict, shape, axes, keep, output):
    net = Builder()
    net.reduce(operator, net.tensor("x", shape, *codes(dtype)), net.tensor("y", [1], *codes(dtype, scale)), axes, keep)
    layer = checked(net, dtype, shape)
    assert (layer["verdict"], layer["output_shape"]) == (verdict, output)


@pytest.mark.parametrize(("shape", "axes"), [(SHAPE, [3]), ((2, 20, 6), [-1]), (SHAPE, [0, 1, 2, 3])])
def test_other_means_are_not_pools(report, tmp_path, shape, axes):
    net = Builder()
    net.reduce("MEAN", net.tensor("x", shape, "float32"), net.tensor("y", [1], "float32"), axes)
    assert report(net.save(tmp_path / "model.tflite"))["layers"] == []


@pytest.mark.parametrize(
    ("operator", "dtype", "activation", "reason"),
    [
        ("L2_POOL_2D", "float32", "NONE", "no L2_POOL_2D"),
        ("MAX_POOL_2D", "int16", "NONE", "codes are int16"),
        ("MAX_POOL_2D", "int8", "TANH", "no fused TANH"),
        ("CUSTOM", "int8", "NONE", "no MaxPoolingWithArgmax2D"),
    ],
)
def test_unsupported(report, tmp_path, operator, dtype, activation, reason):
    net = pool(operator, codes(dtype), codes(dtype), (2, 2), (2, 2), "VALID", activation)
    if operator == "CUSTOM":
        net.model.operatorCodes[0].customCode = "MaxPoolingWithArgmax2D"
    [layer] = report(net.save(tmp_path / "model.tflite"))["layers"]
    assert layer["verdict"] == "unsupported"
    assert reason in layer["reason"]


def resize(operator, dtype, shape, size, **options):
    net = Builder()
    net.resize(operator, net.tensor("x", shape, *codes(dtype)), net.tensor("y", [1], *codes(dtype)), size, **options)
    return net


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("options", [{}, {"corners": True}, {"centres": True}])
@pytest.mark.parametrize(
    ("operator", "verdict"), [("RESIZE_NEAREST_NEIGHBOR", "exact"), ("RESIZE_BILINEAR", "within 1 LSB")]
)
def test_resizes(checked, dtype, options, operator, verdict):
    shape, size = ((2, 5, 9, 6), (17, 5)) if "corners" in options else ((2, 5, 8, 6), (20, 4))
    layer = checked(resize(operator, dtype, shape, size, **options), dtype, shape)
    assert (layer["verdict"], layer["output_shape"]) == (verdict, [2, *size, 6])


@pytest.mark.parametrize("varies", [False, True])
def test_a_computed_size(report, tmp_path, varies):
    net = Builder()
    x, other = net.tensor("x", SHAPE, *codes("int8")), net.tensor("other", [2] if varies else [18, 22], "int32")
    net.graph.inputs, size = [x, other], net.tensor("size", [2], "int32")
    net.operator(*(("ABS", [other], size) if varies else ("SHAPE", [other], size, schema.ShapeOptionsT(outType=2))))
    net.operator(
        "RESIZE_NEAREST_NEIGHBOR",
        [x, size],
        net.tensor("y", [1], *codes("int8")),
        schema.ResizeNearestNeighborOptionsT(),
    )
    [layer] = report(net.save(tmp_path / "model.tflite"))["layers"]
    assert (layer["varies"], layer["call"] and layer["output_shape"]) == (varies, None if varies else [2, 18, 22, 6])


def test_litert_s_coarse_step_is_not_the_block_s_fault(checked):
    shape = (1, 2, 80, 4)
    layer = checked(resize("RESIZE_BILINEAR", "int8", shape, (2, 240), centres=True), "int8", shape, True)
    assert layer["runtime_error"] > 10
    assert "only 10 fraction bits" in layer["notes"][0]


@pytest.mark.parametrize(
    ("operator", "zero_point", "filling", "folded"),
    [
        ("MAX_POOL_2D", -128, None, True),
        ("MAX_POOL_2D", -20, -128, True),
        ("MAX_POOL_2D", -20, None, False),
        ("AVERAGE_POOL_2D", -20, None, True),
        ("AVERAGE_POOL_2D", -20, 3, False),
    ],
)
def test_a_pad_before_a_pool(checked, operator, zero_point, filling, folded):
    net, same = Builder(), ("int8", 0.05, zero_point)
    operands = [net.tensor("x", SHAPE, *same), net.tensor("pads", [4, 2], "int32", data=[0, 0, 1, 1, 0, 1, 0, 0])]
    operands += [] if filling is None else [net.tensor("filling", [1], *same, data=[filling])]
    x = net.operator("PAD" if filling is None else "PADV2", operands, net.tensor("padded", [2, 11, 12, 6], *same))
    net.pool(operator, x, net.tensor("y", [1], *same), (3, 2), (2, 2))
    layer = checked(net, "int8")
    assert (layer["verdict"], layer["inputs"]) == ("exact", ["x" if folded else "padded"])


def test_an_operator_of_tensorflow_is_listed(report, tmp_path):
    net = Builder()
    net.operator("CUSTOM", [net.tensor("x", SHAPE, "float32")], net.tensor("y", [5, 7, 7, 6], "float32"))
    net.model.operatorCodes[0].customCode = "FlexCropAndResize"
    [layer] = report(net.save(tmp_path / "model.tflite"))["layers"]
    assert (layer["reason"], layer["bytes_read"], layer["bytes_written"]) == (
        "the block has no FlexCropAndResize",
        4752,
        5880,
    )


def test_the_u_net(report, tmp_path):
    found = report(report_tflite.unet("int8").save(tmp_path / "model.tflite"), "--input", PHOTO)
    assert [layer["verdict"] for layer in found["layers"]] == ["exact"] * 3 + ["within 1 LSB"]
    assert [layer["error"] for layer in found["layers"]][:3] == [0, 0, 0]


def test_subgraph(report, tmp_path):
    net = pool("MAX_POOL_2D", codes("int8"), codes("int8"), (2, 2), (2, 2))
    net.subgraph()
    x, y = net.tensor("a", [1, 4, 4, 8], *codes("int8")), net.tensor("inner", [1, 2, 2, 8], *codes("int8"))
    net.pool("AVERAGE_POOL_2D", x, y, (2, 2), (2, 2))
    outer, inner = report(net.save(tmp_path / "model.tflite"), x=noise(SHAPE, "int8"))["layers"]
    assert (outer["error"], inner["error"], inner["name"], inner["output_shape"]) == (0, None, "inner", [1, 2, 2, 8])
    assert "counted once" in inner["notes"][-1]


def test_free_sizes(report, tmp_path):
    net = report_tflite.classifier("int8")
    for tensor in net.graph.tensors:
        if len(tensor.shape) == 4 and not tensor.buffer:
            tensor.shapeSignature = [-1, -1, -1, tensor.shape[3]]
    path = net.save(tmp_path / "model.tflite")
    assert [layer["runs"] for layer in report(path)["layers"]] == [None] * 3
    shapes = [layer["input_shape"] for layer in report(path, "--shape", "2x20x28x3")["layers"]]
    assert shapes == [[2, 20, 28, 16], [2, 10, 14, 16], [2, 5, 7, 16]]


def test_axes_behind_the_flatbuffer(report, tmp_path):
    net = report_tflite.classifier("int8")
    net.model.buffers[-1] = schema.BufferT(offset=1 << 14, size=8)
    path = net.save(tmp_path / "model.tflite")
    path.write_bytes(path.read_bytes().ljust(1 << 14, b"\0") + np.int32([1, 2]).tobytes())
    assert report(path)["layers"][-1]["output_shape"] == [1, 16]


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_example(dtype):
    run = subprocess.run([sys.executable, report_tflite.__file__, "--type", dtype], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    rows = run.stdout.splitlines()[1:4]
    for row, verdict in zip(rows, ["exact", "exact", "within 1 LSB"], strict=True):
        assert f" {dtype}  {verdict} " in row
    assert int(rows[0].split()[-2].replace(",", "")) > 64 * 64 * 16 // 4
