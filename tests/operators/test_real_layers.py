"""Layers of real models that other implementations have refused."""

import numpy as np
import pytest

from alignpool.golden import real
from tests.operators import draws

RNG = np.random.default_rng


def whole_map(x, reduce):
    return real.round_half_away(reduce(x.astype(float), (1, 2), keepdims=True))


@pytest.mark.parametrize(
    ("shape", "operator", "reduce"),
    [
        ((320, 320, 4), "adaptive_avg_pool", np.mean),  # EfficientNet at 640
        ((1, 494, 20), "adaptive_avg_pool", np.mean),  # audio
        ((1, 1024, 20), "adaptive_max_pool", np.max),  # PointNet
    ],
)
def test_a_global_pool(device, shape, operator, reduce):
    x = RNG(0).integers(0, 100, (1, *shape), np.int8) - RNG(1).integers(0, 120, shape[-1], np.int8)
    x[0, -1, -1] += 20
    assert np.array_equal(getattr(device, operator)(x, 1), whole_map(x, reduce))


@pytest.mark.parametrize("counted", [False, True])
def test_a_kernel_far_longer_than_its_map(device, counted):
    x = draws.noise(RNG(0), 2, 7, 7, 9)
    assert np.array_equal(device.avg_pool(x, 1280, ceil_mode=True, count_include_pad=counted), whole_map(x, np.mean))


@pytest.mark.parametrize("size", [160, 112])
def test_a_mask_sized_crop(device, size):
    x, boxes = RNG(0).choice(np.int8([-128, 127]), (1, 160, 160, 4)), np.array([[0, 33.3, -7.7, 601.9, 420.1]])
    expected = real.roi_align(x.astype(float), boxes, (size, size), (0.25, 0.25), (0, 0), True)
    assert np.abs(device.roi_align(x, boxes, size, 0.25, aligned=True) - expected).max() <= 0.6


def test_adaptive_bins_of_a_whole_frame(golden):
    x = draws.noise(RNG(0), 1, 1080, 1920, 1)
    expected = real.pool(x.astype(float), real.bin_cells(0, 1080, 7), real.bin_cells(0, 1920, 7), "avg")
    assert np.array_equal(golden.adaptive_avg_pool(x, 7), real.round_half_away(expected))


@pytest.mark.parametrize("mode", ["avg", "max"])
def test_frames_of_audio(device, mode):
    x = draws.noise(RNG(0), 1, 1, 6000, 3)
    draws.windowed(RNG(1), x, (1, 400), (1, 512), padding=(0, 0, 0, 0), mode=mode, rescale=False).check(device)


def test_none_keeps_an_axis(device):
    x = draws.noise(RNG(0), 2, 9, 13, 5)
    assert np.array_equal(device.adaptive_avg_pool(x, (None, 1)), real.round_half_away(x.mean(2, keepdims=True)))
    assert np.array_equal(device.adaptive_max_pool(x, (1, None)), x.max(1, keepdims=True))
