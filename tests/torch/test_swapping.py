import copy

import pytest
import torch
import torchvision
from torch import nn
from torch.nn import functional

import alignpool
import alignpool.torch as stand_ins
from tests.torch.test_stand_ins import BOXES, noise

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
