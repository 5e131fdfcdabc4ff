"""The stand-ins take what the originals take, and give what they give."""

import inspect
import pickle

import pytest
import torch
import torchvision
from torch import nn
from torch.nn import functional

import alignpool
import alignpool.torch as stand_ins

pytestmark = pytest.mark.torch

BOXES = torch.tensor([[1, 1.3, 2.2, 17.1, 13.9], [0, -3, 4.4, 9.7, 25], [1, 6.1, 6.2, 6.9, 7.3]])


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def assert_close(actual, expected, x, lsb):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert 0 < (actual - expected).abs().max() <= lsb * (x.max() - x.min()) / 255


@pytest.mark.parametrize(
    ("name", "shape", "args", "kwargs"),
    [
        ("MaxPool2d", (2, 5, 9, 11), (2,), {}),
        ("MaxPool2d", (5, 9, 11), ((3, 2), (2, 1), (1, 0)), {"dilation": (1, 2), "ceil_mode": True}),
        ("MaxPool1d", (2, 5, 20), (3, 2, 1, 2), {}),
        ("MaxPool1d", (5, 20), ((4,),), {}),
        ("AvgPool2d", (2, 5, 9, 11), (3, 1, 1), {}),
        ("AvgPool2d", (2, 5, 9, 11), (4, 3, 1), {"ceil_mode": True}),
        ("AvgPool2d", (5, 9, 11), (3, 2, 1), {"count_include_pad": False}),
        ("AvgPool1d", (2, 5, 20), (3,), {"padding": 1}),
        ("AdaptiveAvgPool2d", (2, 5, 9, 11), (1,), {}),
        ("AdaptiveAvgPool2d", (2, 5, 9, 11), ((None, 4),), {}),
        ("AdaptiveAvgPool2d", (2, 5, 3, 3), (7,), {}),
        ("AdaptiveAvgPool1d", (5, 20), (3,), {}),
        ("AdaptiveMaxPool2d", (5, 9, 11), ((4, None),), {}),
        ("AdaptiveMaxPool1d", (2, 5, 20), (6,), {}),
    ],
)
def test_pools(name, shape, args, kwargs):
    x, lsb = noise(*shape), 0.51 if "Max" in name else 1.1
    expected = getattr(nn, name)(*args, **kwargs)(x)
    assert_close(getattr(stand_ins, name)(*args, **kwargs)(x), expected, x, lsb)
    function = name.replace("Adaptive", "adaptive_").replace("Pool", "_pool").lower()
    assert_close(getattr(stand_ins, function)(x, *args, **kwargs), expected, x, lsb)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((2, 5, 9, 11), {"scale_factor": 2}),
        ((2, 5, 9, 11), {"size": (4, 30), "mode": "nearest-exact"}),
        ((2, 5, 9, 11), {"scale_factor": (1.7, 0.6), "mode": "bilinear"}),
        ((2, 5, 9, 11), {"scale_factor": 1.7, "mode": "bilinear", "recompute_scale_factor": True}),
        ((2, 5, 9, 11), {"scale_factor": 1.05, "mode": "bilinear"}),
        ((2, 5, 9, 11), {"scale_factor": 1.7, "mode": "bilinear", "align_corners": True}),
        ((2, 5, 9, 11), {"scale_factor": 1.08, "mode": "nearest-exact"}),
        ((2, 5, 9, 11), {"scale_factor": 2.07}),
        ((2, 5, 9), {"scale_factor": 2.07}),
        ((2, 5, 9, 11), {"size": (1, 20), "mode": "bilinear"}),
        ((2, 5, 9, 11), {"size": 4, "mode": "area"}),
        ((2, 5, 20), {"size": 33, "mode": "linear"}),
        ((2, 5, 20), {"scale_factor": 0.25, "mode": "area"}),
    ],
)
def test_interpolate(shape, options):
    x = noise(*shape)
    assert_close(stand_ins.interpolate(x, **options), functional.interpolate(x, **options), x, 1.1)


@pytest.mark.parametrize("boxes", [BOXES, [BOXES[:1, 1:], BOXES[1:, 1:]], [BOXES[:, 1:]]])
@pytest.mark.parametrize(
    ("name", "args"),
    [("roi_align", (3,)), ("roi_align", ((3, 4), 0.5, 2, True)), ("roi_pool", (3,)), ("roi_pool", ((2, 3), 0.5))],
)
def test_roi_functions(name, args, boxes):
    x = noise(2, 5, 9, 11)
    assert_close(getattr(stand_ins, name)(x, boxes, *args), getattr(torchvision.ops, name)(x, boxes, *args), x, 1.1)


@pytest.mark.parametrize(("name", "args"), [("RoIAlign", (3, 0.5, -1, True)), ("RoIPool", (3, 0.5))])
def test_roi_modules(name, args):
    x = noise(2, 5, 9, 11)
    module = pickle.loads(pickle.dumps(getattr(stand_ins, name)(*args)))
    assert_close(module(x, BOXES), getattr(torchvision.ops, name)(*args)(x, BOXES), x, 1.1)
    assert module(x, BOXES[:0]).shape == (0, 5, 3, 3)


def pyramid():
    return {str(level): noise(2, 4, 640 >> level, 512 >> level) for level in range(2, 7)}


@pytest.mark.parametrize("names", ["2345", "34", "4"])
@pytest.mark.parametrize("options", [{}, {"canonical_scale": 100, "canonical_level": 3}])
def test_multiscale(names, options):
    sides = torch.tensor([500, 20, 224, 111.9, 112, 300, 448])[:, None]
    boxes, maps = torch.cat([sides * 0 + 3.3, sides * 0 + 7.1, sides + 3.3, sides + 7.1], 1), pyramid()
    inputs = maps, [boxes[:3], boxes[3:]], [(640, 500), (600, 512)]
    actual, expected = (
        home.MultiScaleRoIAlign(list(names), 5, 2, **options)(*inputs) for home in (stand_ins, torchvision.ops)
    )
    assert_close(actual, expected, maps[names[0]], 1.1)


def test_a_second_map_of_one_scale_gets_no_box():
    maps = {"a": noise(2, 4, 20, 16), "b": -noise(2, 4, 20, 16)}
    inputs = maps, [BOXES[:, 1:] * 20], [(640, 512)]
    actual, expected = (home.MultiScaleRoIAlign(["a", "b"], 3, 2)(*inputs) for home in (stand_ins, torchvision.ops))
    assert_close(actual, expected, maps["a"], 1.1)


def test_a_pyramid_with_a_gap_is_refused():
    with pytest.raises(alignpool.InputError, match="half of the one before"):
        stand_ins.MultiScaleRoIAlign(["2", "4"], 5, 2)(pyramid(), [BOXES[:, 1:]], [(640, 512)])


def test_mask_rcnn_s_constructor_takes_the_pooler():
    backbone, pooler = nn.Conv2d(3, 4, 16, 16), stand_ins.MultiScaleRoIAlign(["0"], 3, 2)
    backbone.out_channels = 4
    model = torchvision.models.detection.MaskRCNN(backbone, 2, box_roi_pool=pooler, mask_roi_pool=pooler)
    assert model.roi_heads.box_roi_pool is pooler


@pytest.mark.parametrize(
    ("name", "original"),
    [
        ("roi_align", torchvision.ops.roi_align),
        ("roi_pool", torchvision.ops.roi_pool),
        ("interpolate", functional.interpolate),
        ("max_pool1d", functional.max_pool1d_with_indices),
        ("max_pool2d", functional.max_pool2d_with_indices),
        ("adaptive_max_pool2d", functional.adaptive_max_pool2d_with_indices),
        ("adaptive_avg_pool2d", functional.adaptive_avg_pool2d),
    ],
)
def test_signatures(name, original):
    ours, theirs = (inspect.signature(f).parameters.values() for f in (getattr(stand_ins, name), original))
    assert [(p.name, p.default) for p in ours] == [(p.name, p.default) for p in theirs]


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_other_floats_and_strides(dtype):
    x = noise(2, 5, 9, 11).to(dtype, memory_format=torch.channels_last)
    assert_close(stand_ins.max_pool2d(x, 2), functional.max_pool2d(x, 2), x, 1.1)


def test_minus_infinity_as_padding():
    x = noise(1, 2, 8, 8)
    padded = functional.pad(x, [0, 1, 0, 1], value=-torch.inf)
    assert_close(stand_ins.max_pool2d(padded, 3, 2), functional.max_pool2d(padded, 3, 2), x, 0.51)


def test_gradients_are_the_original_s():
    x = noise(2, 5, 9, 11).requires_grad_()
    ours, theirs = stand_ins.roi_align(x, BOXES, 3), torchvision.ops.roi_align(x, BOXES, 3)
    assert torch.equal(ours, stand_ins.roi_align(x.detach(), BOXES, 3))
    assert torch.equal(*(torch.autograd.grad(y.sum(), x)[0] for y in (ours, theirs)))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: stand_ins.max_pool2d(x, 2, return_indices=True), "max_pool2d: the block has no return_indices"),
        (lambda x: stand_ins.avg_pool2d(x, 2, divisor_override=1), "no divisor_override"),
        (lambda x: stand_ins.interpolate(x, 3, mode="bicubic"), "interpolate: the block has no bicubic"),
        (lambda x: stand_ins.mean(x, 1), "not the rows or columns"),
        (lambda x: stand_ins.max_pool2d(x.int(), 2), "must be floating point"),
        (lambda x: stand_ins.max_pool2d(x * torch.nan, 2), "NaN"),
        (lambda x: stand_ins.max_pool2d(x[0, 0], 2), "has 2 axes"),
        (lambda x: stand_ins.roi_align(x, BOXES, 3), "batch index"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(alignpool.InputError, match=cause):
        call(noise(1, 2, 8, 8))
