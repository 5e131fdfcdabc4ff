"""What PyTorch's exporters make of single layers. tests/model/exports.py imitates it for runs without PyTorch."""

import json

import numpy as np
import pytest
import torch
from torch.nn import functional

from alignpool import cli
from tests.torch.test_stand_ins import noise
from tests.torch.test_swapping import Calling

pytestmark = [pytest.mark.torch, pytest.mark.filterwarnings("ignore")]


def resizes(x):
    return (
        functional.interpolate(x[:, :, 0], scale_factor=1.7, mode="linear"),
        functional.interpolate(x[:, :, 1], 5, mode="linear", align_corners=True),
        functional.interpolate(x, scale_factor=1.03, mode="bilinear"),
    )


def gathers(x):
    return (
        *resizes(x),
        functional.interpolate(x, scale_factor=(1.7, 0.55), mode="nearest-exact"),
        functional.interpolate(x[:, :, 0], scale_factor=2.33, mode="nearest-exact"),
    )


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (resizes, {"dynamo": False, "opset_version": 11}),
        (gathers, {"opset_version": 21}),
        (gathers, {"dynamic_shapes": ({2: "height", 3: "width"},)}),
        (lambda x: [functional.adaptive_avg_pool2d(x, 5), x.mean(-1)], {}),
    ],
)
def test_each_layer_is_one_line_and_agrees(tmp_path, capsys, function, options):
    x, model = noise(1, 4, 12, 21), tmp_path / "model.onnx"
    np.save(tmp_path / "x.npy", x.numpy())
    torch.onnx.export(Calling(function).eval(), (x,), model, verbose=False, **options)
    capsys.readouterr()
    assert cli.main(["model", str(model), "--input", str(tmp_path / "x.npy"), "--device", "golden", "--json"]) == 0
    layers = json.loads(capsys.readouterr().out)["layers"]
    assert sorted(layer["output_shape"] for layer in layers) == sorted(list(y.shape) for y in function(x))
    assert all(layer["error"] <= 1.1 and not layer["notes"] for layer in layers)
