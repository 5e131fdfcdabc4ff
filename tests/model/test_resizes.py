"""Each form of an ONNX resize gets its verdict, and onnxruntime's result bears it out."""

import numpy as np
import pytest

from tests.model.graphs import Graph, noise

INT8, FINER = ("int8", 0.05, -7), ("int8", 0.02, 3)
SHAPE = (2, 5, 6, 8)


def sized(*sizes):
    return "", "", np.int64(sizes)


def scaled(*scales):
    return "", np.float32(scales)


@pytest.mark.parametrize("coordinates", ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"])
@pytest.mark.parametrize(
    "operands", [sized(2, 5, 11, 3), scaled(1, 1, 2, 0.5), scaled(1, 1, 1.7, 2), sized(2, 5, 1, 1)]
)
def test_linear(checked, coordinates, operands):
    net, options = Graph(), {"mode": "linear", "coordinate_transformation_mode": coordinates}
    net.qdq("Resize", net.input(SHAPE, "int8"), INT8, FINER, *operands, **options)
    assert checked(net, SHAPE, "int8")["verdict"] == "within 1 LSB"


@pytest.mark.parametrize("coordinates", ["half_pixel", "half_pixel_symmetric", "asymmetric"])
@pytest.mark.parametrize("rounding", ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
def test_nearest(checked, coordinates, rounding):
    net, options = Graph(), {"nearest_mode": rounding, "coordinate_transformation_mode": coordinates}
    net.add("Resize", net.input(SHAPE, "uint8"), *sized(2, 5, 24, 4), **options)
    assert checked(net, SHAPE, "uint8")["verdict"] == "exact"


@pytest.mark.parametrize("rounding", ["round_prefer_floor", "floor"])
def test_tensorflow_s_nearest(checked, rounding):
    net, options = Graph(), {"nearest_mode": rounding, "coordinate_transformation_mode": "tf_half_pixel_for_nn"}
    net.add("Resize", net.input(SHAPE, "int8"), np.float32([]), np.float32([1, 1, 4, 0.5]), **options)
    assert checked(net, SHAPE, "int8", opset=11)["verdict"] == "exact"


@pytest.mark.parametrize(
    ("shape", "operands", "options", "output"),
    [
        (SHAPE, scaled(1, 2, 2, 1), {}, [2, 10, 12, 8]),
        (SHAPE, sized(12, 16), {"axes": [2, 3]}, [2, 5, 12, 16]),
        ((2, 5, 10), scaled(1, 1, 0.7), {"mode": "linear"}, [2, 5, 7]),
        ((6, 8), scaled(2, 3), {"mode": "linear"}, [12, 24]),
    ],
)
def test_other_axes(checked, shape, operands, options, output):
    net = Graph()
    net.qdq("Resize", net.input(shape, "int8"), INT8, INT8, *operands, **options)
    assert checked(net, shape, "int8")["output_shape"] == output


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize(("operator", "opset", "scale"), [("Upsample", 7, 2), ("Upsample", 9, 3), ("Resize", 10, 0.75)])
def test_early_opsets(checked, operator, opset, scale, mode):
    net, scales = Graph(), np.float32([1, 1, scale, scale])
    operands, options = ([], {"scales": scales.tolist()}) if opset < 9 else ([scales], {})
    net.add(operator, net.input(SHAPE), *operands, mode=mode, **options)
    assert checked(net, SHAPE, "float32", opset=opset)["call"]["arguments"]["coordinates"] == "asymmetric"


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_scales_that_change_no_size_copy(checked, mode):
    net = Graph()
    net.qdq("Resize", net.input(SHAPE, "int8"), INT8, INT8, *scaled(1, 1, 1.15, 1.1), mode=mode)
    assert checked(net, SHAPE, "int8")["error"] == 0


def test_an_early_nearest_resize_rounds_each_axis_its_own_way(checked, report, tmp_path):
    nets = Graph(), Graph()
    for net, scale in zip(nets, (0.5, 0.75), strict=True):
        net.add("Resize", net.input(SHAPE, "int8"), np.float32([1, 1, 1.5, scale]))
    assert checked(nets[0], SHAPE, "int8", opset=10)["verdict"] == "exact"
    assert "up along one axis" in report(nets[1].save(tmp_path, opset=10))["layers"][0]["reason"]


def test_sizes_that_follow_from_the_input_s_shape(report, tmp_path):
    net = Graph()
    x = net.input([1, 4, "height", "width"], "int8")
    net.add("Resize", x, "", "", net.add("Mul", net.add("Sign", net.add("Shape", x)), np.int64([1, 4, 9, 7])))
    [layer] = report(net.save(tmp_path), "--shape", "1x4x3x3")["layers"]
    assert (layer["call"]["arguments"]["output_size"], layer["varies"]) == ([9, 7], False)


def test_sizes_that_follow_from_the_input_s_values(report, tmp_path):
    net = Graph()
    net.add("Resize", net.input(SHAPE, "int8"), "", "", net.input([4], "int64", "size"))
    [unrun] = report(net.save(tmp_path))["layers"]
    [run] = report(tmp_path / "model.onnx", x=noise(SHAPE, "int8"), size=np.int64([2, 5, 12, 4]))["layers"]
    assert (unrun["verdict"], unrun["varies"], unrun["call"]) == ("exact", True, None)
    assert (run["error"], run["output_shape"]) == (0, [2, 5, 12, 4])
    assert all("`alignpool compile` leaves it out" in layer["notes"][-1] for layer in (run, unrun))


def test_a_map_that_is_cut_by_the_input_s_values(report, tmp_path):
    net = Graph()
    crop = net.add("Slice", net.input(SHAPE), np.int64([0, 0]), net.input([2], "int64", "ends"), np.int64([2, 3]))
    net.add("Resize", net.add("Relu", crop), *sized(2, 5, 7, 7))
    [layer] = report(net.save(tmp_path), x=noise(SHAPE, "float32"), ends=np.int64([3, 4]))["layers"]
    assert (layer["varies"], layer["input_shape"]) == (True, [2, 5, 3, 4])


def test_a_cell_that_onnxruntime_s_floats_miss_is_not_the_block_s_fault(report, tmp_path):
    net, shape = Graph(), (1, 4, 2, 14)
    net.add(
        "Resize",
        net.input(shape, "int8"),
        *sized(1, 4, 2, 2),
        coordinate_transformation_mode="asymmetric",
        nearest_mode="floor",
    )
    [layer] = report(net.save(tmp_path), x=noise(shape, "int8"))["layers"]
    assert (layer["verdict"], layer["error"], layer["runtime_error"] > 0) == ("exact", 0, True)


@pytest.mark.parametrize(
    ("operands", "options", "reason"),
    [
        (sized(2, 5, 9, 9), {"mode": "cubic"}, "its mode is cubic"),
        (sized(2, 5, 3, 3), {"mode": "linear", "antialias": 1}, "antialiasing"),
        (sized(2, 5, 9, 9), {"coordinate_transformation_mode": "tf_crop_and_resize"}, "tf_crop_and_resize"),
        (sized(2, 5, 1, 9), {"coordinate_transformation_mode": "pytorch_half_pixel"}, "the first cell on one axis"),
        (scaled(1, 1, 1.1, 0.2), {"coordinate_transformation_mode": "pytorch_half_pixel"}, "the first cell on one"),
        (sized(2, 10, 9, 9), {}, "it resizes axes [1, 2, 3] of 4"),
        (scaled(1, 1, 0.01, 1), {}, "by 1×1×0.01×1"),
    ],
)
def test_unsupported(report, tmp_path, operands, options, reason):
    net = Graph()
    net.add("Resize", net.input(SHAPE), *operands, **options)
    [layer] = report(net.save(tmp_path))["layers"]
    assert reason in layer["reason"]
