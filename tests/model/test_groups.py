"""A layer that an exporter broke up is seen as one."""

import numpy as np
import pytest
from onnx import numpy_helper

from tests.model import exports
from tests.model.graphs import Graph, noise, scaling

INT8, FINER, RECTIFIED = ("int8", 0.05, -7), ("int8", 0.02, 3), ("int8", 0.05, -128)
SHAPE = (2, 6, 9, 11)
BOXES = np.float32([[3, 4, 100.5, 90], [10, 10, 500, 460], [0, 0, 224.5, 224], [30, 20, 330, 300], [5, 5, 50, 60]])


@pytest.mark.parametrize(("size", "bins", "nodes"), [(64, 6, 270), (20, 6, 4)])
def test_adaptive_pool(checked, size, bins, nodes):
    net, shape = Graph(), (1, 4, size, size)
    net.quantise(exports.adaptive_avg_pool(net, net.dequantise(net.input(shape, "int8"), INT8), size, bins), FINER)
    layer = checked(net, shape, "int8")
    assert len(net.nodes) >= nodes
    assert (layer["operation"], layer["verdict"], layer["inputs"]) == ("adaptive avg 6×6", "within 1 LSB", ["x"])


def test_rounded_partial_sums_are_not_the_block_s_fault(report, tmp_path):
    net, shape = Graph(), (1, 4, 8, 8)
    x = net.dequantise(net.input(shape, "int8"), INT8)
    net.quantise(exports.adaptive_avg_pool(net, x, 8, 3, exports.rounding(net)), FINER)
    [layer] = report(net.save(tmp_path), x=noise(shape, "int8"))["layers"]
    assert layer["error"] <= 1 < layer["runtime_error"]
    assert "rounds its partial results" in layer["notes"][0]


def test_nearest_exact(checked):
    net = Graph()
    rows, columns = (((np.arange(m) + 0.5) * n // m).astype(np.int64) for n, m in [(9, 20), (11, 4)])
    exports.gathered(net, net.input(SHAPE, "int8"), rows[:, None], columns)
    layer = checked(net, SHAPE, "int8")
    assert (layer["operation"], layer["verdict"], layer["output_shape"]) == ("nearest resize", "exact", [2, 6, 20, 4])


@pytest.mark.parametrize("scales", [(1.7, 1.7), (0.55, 2), (1.1, 1.05)])
def test_nearest_exact_by_a_scale_that_gives_no_whole_size(checked, scales):
    net = Graph()
    rows, columns = (np.int64((np.arange(int(n * s)) + 0.5) / s) for n, s in zip(SHAPE[2:], scales, strict=True))
    exports.gathered(net, net.input(SHAPE, "int8"), rows[:, None], columns)
    assert checked(net, SHAPE, "int8")["verdict"] == "exact"


@pytest.mark.parametrize(
    ("positions", "arguments"),
    [
        ((np.arange(1500) + 0.5) * 21 / 1500 - 0.5, {"coordinates": "half_pixel", "output_size": [1, 1500]}),
        (np.linspace(0, 20, 8), {"coordinates": "align_corners", "output_size": [1, 8]}),
        ((np.arange(35) + 0.5) / 1.7 - 0.5, {"coordinates": "half_pixel", "scale_factor": pytest.approx([1, 1.7])}),
    ],
)
def test_a_linear_resize_of_one_axis(checked, positions, arguments):
    net, shape = Graph(), (2, 3, 21)
    net.quantise(exports.linear_resize(net, net.dequantise(net.input(shape, "int8"), INT8), 21, positions), FINER)
    layer = checked(net, shape, "int8")
    assert (layer["verdict"], layer["inputs"]) == ("within 1 LSB", ["x"])
    assert {name: layer["call"]["arguments"][name] for name in arguments} == arguments


@pytest.mark.parametrize(
    ("shape", "gather", "reason"),
    [
        (SHAPE, lambda net, x: exports.gathered(net, x, np.int64([[3], [1]]), np.int64([0, 7, 2])), "neither"),
        ((2, 3, 21), lambda net, x: exports.linear_resize(net, x, 21, np.geomspace(1, 20, 9)), "neither"),
        ((2, 3, "n"), lambda net, x: exports.linear_resize(net, x, 21, np.linspace(0, 20, 9)), "give --shape"),
    ],
)
def test_another_gather_of_cells_is_listed(report, tmp_path, shape, gather, reason):
    net = Graph()
    gather(net, net.input(shape))
    [layer] = report(net.save(tmp_path))["layers"]
    assert reason in layer["reason"]


def computed_pads(net):
    """(0, 1, 1, 1), as the TorchScript exporter turns PyTorch's order into ONNX's."""
    pads = net.add("ConstantOfShape", np.int64([4]), value=numpy_helper.from_array(np.int64([0])))
    pads = net.add("Reshape", net.add("Concat", np.int64([0, 1, 1, 1]), pads, axis=0), np.int64([-1, 2]))
    pads = net.add("Slice", pads, *np.int64([[-1], [-(2**63) + 1], [0], [-1]]))
    return net.add("Reshape", net.add("Transpose", pads, perm=[1, 0]), np.int64([-1]))


@pytest.mark.parametrize(
    ("operator", "codes", "value", "options", "folded"),
    [
        ("MaxPool", INT8, -np.inf, {}, True),
        ("MaxPool", RECTIFIED, 0, {"pads": [1, 0, 0, 0]}, True),
        ("MaxPool", INT8, 0, {}, False),
        ("MaxPool", RECTIFIED, 0, {"ceil_mode": 1, "strides": [3, 3]}, False),
        ("AveragePool", INT8, 0, {}, True),
        ("AveragePool", INT8, 0, {"pads": [1, 0, 0, 0]}, False),
        ("AveragePool", INT8, 1, {}, False),
    ],
)
def test_a_pad_before_a_pool(checked, operator, codes, value, options, folded):
    net = Graph()
    x = net.qdq("Pad", net.input(SHAPE, "int8"), codes, codes, np.int64([0, 0, 1, 0, 0, 0, 1, 1]), np.float32(value))
    net.qdq(operator, x, codes, codes, kernel_shape=[3, 3], **{"strides": [2, 2]} | options)
    layer = checked(net, SHAPE, "int8")
    assert (layer["inputs"], bool(layer["notes"])) == (["x" if folded else x], not folded)


def test_computed_pads_after_a_relu(checked):
    net = Graph()
    net.add("MaxPool", net.add("Pad", net.add("Relu", net.input(SHAPE)), computed_pads(net)), kernel_shape=[3, 3])
    assert checked(net, SHAPE, "float32")["call"]["arguments"]["padding"] == [1, 0, 1, 1]


def test_pads_that_an_early_opset_computes(checked):
    net = Graph()
    pads = net.add("Concat", np.int64([0] * 7), net.add("Unsqueeze", np.int64(1), axes=[0]), axis=0)
    net.add("AveragePool", net.add("Pad", net.input(SHAPE), pads), kernel_shape=[3, 3])
    assert checked(net, SHAPE, "float32", opset=11)["call"]["arguments"]["padding"] == [0, 0, 0, 1]


def test_the_shape_of_a_computed_constant(checked):
    net = Graph()
    steps = net.add("Range", np.int64(0), net.add("Abs", np.int64(-2)), np.int64(1))
    pads = net.add("Concat", np.int64([0] * 7), net.add("Shape", steps), axis=0)
    net.add("AveragePool", net.add("Pad", net.input(SHAPE), pads), kernel_shape=[3, 3])
    assert checked(net, SHAPE, "float32")["call"]["arguments"]["padding"] == [0, 0, 0, 2]


def test_a_pad_of_codes(checked):
    net = Graph()
    x = net.add("Pad", net.input(SHAPE, "int8"), np.int64([0, 0, 1, 0, 0, 0, 1, 1]), np.int8(INT8[2]))
    net.add("QLinearAveragePool", x, *scaling(INT8), *scaling(FINER), kernel_shape=[3, 3])
    assert checked(net, SHAPE, "int8")["inputs"] == ["x"]


def test_a_pad_of_minus_infinity_that_a_quantiser_has_seen(report, tmp_path):
    net, infinite = Graph(), ("int8", np.inf, 0)
    pads, value = np.int64([0, 0, 0, 0, 0, 0, 1, 1]), net.dequantise(np.int8(0), infinite)
    net.qdq(
        "MaxPool",
        net.qdq("Pad", net.input(SHAPE, "int8"), INT8, infinite, pads, value),
        infinite,
        infinite,
        kernel_shape=[3, 3],
    )
    [layer] = report(net.save(tmp_path), x=noise(SHAPE, "int8"))["layers"]
    assert (layer["verdict"], layer["error"], layer["call"]["arguments"]["padding"]) == ("exact", 0, [0, 0, 1, 1])
    assert "its output's scale is infinite" in layer["notes"][0]


@pytest.mark.parametrize("scale", [np.inf, 0.2])
def test_a_padded_tensor_with_a_scale_of_its_own_is_not_the_block_s_fault(report, tmp_path, scale):
    net, own = Graph(), ("int8", scale, 0)
    x = net.qdq("Pad", net.input(SHAPE, "int8"), INT8, own, np.int64([0] * 7 + [1]), np.float32(-np.inf))
    net.qdq("MaxPool", x, own, INT8, kernel_shape=[3, 3])
    [layer] = report(net.save(tmp_path), x=noise(SHAPE, "int8"))["layers"]
    assert layer["error"] == 0 < layer["runtime_error"]


def pyramid(levels):
    return {f"p{n}": noise((1, 4, 512 >> level, 512 >> level), "int8") for n, level in enumerate(levels)}


@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize(("levels", "scales"), [([3, 4, 5], [1 / 8, 1 / 16, 1 / 32]), ([5, 5], [1 / 32])])
def test_fpn_pooler(report, tmp_path, levels, scales, dynamo):
    path = exports.box_head(levels, dynamo).save(tmp_path)
    [run], [assumed] = report(path, **pyramid(levels), boxes=BOXES)["layers"], report(path, "--boxes", 50)["layers"]
    assert (run["verdict"], run["boxes"], run["runtime_error"], assumed["boxes"]) == ("within 1 LSB", 5, None, 50)
    assert (run["call"]["op"], run["inputs"][:-1]) == ("multiscale_roi_align", ["p0", "p1", "p2"][: len(scales)])
    assert run["call"]["arguments"] == assumed["call"]["arguments"]
    assert run["call"]["arguments"]["spatial_scales"] == scales
    assert dynamo or run["name"] == "/pooler"


def test_a_level_picked_by_a_rounded_area_is_not_the_block_s_fault(report, tmp_path):
    [layer] = report(exports.box_head([3, 4], rounds=True).save(tmp_path), **pyramid([3, 4]), boxes=BOXES)["layers"]
    assert layer["error"] <= 1 < layer["runtime_error"]


def test_levels_out_of_step_with_their_scales_stay_apart(report, tmp_path):
    found = report(exports.box_head([3, 5]).save(tmp_path))
    assert [layer["call"]["op"] for layer in found["layers"]] == ["roi_align"] * 2
