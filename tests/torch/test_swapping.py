import copy

import numpy as np
import pytest
import timm
import torch
import torchvision
from torch import nn
from torch.nn import functional

import alignpool
import alignpool.torch as stand_ins
from tests.torch.test_stand_ins import BOXES, assert_close, noise

pytestmark = pytest.mark.torch

LAYERS = ["stem", "head.roi_align", "head.roi_pool", "head.max_pool2d", "adaptive_avg_pool2d"]


class Head(nn.Module):
    def forward(self, x):
        x = torchvision.ops.roi_align(x, BOXES, (4, 6), 0.5, 2, True) + torchvision.ops.roi_pool(x, BOXES, (4, 6), 0.5)
        return functional.max_pool2d(x, kernel_size=2)


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.head = nn.AvgPool2d(2), Head()

    def forward(self, x):
        return functional.adaptive_avg_pool2d(self.head(self.stem(x)), 1)


@pytest.fixture
def x():
    return noise(2, 4, 20, 24)


def test_modules_and_functions_are_swapped_and_restored(x):
    model = Network()
    expected = model(x)
    block = stand_ins.swap(model)
    assert type(model.stem) is stand_ins.AvgPool2d
    assert 0 < (model(x) - expected).abs().max() < 0.05
    assert {name: account.calls for name, account in block.layers.items()} == dict.fromkeys(LAYERS, 1)
    block.restore()
    assert type(model.stem) is nn.AvgPool2d
    assert torch.equal(model(x), expected)


def test_cycles_add_up_per_layer_and_backends_agree(x):
    model, on_golden = Network(), Network()
    stand_ins.swap(on_golden)
    with alignpool.open("sim", lanes=16) as device:
        block = stand_ins.swap(model, device)
        assert torch.equal(model(x), on_golden(x))
        frame = block.cycles
        model.stem(x)
        assert block.layers["stem"].cycles == 2 * device.stats.cycles > 0
        assert block.cycles == frame + device.stats.cycles
        assert str(block).splitlines()[-1].split() == ["total", f"{block.cycles:,}"]
        block.reset()
        assert block.cycles == 0
        with stand_ins.Accelerator(device) as alone:
            stand_ins.max_pool2d(x, 2)
        assert alone.layers["max_pool2d"].cycles == device.stats.cycles


@pytest.mark.parametrize(
    ("options", "layers"), [({"only": "head.*"}, LAYERS[1:4]), ({"skip": ["stem", "*roi*"]}, LAYERS[3:])]
)
def test_only_and_skip(x, options, layers):
    model = Network()
    block = stand_ins.swap(model, **options)
    model(x)
    assert list(block.layers) == layers
    assert list(block.left) == [name for name in LAYERS if name not in layers]
    assert type(model.stem) is nn.AvgPool2d


def test_calibration_fixes_the_scales():
    model = nn.MaxPool2d(1)
    block = stand_ins.swap(model)
    x = torch.tensor([[[0.123, 5.1, 9]]])
    with block.calibrate():
        assert torch.equal(model(x[..., :2]), x[..., :2])
        model(x[..., :1])
    assert model(x).flatten().tolist() == pytest.approx([0.12, 5.1, 5.1])
    assert block.layers["max_pool2d"].input_scale == pytest.approx(0.02)


def test_an_average_gets_a_finer_output_scale(x):
    with stand_ins.Accelerator() as block:
        stand_ins.adaptive_avg_pool2d(x, 1)
    [account] = block.layers.values()
    assert account.input_scale > 10 * account.output_scale


def test_an_error_names_the_layer(x):
    model = nn.Sequential(nn.Identity(), nn.MaxPool2d(2, return_indices=True))
    stand_ins.swap(model)
    with pytest.raises(alignpool.InputError, match=r"^1: the block has no return_indices"):
        model(x)


def test_an_interrupt_leaves_pytorch_as_it_was(x):
    def interrupt(*_):
        raise KeyboardInterrupt

    model, expected = Network(), functional.max_pool2d(x, 2)
    stand_ins.swap(model)
    model.head.register_forward_hook(interrupt)
    with pytest.raises(KeyboardInterrupt):
        model(x)
    assert torch.equal(functional.max_pool2d(x, 2), expected)


def test_a_copy_uses_its_own_weights(x):
    model = nn.Sequential(nn.Conv2d(4, 4, 1, bias=False), nn.MaxPool2d(2))
    block = stand_ins.swap(model)
    twin = copy.deepcopy(model)
    nn.init.zeros_(twin[0].weight)
    assert not twin(x).any()
    assert model(x).any()
    assert block.layers["1"].calls == 2


def test_a_second_swap_is_refused():
    model = Network()
    stand_ins.swap(model.head)
    with pytest.raises(alignpool.InputError, match="swapped already"):
        stand_ins.swap(model)


class Calling(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def swapped(function, x):
    model = Calling(function)
    block = stand_ins.swap(model)
    return model(x), block


@pytest.mark.parametrize(
    ("function", "layer"),
    [
        (lambda x: x.mean((2, 3)), "mean"),
        (lambda x: torch.mean(x, dim=[-1, -2], keepdim=True), "mean"),
        (lambda x: x.flatten(2).mean(axis=-1), "mean"),
        (lambda x: x.amax(dim=(2, 3)), "amax"),
        (lambda x: torch.max(x.flatten(2), 2).values, "max"),
        (lambda x: functional.interpolate(x, scale_factor=2), "interpolate"),
        (nn.Upsample((7, 50), mode="bilinear"), "function"),
        (nn.UpsamplingBilinear2d(scale_factor=2), "function"),
        (lambda x: torch.adaptive_max_pool1d(x.flatten(2), 1)[0], "adaptive_max_pool1d"),
        (lambda x: functional.max_pool2d(x, np.int64(3), np.int64(2), np.int32(1)), "max_pool2d"),
        (nn.AvgPool2d(np.int64(2)), "function"),
        (
            lambda x: torch.ops.torchvision.roi_align(
                x, rois=BOXES, spatial_scale=0.5, pooled_height=2, pooled_width=3, sampling_ratio=2, aligned=True
            ),
            "roi_align",
        ),
    ],
)
def test_each_way_to_call_a_layer(x, function, layer):
    expected = function(x)
    y, block = swapped(function, x)
    assert_close(y, expected, x, 1.1)
    assert (list(block.layers), block.left) == ([layer], {})


@pytest.mark.parametrize(
    ("function", "layer", "reason"),
    [
        (lambda x: functional.interpolate(x, 9, mode="bicubic"), "interpolate", "no bicubic resize"),
        (lambda x: functional.interpolate(x, 9, mode="bilinear", antialias=True), "interpolate", "antialiasing"),
        (lambda x: functional.max_pool3d(x, 2), "max_pool3d", "no max_pool3d"),
        (nn.PixelShuffle(2), "function.pixel_shuffle", "no pixel_shuffle"),
        (lambda x: x - x.mean(-1, keepdim=True), "mean", "normalisation"),
        (lambda x: x.sum((2, 3)), "sum", "no sum"),
        (lambda x: x.mean((2, 3), dtype=torch.float64), "mean", "no dtype"),
    ],
)
def test_what_is_left_to_pytorch_is_named(x, function, layer, reason):
    expected = function(x)
    y, block = swapped(function, x)
    assert torch.equal(y, expected)
    assert (list(block.layers), list(block.left)) == ([], [layer])
    assert reason in str(block).splitlines()[-1]


def test_other_means_are_no_layers(x):
    def others(x):
        return x.mean(1) + x.mean() + x[0, 0].mean(0) + x.max(x * 2).max(1)[0] + x.max() + x.sum(-1).sum()

    y, block = swapped(others, x)
    assert torch.equal(y, others(x))
    assert (block.layers, block.left) == ({}, {})


@pytest.mark.parametrize("find", [lambda top, h: top == h, lambda top, h: h >= top, torch.eq])
def test_peaks_are_the_quantised_map_s(x, find):
    heat = x.sigmoid()
    codes = torch.from_numpy(alignpool.quantize(heat.numpy())[0]).float()
    peaks = functional.max_pool2d(codes, 3, 1, 1) == codes
    assert torch.equal(swapped(lambda h: find(functional.max_pool2d(h, 3, 1, 1), h), heat)[0], peaks)
    top, _ = swapped(nn.MaxPool2d(3, 1, 1), heat)
    assert torch.equal(find(top, heat), peaks)
    assert {type(top + 1), type(copy.deepcopy(top))} == {torch.Tensor}


@pytest.mark.filterwarnings("ignore")
def test_an_export_is_refused_until_the_model_is_restored(x, tmp_path):
    model = nn.Sequential(nn.MaxPool2d(2))
    block = stand_ins.swap(model)
    with pytest.raises(alignpool.InputError, match=r"restore\(\)"):
        torch.onnx.export(model, (x,), tmp_path / "model.onnx", dynamo=False)
    block.restore()
    torch.onnx.export(model, (x,), tmp_path / "model.onnx", dynamo=False)


@pytest.mark.parametrize("option", ["only", "skip"])
def test_a_pattern_that_matches_nothing_is_refused(option):
    model = Network()
    with pytest.raises(alignpool.InputError, match=rf"{option} has 'typo\.\*'"):
        stand_ins.swap(model, **{option: ["head.*", "typo.*"]})
    assert type(model.stem) is nn.AvgPool2d


def test_all_17_pools_of_efficientnet():
    model = timm.create_model("efficientnet_b0").eval()
    block = stand_ins.swap(model)
    with torch.no_grad():
        model(noise(1, 3, 64, 64))
    assert (len(block.layers), block.left) == (17, {})


def test_a_detector_with_two_maps_of_one_scale():
    model = torchvision.models.detection.fasterrcnn_mobilenet_v3_large_320_fpn(
        weights_backbone=None, min_size=128, rpn_post_nms_top_n_test=4, rpn_score_thresh=0
    )
    block = stand_ins.swap(model.eval())
    with torch.no_grad():
        model([noise(3, 128, 128)])
    assert block.layers["roi_heads.box_roi_pool"].calls == 1
