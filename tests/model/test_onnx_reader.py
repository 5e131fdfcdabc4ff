"""Each form of a layer gets its verdict, and onnxruntime's result bears it out."""

import numpy as np
import onnx
import pytest
from onnx import helper

from tests.model.graphs import Graph, noise, scaling

INT8, UINT8, FINER = ("int8", 0.05, -7), ("uint8", 0.05, 121), ("int8", 0.02, 3)
SHAPE = (2, 6, 9, 11)
BOXES = np.float32([[1.3, 2.2, 17.1, 13.9], [-3, 4.4, 9.7, 25], [6.1, 6.2, 6.9, 7.3]])
IMAGES = np.int64([1, 0, 1])


@pytest.mark.parametrize("codes", [INT8, UINT8])
@pytest.mark.parametrize(
    ("operator", "attributes", "verdict", "output"),
    [
        ("MaxPool", {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 0, 2, 1]}, "exact", [2, 6, 5, 5]),
        ("MaxPool", {"kernel_shape": [2, 3], "dilations": [2, 1]}, "exact", [2, 6, 7, 9]),
        ("MaxPool", {"kernel_shape": [2, 2], "strides": [2, 2], "ceil_mode": 1}, "exact", [2, 6, 5, 6]),
        ("MaxPool", {"kernel_shape": [2, 4], "auto_pad": "SAME_LOWER"}, "exact", [2, 6, 9, 11]),
        ("MaxPool", {"kernel_shape": [2, 4], "auto_pad": "SAME_UPPER"}, "exact", [2, 6, 9, 11]),
        ("MaxPool", {"kernel_shape": [2, 4], "auto_pad": "VALID"}, "exact", [2, 6, 8, 8]),
        ("AveragePool", {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]}, "within 1 LSB", [2, 6, 9, 11]),
        (
            "AveragePool",
            {"kernel_shape": [3, 3], "pads": [1] * 4, "count_include_pad": 1},
            "within 1 LSB",
            [2, 6, 9, 11],
        ),
        ("GlobalAveragePool", {}, "within 1 LSB", [2, 6, 1, 1]),
        ("GlobalMaxPool", {}, "exact", [2, 6, 1, 1]),
    ],
)
def test_qdq(checked, codes, operator, attributes, verdict, output):
    net = Graph()
    net.qdq(operator, net.input(SHAPE, codes[0]), codes, codes, **attributes)
    layer = checked(net, SHAPE, codes[0])
    assert (layer["verdict"], layer["dtype"], layer["output_shape"]) == (verdict, codes[0], output)


@pytest.mark.parametrize("codes", [INT8, UINT8])
@pytest.mark.parametrize("channels_last", [0, 1])
@pytest.mark.parametrize(
    ("operator", "attributes"),
    [
        ("QLinearGlobalAveragePool", {}),
        ("QLinearAveragePool", {"kernel_shape": [3, 2], "strides": [2, 1]}),
        ("QLinearAveragePool", {"kernel_shape": [4, 4], "strides": [3, 3], "ceil_mode": 1, "count_include_pad": 1}),
    ],
)
def test_qlinear(checked, codes, channels_last, operator, attributes):
    net = Graph()
    output = scaling((codes[0], 0.03, 9))
    net.add(operator, net.input(SHAPE, codes[0]), *scaling(codes), *output, channels_last=channels_last, **attributes)
    assert checked(net, SHAPE, codes[0])["verdict"] == "within 1 LSB"


@pytest.mark.parametrize("codes", [INT8, UINT8])
@pytest.mark.parametrize("operator", ["MaxPool", "NhwcMaxPool"])
def test_max_pool_with_no_scale_behind_operators_that_onnx_does_not_know(checked, codes, operator):
    net = Graph()
    x, same = net.input(SHAPE, codes[0]), scaling(codes)
    x = net.add("QLinearSigmoid", net.add("QLinearAdd", x, *same, x, *same, *same), *same, *same)
    net.add(operator, net.add("QLinearConcat", *same, x, *same, x, *same, axis=1), kernel_shape=[2, 2])
    layer = checked(net, SHAPE, codes[0])
    assert (layer["verdict"], layer["dtype"], layer["input_shape"]) == ("exact", codes[0], [2, 12, 9, 11])


@pytest.mark.parametrize(
    ("operator", "attributes", "length"),
    [
        ("MaxPool", {"kernel_shape": [3], "strides": [2], "pads": [0, 2]}, 10),
        ("AveragePool", {"kernel_shape": [4], "auto_pad": "SAME_LOWER"}, 20),
        ("GlobalAveragePool", {}, 1),
    ],
)
def test_one_axis(checked, operator, attributes, length):
    net = Graph()
    net.qdq(operator, net.input((2, 5, 20), "int8"), INT8, INT8, **attributes)
    assert checked(net, (2, 5, 20), "int8")["output_shape"] == [2, 5, length]


@pytest.mark.parametrize(("operator", "opset"), [("ReduceMean", 18), ("ReduceMax", 13)])
@pytest.mark.parametrize(
    ("shape", "axes", "keep", "output"),
    [
        (SHAPE, [2, 3], 1, [2, 6, 1, 1]),
        (SHAPE, [-1, -2], 0, [2, 6]),
        (SHAPE, [1, 2], 0, [2, 11]),
        (SHAPE, [2], 1, [2, 6, 1, 11]),
        (SHAPE, [3], 0, [2, 6, 9]),
        ((2, 5, 20), [2], 0, [2, 5]),
        ((2, 5, 20), [1], 1, [2, 1, 20]),
    ],
)
def test_reductions(checked, opset, operator, shape, axes, keep, output):
    net = Graph()
    operands, attributes = ([np.int64(axes)], {}) if opset >= 18 else ([], {"axes": axes})
    net.qdq(operator, net.input(shape, "int8"), INT8, FINER, *operands, keepdims=keep, **attributes)
    layer = checked(net, shape, "int8", opset=opset)
    assert (layer["verdict"], layer["output_shape"]) == ("within 1 LSB", output)


def test_other_reductions_are_not_pools(report, tmp_path):
    net = Graph()
    x = net.input(SHAPE)
    centred = net.add("Sub", x, net.add("ReduceMean", x, axes=[-1]))
    variance = net.add("ReduceMean", net.add("Mul", centred, centred), axes=[-1])
    net.add("Sqrt", net.add("Add", variance, np.float32(1e-5)))
    net.add("ReduceMean", x, axes=[1])
    net.add("ReduceMax", x)
    assert report(net.save(tmp_path, opset=13))["layers"] == []


@pytest.mark.parametrize("shared", [False, True])
def test_a_mean_beside_a_standard_deviation(checked, shared):
    net, shape = Graph(), (2, 5, 20)
    x = net.input(shape)
    mean = net.add("ReduceMean", x, np.int64([-1]), name="mean", keepdims=int(shared))
    centred = net.add("Sub", x, mean if shared else net.add("ReduceMean", x, np.int64([2])))
    variance = net.add("ReduceMean", net.add("Mul", centred, centred), np.int64([2]), keepdims=int(shared))
    net.add("Concat", mean, net.add("Sqrt", net.add("Mul", variance, np.float32(20 / 19))), axis=1)
    assert checked(net, shape, "float32")["name"] == "mean"


def test_axes_that_pass_through_a_reshape(checked):
    net = Graph()
    axes = net.add("Reshape", net.add("Constant", value_ints=[2, 3]), np.int64([-1]))
    net.qdq("ReduceMean", net.input(SHAPE, "int8"), INT8, FINER, axes)
    assert checked(net, SHAPE, "int8")["output_shape"] == [2, 6, 1, 1]


@pytest.mark.parametrize("opset", [11, 17])
@pytest.mark.parametrize("aligned", [0, 1])
def test_mmcv_s_roi_align(checked, opset, aligned):
    net = Graph()
    boxes = np.column_stack([IMAGES, BOXES]).astype(np.float32)[:2]
    geometry = {"output_height": 3, "output_width": 4, "spatial_scale": 0.5, "sampling_ratio": 0, "mode": "avg"}
    net.qdq("MMCVRoiAlign", net.input(SHAPE, "int8"), INT8, FINER, boxes, domain="mmcv", aligned=aligned, **geometry)
    layer = checked(net, SHAPE, "int8", opset=opset)
    assert (layer["verdict"], layer["call"]["arguments"]["aligned"]) == ("within 1 LSB", aligned)


@pytest.mark.parametrize(
    ("opset", "attributes", "aligned"),
    [(13, {}, False), (16, {}, True), (16, {"coordinate_transformation_mode": "output_half_pixel"}, False)],
)
@pytest.mark.parametrize("ratio", [0, 2])
def test_roi_align(checked, opset, attributes, aligned, ratio):
    net = Graph()
    geometry = {"output_height": 3, "output_width": 4, "spatial_scale": 0.5, "sampling_ratio": ratio}
    net.qdq("RoiAlign", net.input(SHAPE, "int8"), INT8, FINER, BOXES, IMAGES, **geometry, **attributes)
    layer = checked(net, SHAPE, "int8", opset=opset)
    assert (layer["verdict"], layer["boxes"], layer["output_shape"]) == ("within 1 LSB", 3, [3, 6, 3, 4])
    assert ("aligned" in layer["operation"]) == aligned


@pytest.mark.parametrize(("dtype", "bound"), [("float32", 1.1), ("int8", 0.6)])
def test_roi_align_left_in_float(checked, dtype, bound):
    net = Graph()
    x = net.input(SHAPE, dtype)
    net.add("RoiAlign", net.dequantise(x, INT8) if dtype == "int8" else x, BOXES, IMAGES, output_height=3)
    layer = checked(net, SHAPE, dtype)
    assert (layer["verdict"], layer["bound"]) == ("float in this model", bound)
    assert layer["error"] > 0.2


def test_max_roi_pool(checked):
    net = Graph()
    boxes = np.column_stack([IMAGES, BOXES]).astype(np.float32)
    net.qdq("MaxRoiPool", net.input(SHAPE, "uint8"), UINT8, UINT8, boxes, pooled_shape=[2, 3], spatial_scale=0.5)
    layer = checked(net, SHAPE, "uint8")
    assert (layer["verdict"], layer["output_shape"]) == ("exact", [3, 6, 2, 3])


@pytest.mark.parametrize("clamp", [("Relu",), ("Clip", np.float32(-1), np.float32(2.02)), ("Clip", "", np.float32(1))])
def test_clamp_and_reshape_before_the_quantiser(checked, clamp):
    net = Graph()
    y = net.add("MaxPool", net.dequantise(net.input(SHAPE, "int8"), INT8), kernel_shape=[1, 2])
    net.quantise(net.add("Flatten", net.add(clamp[0], y, *clamp[1:])), INT8)
    assert checked(net, SHAPE, "int8")["verdict"] == "exact"


@pytest.mark.parametrize(("ratio", "verdict"), [(19.9, "within 1 LSB"), (25, "within 2 LSB"), (250, "within 13 LSB")])
def test_a_much_finer_output_loosens_the_verdict(checked, ratio, verdict):
    net, shape = Graph(), (1, 4, 40, 40)
    net.qdq("AveragePool", net.input(shape, "int8"), ("int8", 1, 0), ("int8", 1 / ratio, 0), kernel_shape=[17, 19])
    assert checked(net, shape, "int8")["verdict"] == verdict


@pytest.mark.parametrize("seed", range(24))
def test_random_windows(checked, seed):
    random = np.random.default_rng(seed)
    kernel = random.integers(1, 6, 2)
    attributes = {"kernel_shape": kernel, "strides": random.integers(1, kernel + 1), "ceil_mode": seed % 2}
    attributes["pads"] = random.integers(0, np.tile(kernel, 2))
    net = Graph()
    x = net.input(SHAPE, "int8")
    if seed % 3 == 0:
        net.qdq("MaxPool", x, INT8, INT8, **attributes)
    elif seed % 3 == 1:
        net.qdq("AveragePool", x, INT8, FINER, count_include_pad=seed // 6 % 2, **attributes)
    else:
        net.add("QLinearAveragePool", x, *scaling(INT8), *scaling(FINER), count_include_pad=seed // 6 % 2, **attributes)
    assert checked(net, SHAPE, "int8")["verdict"] in ("exact", "within 1 LSB")


@pytest.mark.parametrize(
    ("shape", "source", "target", "operator", "operands", "attributes", "reason"),
    [
        (SHAPE, INT8, INT8, "LpPool", [], {"kernel_shape": [2, 2]}, "no LpPool"),
        (SHAPE, INT8, INT8, "RoiAlign", [BOXES, IMAGES], {"mode": "max"}, "weighted corner"),
        (SHAPE, INT8, INT8, "RoiAlign", [BOXES, IMAGES], {"output_height": 300}, "the output's size is 300"),
        (SHAPE, INT8, INT8, "RoiAlignRotated", [], {"domain": "custom"}, "custom operator"),
        (SHAPE, INT8, UINT8, "GlobalMaxPool", [], {}, "its output uint8"),
        (SHAPE, ("int16", 1, 0), INT8, "GlobalMaxPool", [], {}, "codes are int16"),
        (SHAPE, ("int8", [1, 2, 3, 4, 5, 6], [0] * 6), INT8, "GlobalMaxPool", [], {}, "per channel"),
        ((1, 2, 4, 4, 4), INT8, INT8, "MaxPool", [], {"kernel_shape": [2, 2, 2]}, "over 3 axes"),
        ((1, 2, 4, 4, 4), INT8, INT8, "GlobalMaxPool", [], {}, "over 3 axes"),
        ((1, 1, 5000, 2), INT8, INT8, "GlobalAveragePool", [], {}, "the output's size makes windows of 5000 rows"),
        (SHAPE, INT8, INT8, "MaxPool", [], {"kernel_shape": [2, 2], "dilations": [1, 17]}, "dilations is 17"),
        (SHAPE, INT8, ("int8", 1e-6, 0), "GlobalMaxPool", [], {}, "the input's scale / the output's scale is"),
        (SHAPE, ("int8", np.inf, 0), INT8, "GlobalMaxPool", [], {}, "its input's scale is inf"),
        (SHAPE, INT8, INT8, "RoiAlign", [BOXES, IMAGES], {"output_height": "two"}, "the output's size is b'two'"),
        (SHAPE, INT8, INT8, "RoiAlign", [BOXES, IMAGES], {"sampling_ratio": [1, 2, 3]}, "sampling_ratio is"),
        (SHAPE, INT8, INT8, "MaxPool", [], {"kernel_shape": [2, 2], "auto_pad": "SAME"}, "its padding is SAME"),
        (SHAPE, INT8, INT8, "ReduceSum", [np.int64([2, 3])], {}, "no ReduceSum"),
        ((9999, 9999, 99, 99), INT8, INT8, "GlobalAveragePool", [], {}, "too large to simulate"),
    ],
)
def test_unsupported(report, tmp_path, shape, source, target, operator, operands, attributes, reason):
    net = Graph()
    net.qdq(operator, net.input(shape, source[0]), source, target, *operands, **attributes)
    [layer] = report(net.save(tmp_path, opset=21))["layers"]
    assert layer["verdict"] == "unsupported"
    assert reason in layer["reason"]


@pytest.mark.parametrize(("used", "verdict"), [(True, "unsupported"), (False, "exact")])
def test_indices_matter_only_if_used(report, tmp_path, used, verdict):
    net = Graph()
    y = net.add("MaxPool", net.input(SHAPE, "int8"), kernel_shape=[2, 2])
    net.nodes[-1].output.append("indices")
    assert report(net.save(tmp_path, "indices" if used else y))["layers"][0]["verdict"] == verdict


def test_local_function(report, tmp_path):
    net = Graph()
    net.add("Stem", net.input(SHAPE, "int8"), domain="custom")
    model, pool = net.model(), helper.make_node("MaxPool", ["a"], ["b"], kernel_shape=[2, 2])
    model.functions.append(helper.make_function("custom", "Stem", ["a"], ["b"], [pool], model.opset_import[:1]))
    onnx.save(model, tmp_path / "model.onnx")
    [layer] = report(tmp_path / "model.onnx", x=noise(SHAPE, "int8"))["layers"]
    assert (layer["verdict"], layer["error"]) == ("exact", 0)


@pytest.mark.parametrize("threshold", [0, 1024])
def test_weights_in_a_side_file(checked, command, tmp_path, threshold):
    net = Graph()
    x = net.quantise(net.add("Conv", net.input(SHAPE), noise((32, 6, 3, 3), "float32")), INT8)
    net.qdq("GlobalAveragePool", x, INT8, FINER)
    layer = checked(net, SHAPE, "float32", save_as_external_data=True, location="side.data", size_threshold=threshold)
    assert layer["input_shape"] == [2, 32, 7, 9]
    (tmp_path / "side.data").unlink()
    status, _, err = command(tmp_path / "model.onnx", "--input", tmp_path / "input.npz")
    assert (status, "side.data" in err) == (1, True)
    assert command(tmp_path / "model.onnx")[0] == (threshold == 0)  # a listing needs the scales, but no weights
