"""Cycles, the report, and files that are not as they should be."""

import dataclasses
import os
import sys

import numpy as np
import pytest
from examples import report_tflite
from onnx.reference import ReferenceEvaluator

import alignpool
from alignpool.model import loading, survey
from alignpool.model.judge import Judge
from alignpool.model.operations import Call
from alignpool.model.pools import Window
from tests.model import graphs
from tests.model.graphs import Graph, noise

SHAPE = (1, 8, 12, 12)


@pytest.fixture
def three_pools(tmp_path):
    """The first and the last are alike."""
    net = Graph()
    x = net.input(SHAPE, "int8")
    return net.save(tmp_path, *(net.add("MaxPool", x, kernel_shape=[side, side]) for side in (2, 7, 2)))


def test_cycles_are_the_rtl_s(report, three_pools):
    found = report(three_pools, "--device", "sim", "--clock", "75MHz")
    expected = []
    with alignpool.open("sim") as device:
        for side in (2, 7, 2):
            device.max_pool(noise(SHAPE, "int8"), side, 1, layout="NCHW")
            expected.append(device.stats.cycles)
    assert found["layers"][2]["bytes_read"] == device.stats.bytes_read
    assert found["layers"][2]["bytes_written"] == device.stats.bytes_written
    assert [layer["cycles"] for layer in found["layers"]] == expected
    assert found["cycles"] == sum(expected) > 0
    assert found["milliseconds"] == pytest.approx(sum(expected) / 75e3)


def test_a_result_of_run_is_an_input(report, three_pools, tmp_path):
    np.savez(tmp_path / "y.npz", output=noise(SHAPE, "int8"), layout="NCHW")
    assert [layer["error"] for layer in report(three_pools, "--input", tmp_path / "y.npz")["layers"]] == [0, 0, 0]


def test_a_shape_must_agree_with_the_input(refusal, three_pools, tmp_path):
    np.save(tmp_path / "x.npy", noise(SHAPE, "int8"))
    assert "--shape is 1×8×9×9" in refusal(three_pools, "--input", tmp_path / "x.npy", "--shape", "1x8x9x9")


def test_a_repeated_layer_is_simulated_once(three_pools, monkeypatch):
    with alignpool.open("sim") as device:
        calls, max_pool = [], device.max_pool
        monkeypatch.setattr(device, "max_pool", lambda *a, **k: calls.append(k["kernel"]) or max_pool(*a, **k))
        first, _, last = map(Judge(device, "", {}).judge, survey.survey(three_pools).layers)
    assert calls == [(2, 2), (7, 7)]
    assert first.cycles == last.cycles > 0


def test_the_golden_model_gives_no_cycles(report, command, three_pools):
    found = report(three_pools)
    assert found["cycles"] is found["milliseconds"] is found["layers"][0]["cycles"] is None
    assert "cycles" not in command(three_pools)[1]


def test_the_total_says_what_it_leaves_out(command, tmp_path):
    net = Graph()
    net.add("LpPool", net.add("MaxPool", net.input(SHAPE), kernel_shape=[2, 2]), kernel_shape=[2, 2])
    out = command(net.save(tmp_path), "--device", "sim")[1]
    assert "at 100 MHz, for 1 of 2 layers." in out
    assert "Layer 2: unsupported: the block has no LpPool." in out


def test_every_spatial_layer_is_listed_with_its_bytes(report, tmp_path):
    net = Graph()
    x = net.add("MaxPool", net.input(SHAPE), kernel_shape=[2, 2], strides=[2, 2])
    x = net.add("Resize", x, "", np.float32([1, 1, 2, 2]))
    x = net.add("DepthToSpace", net.add("Resize", x, "", np.float32([1, 1, 2, 1]), mode="cubic"), blocksize=2)
    net.add("GridSample", x, np.zeros((1, 3, 3, 2), np.float32))
    path = net.save(tmp_path)
    for found in report(path), report(path, x=noise(SHAPE, "float32")):
        rows = [
            (layer["operator"], bool(layer["call"]), layer["bytes_read"], layer["bytes_written"])
            for layer in found["layers"]
        ]
        assert rows == [
            ("MaxPool", True, 1152, 288),
            ("Resize", True, 288, 1152),
            ("Resize", False, 4 * 1152, 4 * 2304),
            ("DepthToSpace", False, 4 * 2304, 4 * 2304),
            ("GridSample", False, 4 * 2304, 4 * 18),
        ]


def test_a_layer_s_call_gives_its_result(report, tmp_path):
    net, x, codes = Graph(), noise(SHAPE, "int8"), ("int8", 0.05, -7)
    y = net.qdq("MaxPool", net.input(SHAPE, "int8"), codes, codes, kernel_shape=[3, 2], pads=[1, 0, 0, 1])
    [layer] = report(net.save(tmp_path))["layers"]
    [expected] = ReferenceEvaluator(net.model()).run(None, {"x": x})
    with alignpool.open("golden") as device:
        assert np.array_equal(getattr(device, layer["call"]["op"])(x, **layer["call"]["arguments"]), expected)
    assert (layer["inputs"], layer["output"]) == (["x"], y)


def test_a_model_that_cannot_run_still_gets_its_table(command, tmp_path):
    net = Graph()
    net.add("Secret", net.add("MaxPool", net.input(SHAPE, "int8"), kernel_shape=[2, 2]), domain="custom")
    np.save(tmp_path / "x.npy", noise(SHAPE, "int8"))
    status, out, err = command(net.save(tmp_path), "--input", tmp_path / "x.npy")
    assert (status, err.count("\n")) == (1, 1)
    assert "max 2×2" in out
    assert "no layer is checked" in err
    assert "Secret" in err


def test_an_inverted_box_is_left_out(report, tmp_path):
    net = Graph()
    boxes = np.float32([[1, 1, 7.3, 8.1], [5, 2, 4.99, 9], [2.2, 3.1, 9, 6]])
    net.add("RoiAlign", net.input(SHAPE), boxes, np.int64([0, 0, 0]), output_height=2, sampling_ratio=2)
    [layer] = report(net.save(tmp_path), x=noise(SHAPE, "float32"))["layers"]
    assert (layer["verdict"], layer["boxes"], layer["error"] <= 1.1) == ("float in this model", 2, True)
    assert "1 of 3 boxes for being inverted" in layer["notes"][0]


@pytest.mark.parametrize(
    "attributes", [{"kernel_shape": [2, 2], "dilations": [2, 2]}, {"kernel_shape": [1, 1], "strides": [3, 3]}]
)
def test_onnxruntime_s_auto_pad_is_not_the_block_s_fault(report, tmp_path, attributes):
    net = Graph()
    net.add("MaxPool", net.input(SHAPE, "int8"), auto_pad="SAME_UPPER", **attributes)
    [layer] = report(net.save(tmp_path), x=noise(SHAPE, "int8"))["layers"]
    assert (layer["verdict"], layer["error"], layer["runtime_error"] > 0) == ("exact", 0, True)
    assert "onnxruntime is" in layer["notes"][0]


def test_a_known_fault_of_the_runtime_does_not_excuse_the_block(command, tmp_path, monkeypatch):
    resize = alignpool.Device.resize
    monkeypatch.setattr(alignpool.Device, "resize", lambda *a, **k: resize(*a, **k) ^ 1)
    net = Graph()
    net.add("Resize", net.input(SHAPE, "int8"), "", np.float32([1, 1, 2, 2]))
    np.save(tmp_path / "x.npy", noise(SHAPE, "int8"))
    assert "past the 0 of its verdict" in command(net.save(tmp_path), "--input", tmp_path / "x.npy")[2]


@pytest.mark.parametrize("operator", ["nearest", "linear", "RoiAlign"])
def test_a_layer_that_is_misread_is_not_the_runtime_s_fault(command, tmp_path, monkeypatch, operator):
    net, updated = Graph(), Call.updated
    if operator == "RoiAlign":
        net.add(operator, net.input(SHAPE), np.float32([[1, 1, 7.3, 8.1]]), np.int64([0]), output_height=5)
    else:
        net.add("Resize", net.input(SHAPE), "", np.float32([1, 1, 1.5, 1.5]), mode=operator)
    misread = {"aligned": False} if operator == "RoiAlign" else {"coordinates": "align_corners"}
    monkeypatch.setattr(Call, "updated", lambda self, **given: updated(self, **given | misread))
    np.save(tmp_path / "x.npy", noise(SHAPE, "float32"))
    assert "of its verdict" in command(net.save(tmp_path), "--input", tmp_path / "x.npy")[2]


def test_a_sample_on_the_map_s_edge_may_fall_either_way(report, tmp_path):
    net, ends = Graph(), np.arange(-3, 20)
    boxes = np.float32([[low, low, high, high] for low in ends for high in ends if low < high]) * 3
    options = {"output_height": 3, "output_width": 5, "sampling_ratio": 1, "spatial_scale": 1 / 3}
    net.add("RoiAlign", net.input(SHAPE), boxes, np.zeros(len(boxes), np.int64), **options)
    [layer] = report(net.save(tmp_path), x=noise(SHAPE, "float32"))["layers"]
    assert layer["error"] <= layer["bound"] < layer["runtime_error"]


def test_an_infinity_leaves_a_layer_unchecked_but_not_unsupported(report, tmp_path):
    net, x = Graph(), noise(SHAPE, "float32")
    net.add("GlobalMaxPool", net.input(SHAPE))
    [layer] = report(net.save(tmp_path), x=np.where(x > 0, x, -np.inf))["layers"]
    assert (layer["verdict"], layer["error"]) == ("float in this model", None)
    assert "holds an infinity" in layer["notes"][0]


def test_a_wrong_result_fails_the_check(command, three_pools, tmp_path, monkeypatch):
    call = Window.call
    monkeypatch.setattr(Window, "call", lambda self, shape: call(dataclasses.replace(self, average=True), shape))
    np.save(tmp_path / "x.npy", noise(SHAPE, "int8"))
    status, out, err = command(three_pools, "--input", tmp_path / "x.npy")
    assert (status, out.count(" !"), err.count("\n")) == (1, 3, 1)
    assert "past the 0 of its verdict" in err


def test_names_stay_text(command, report, refusal, tmp_path):
    name = "a\x1b[2J\r\n\x9b\u202eb"
    net = Graph()
    net.add("MaxPool", net.input(SHAPE, name=name), name=name, kernel_shape=[2, 2])
    net.add("Pool" + name, name, domain=name)
    path = net.save(tmp_path)
    model = net.model()
    model.opset_import.add(domain=name, version=1)
    path.write_bytes(model.SerializeToString())
    for text in command(path)[1], refusal(path, "--shape", "1x1"):
        assert r"a\x1b[2J\r\n\x9b\u202eb" in text
        assert text.replace("\n", "").isprintable()
    assert report(path)["layers"][0]["name"] == name


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.onnx", b"", "holds no ONNX graph"),
        ("a.ONNX", b"version https://git-lfs.github.com/spec/v1\n", "is damaged"),
        ("a.tflite", b"", "not a TFLite model"),
        ("a.tflite", b"\xff\xff\xff\x7fTFL3", "is damaged"),
        ("a.pt", b"", "neither a .onnx nor a .tflite"),
        ("a.onnx", None, "No such file"),
    ],
)
def test_not_a_model(refusal, tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    assert cause in refusal(tmp_path / name)


def test_a_missing_library_names_its_extra(refusal, three_pools, monkeypatch):
    monkeypatch.delitem(sys.modules, "alignpool.model.onnx_files.reader", raising=False)
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "pip install '.[onnx]'" in refusal(three_pools)


class Crashing:
    runtime = "the runtime"

    def run(self, layers, feeds):
        os._exit(1)


def test_a_crash_of_the_runtime_is_an_error():
    with pytest.raises(alignpool.InputError, match="the runtime crashed"):
        loading.run(Crashing(), [], {})


def damaged(path, count):
    """Cuts the file short or changes a few of its bytes, over and over."""
    sound, random = np.fromfile(path, np.uint8), np.random.default_rng(0)
    for attempt in range(count):
        content = sound[: None if attempt % 8 else random.integers(1, len(sound))].copy()
        content[random.integers(len(content), size=2)] = random.integers(256, size=2)
        content.tofile(path)
        yield


@pytest.mark.parametrize("format", ["onnx", "tflite"])
def test_damage_gives_a_report_or_one_line(command, tmp_path, format):
    if format == "onnx":
        net, outputs = graphs.detector()
        codes = "int8", 0.1, 0
        pool = net.qdq("AveragePool", net.quantise("x", codes), codes, codes, kernel_shape=[2, 2], strides=[2, 2])
        path, options = (
            net.save(tmp_path, pool, *outputs),
            ["--shape", "x=1x4x64x64", "--shape", "boxes=1x4", "--boxes", 2],
        )
    else:
        path, options = report_tflite.classifier("int8").save(tmp_path / "model.tflite"), []
    statuses = set()
    for _ in damaged(path, 48):
        status, _, err = command(path, *options)
        assert err.count("\n") == status
        statuses.add(status)
    assert statuses == {0, 1}
