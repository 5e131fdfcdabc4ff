"""Real networks, through the examples and on the RTL."""

import importlib
import json
import re
from collections import Counter

import onnx
import pytest
import torch

from alignpool import cli
from alignpool.model.onnx_files.graph import all_graphs
from tests.compiler.firmware import Bench, Firmware

pytestmark = [pytest.mark.torch, pytest.mark.usefixtures("examples")]


def test_mask_rcnn_s_poolers_stay_within_quantisation_error(capsys):
    figures, block = importlib.import_module("swap_mask_rcnn").main([])
    assert len(figures) == 2
    for name, (error, levels) in figures.items():
        assert 0.5 < error <= 1.1
        assert sum(map(bool, levels)) >= 3
        assert block.layers[name].cycles > sum(levels) * 7 * 7 * 256 // 16
    assert f"{block.cycles:,}" in capsys.readouterr().out


def test_resnet18_keeps_its_top_class():
    results, block = importlib.import_module("swap_resnet18").main([])
    original = results.pop("float")
    for logits in results.values():
        assert torch.equal(logits.argmax(1), original.argmax(1))
        assert not torch.equal(logits, original)
    assert [account.cycles > 0 for account in block.layers.values()] == [True, True]


@pytest.fixture(scope="module")
def report_onnx(examples):
    return importlib.import_module("report_onnx")


@pytest.fixture(scope="module")
def exported(report_onnx, tmp_path_factory, request):
    folder = tmp_path_factory.mktemp(request.param)
    report_onnx.export(request.param, folder)
    return folder


def compiled_and_run(model, *options):
    """How many layers are compiled. Each must give the Python API's bytes on the RTL."""
    firmware = Firmware(model, model.with_suffix(""), *options)
    with Bench(firmware, memory_bytes=1 << 24) as bench:
        for layer in firmware.layers:
            bench.compare(layer)
    return len(firmware.layers)


def layers(capsys, *arguments):
    capsys.readouterr()
    assert cli.main(["model", *map(str, arguments), "--lanes", "16", "--json"]) == 0
    return json.loads(capsys.readouterr().out)["layers"]


@pytest.mark.parametrize("exported", ["resnet18"], indirect=True)
@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("form", ["qdq", "qoperator"])
def test_resnet18_in_onnx(report_onnx, exported, capsys, form, dtype):
    model = report_onnx.quantise(exported, form, dtype)
    stem, head = checked = layers(capsys, model, "--input", exported / "image.npy")
    assert (stem["verdict"], stem["input_shape"], stem["dtype"], stem["error"]) == (
        "exact",
        [1, 64, 112, 112],
        dtype,
        0,
    )
    assert (head["verdict"], head["input_shape"], head["dtype"]) == ("within 1 LSB", [1, 512, 7, 7], dtype)
    assert head["error"] <= 1
    assert stem["cycles"] > 64 * 112 * 112 // 16
    assert layers(capsys, model) == [layer | {"error": None} for layer in checked]


@pytest.mark.parametrize("exported", ["mask_rcnn"], indirect=True)
@pytest.mark.parametrize(("form", "dtype"), [("qdq", "int8"), ("qoperator", "uint8")])
def test_mask_rcnn_in_onnx(report_onnx, exported, capsys, form, dtype):
    model = report_onnx.quantise(exported, form, dtype)
    checked = layers(capsys, model, "--input", exported / "image.npy", "--device", "golden")
    assumed = layers(capsys, model, "--shape", "3x512x512", "--boxes", 64, "--boxes", 16, "--device", "golden")
    for found in checked, assumed:
        verdicts = [layer["verdict"] for layer in found]
        assert verdicts == ["float in this model", *["exact"] * 5, *["within 1 LSB"] * 2, "float in this model"]
        assert [layer["boxes"] for layer in found[6:8]] == [64, 16]
        assert [layer["varies"] for layer in found] == [False] * 8 + [True]
    assert all(layer["error"] <= layer["bound"] for layer in checked)
    assert [layer["call"] for layer in checked[:8]] == [layer["call"] for layer in assumed[:8]]
    nodes = [node.op_type for graph in all_graphs(onnx.load(model).graph) for node in graph.node]
    spatial = Counter(name for name in nodes if re.search("Pool|Resize|Upsample|Roi", name))
    assert spatial == {"MaxPool": 2, "Resize": 5, "RoiAlign": 2 * 4}
    assert compiled_and_run(model, "--shape", "3x512x512") == 8
    readme = (model.with_suffix("") / "README.md").read_text("utf-8")
    assert re.search(f"{checked[8]['name']}.*bilinear resize.*plan it at run time", readme)


@pytest.mark.parametrize(
    ("exported", "operations"),
    [
        ("segmenter", {"max_pool": 1, "avg_pool": 1, "adaptive_avg_pool": 3, "resize": 5}),
        ("neck", {"max_pool": 3, "resize": 2}),
    ],
    indirect=["exported"],
)
@pytest.mark.parametrize(("form", "dtype"), [("qdq", "int8"), ("qoperator", "uint8")])
def test_the_default_exporter_s_networks(report_onnx, exported, operations, capsys, form, dtype):
    model = report_onnx.quantise(exported, form, dtype)
    found = layers(capsys, model, "--input", exported / "image.npy", "--device", "golden")
    assert Counter(layer["call"]["op"] for layer in found) == operations
    assert all(layer["error"] <= layer["bound"] <= 1 and layer["dtype"] == dtype for layer in found)
    assert compiled_and_run(model) == len(found)


def test_report_onnx(report_onnx, capsys):
    assert report_onnx.main(["resnet18"]) == 0
    assert "for 2 of 2 layers" in capsys.readouterr().out
