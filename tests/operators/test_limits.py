"""Each limit at its value and one past it, and bad input."""

import re
import tracemalloc

import numpy as np
import pytest

from alignpool import InputError
from alignpool.golden import real
from tests.operators import draws

RNG = np.random.default_rng
BOX = [[0, 0, 2, 2]]


def sevens(rows=4, columns=4, channels=1):
    return np.full((1, rows, columns, channels), 7, np.int8)


def align(device, x=None, boxes=BOX, size=1, scale=1, ratio=0, **keywords):
    return device.roi_align(sevens() if x is None else x, boxes, size, scale, ratio, **{"aligned": True} | keywords)


def resize(device, x, size=None, **keywords):
    return device.resize(x, size, **{"coordinates": "half_pixel"} | keywords)


# name: the call, its limit, a value past it, and the greatest code of the result at the limit
LIMITS = {
    "width": (lambda d, n: align(d, sevens(2, n), [[n - 2, 0, n, 2]]), 4096, 4097, 7),
    "height": (lambda d, n: align(d, sevens(n, 2), [[0, n - 2, 2, n]]), 4096, 4097, 7),
    "coordinate": (lambda d, n: align(d, boxes=[[-n, -n, n, n]], scale=0.5, ratio=1), 16384, 16385, 7),
    "scaled coordinate": (lambda d, n: align(d, boxes=[[-n, -n, n, n]], scale=4, ratio=1), 4096, 4096.25, 7),
    "least scale": (lambda d, n: align(d, boxes=[[0, 0, 512, 512]], scale=n), 2**-8, 0.0039, 7),
    "greatest scale": (lambda d, n: align(d, boxes=[[0, 0, 2**-11, 2**-11]], scale=n), 4096, 4097, 7),
    "greatest ratio": (
        lambda d, n: d.clip(sevens() - 6, input_scale=n, output_scale=1, output_zero_point=-128),
        256,
        257,
        127,
    ),
    "least ratio": (
        lambda d, n: d.clip(sevens() + 120, input_scale=1, output_scale=n, input_zero_point=-128, output_zero_point=0),
        256,
        257,
        1,
    ),
    "bins across": (lambda d, n: align(d, size=(2, n)), 256, 257, 7),
    "bins down": (lambda d, n: d.roi_pool(sevens(), BOX, (n, 2)), 256, 257, 7),
    "fixed samples of a box": (lambda d, n: align(d, size=(1, 256), ratio=(1, n)), 64, 65, 7),
    "adaptive samples of a box": (
        lambda d, n: align(d, sevens(2, 200), [[-100, 0, n, 2]], (1, 256)),
        16284,
        16284.01,
        7,
    ),
    "fixed samples": (lambda d, n: align(d, ratio=n), 256, 257, 7),
    "adaptive samples": (lambda d, n: align(d, sevens(2, 769), [[0, 0, n, 2]], 3), 768, 768.01, 7),
    "RoiPool bin": (lambda d, n: d.roi_pool(sevens(2, 4096), [[0, 0, n, 1]], 3), 12287, 12287.5, 7),
    "window across": (lambda d, n: d.avg_pool(sevens(2, n), (2, n)), 4096, 4097, 7),
    "window down": (lambda d, n: d.max_pool(sevens(n, 2), (n, 2)), 4096, 4097, 7),
    "cells under a longer kernel": (lambda d, n: d.avg_pool(sevens(1, n), (1, 10**9), ceil_mode=True), 4096, 4097, 7),
    "counted padding": (
        lambda d, n: d.avg_pool(sevens(1, 2048), (1, n), padding=(0, 1, 0, n - 2049), count_include_pad=True),
        4096,
        4097,
        4,
    ),
    "padding": (lambda d, n: d.max_pool(sevens(), 70000, padding=n, ceil_mode=True, stride=10**6), 65536, 65537, 7),
    "adaptive bin": (lambda d, n: d.adaptive_avg_pool(sevens(2, n), 2), 8192, 8193, 7),
    "adaptive outputs": (lambda d, n: d.adaptive_max_pool(sevens(), (1, n)), 4096, 4097, 7),
    "input of a resize": (lambda d, n: resize(d, sevens(n, 2), 3), 4096, 4097, 7),
    "output of a resize": (lambda d, n: resize(d, sevens(), (2, n)), 4096, 4097, 7),
    "greatest scale factor": (lambda d, n: resize(d, sevens(), scale_factor=(n, 1)), 1024.24, 1024.25, 7),
    "least scale factor": (lambda d, n: resize(d, sevens(), scale_factor=n), 0.25, 0.249, 7),
    "dilation": (lambda d, n: d.avg_pool(sevens(40, 40), 3, 1, dilation=n), 16, 17, 7),
}


@pytest.mark.parametrize("name", LIMITS)
def test_limit(device, name):
    call, limit, past, greatest = LIMITS[name]
    with pytest.raises(InputError):
        call(device, past)
    assert call(device, limit).max() == greatest


def test_the_largest_average_is_exact_beside_a_tie(golden):
    x = np.full((1, 4096, 4096, 1), 254, np.uint8)
    x[:, 2048:] = 255
    assert golden.adaptive_avg_pool(x, 1).item() == 255
    x[0, -1, -1] = 254
    assert golden.adaptive_avg_pool(x, 1).item() == 254


def test_the_largest_box_result(golden):
    x, boxes = draws.noise(RNG(0), 1, 300, 255, 1), np.array([[0, 0, 0, 254, 298]])
    assert np.array_equal(golden.roi_pool(x, boxes, 256), real.roi_pool(x.astype(float), boxes, (256, 256), (1, 1)))


@pytest.mark.parametrize("stride", [257, 511, 512, 4096, 4097, 8192, 10**30])
def test_any_stride(device, stride):
    x = draws.noise(RNG(0), 1, 1, 9000, 2)
    expected = np.maximum(x[:, :, :-1:stride], x[:, :, 1::stride])
    assert np.array_equal(device.max_pool(x, (1, 2), (1, stride)), expected)


@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize(("size", "kernel", "stride", "padding"), [(30, 5000, 7, 4990), (6000, 5000, 5000, 2000)])
def test_a_kernel_past_the_limit_that_covers_less(device, mode, size, kernel, stride, padding):
    x = draws.noise(RNG(0), 1, 1, size, 2)
    columns = real.window_cells(size, kernel, stride, (padding, padding), 1, False)
    covered = [range(max(cells.start, 0), min(cells.stop, size)) for cells in columns]
    expected = real.round_half_away(real.pool(x.astype(float), [range(1)], covered, mode))
    assert np.array_equal(getattr(device, f"{mode}_pool")(x, (1, kernel), (1, stride), (0, padding)), expected)


@pytest.mark.parametrize("shape", [(2, 2, 8192), (2, 2, 16385), (2, 4096, 2), (4098, 2, 2), (2, 8200, 3)])
def test_pools_split_what_exceeds_a_job(device, shape):
    draws.windowed(RNG(1), draws.noise(RNG(2), 1, *shape), (2, 2), (2, 2)).check(device)


def test_boxes_on_many_channels(device):
    x = draws.noise(RNG(0), 1, 2, 2, 16385)
    assert np.array_equal(device.roi_pool(x, [[0, 0, 1, 1]], 1), x.max((1, 2), keepdims=True))


@pytest.mark.parametrize(("size", "outputs"), [(4096, 4095), (4093, 1021), (1000, 4093), (4095, 17)])
def test_long_adaptive_axes_have_exact_edges(device, size, outputs):
    x = draws.noise(RNG(1), 1, 1, size, 4)
    expected = real.pool(x.astype(float), [range(1)], real.bin_cells(0, size, outputs), "avg")
    assert np.array_equal(device.adaptive_avg_pool(x, (1, outputs)), real.round_half_away(expected))


@pytest.mark.parametrize("scale", [2**-2, 1 / 3, 4096, 3000.7])
def test_accuracy_on_the_widest_map(device, scale):
    rng = RNG(5)
    x = rng.choice(np.int8([-128, 127]), (1, 3, 4096, 4))
    for bins, ratio in [(255, (1, 1)), (256, (1, 64)), (63, (0, 0)), (7, (3, 3))]:
        left, right = np.sort(rng.uniform(0, 4096, (2, 3)), axis=0)
        boxes = np.column_stack([np.zeros(3), left, np.full(3, 0.3), right, np.full(3, 2.2)]) / scale
        expected = real.roi_align(x.astype(float), boxes, (1, bins), (scale, scale), ratio, True)
        assert np.abs(align(device, x, boxes, (1, bins), scale, ratio) - expected).max() <= 0.6


def test_more_than_100_000_boxes(golden):
    boxes = np.zeros((100_001, 4))
    boxes[::1000] = BOX
    assert np.array_equal(align(golden, boxes=boxes).ravel(), 7 * boxes.any(1))


@pytest.mark.parametrize(
    "call",
    [
        lambda d, n: align(d, sevens(8, 8, 16), BOX * 10 * n, 3),
        lambda d, n: d.max_pool(sevens(10 * n, 20, 16), 3, 1, 1),
        lambda d, n: d.max_pool(sevens(10, 100 * n), 9, 1, 4),
        lambda d, n: d.avg_pool(sevens(2, 100 * n, 4), (1, 30 * n), 1),
        lambda d, n: d.adaptive_avg_pool(sevens(4, 300 * n, 4), 1),
        lambda d, n: resize(d, sevens(5 * n, 10, 8), scale_factor=2.5),
    ],
)
def test_ten_times_the_job_costs_at_most_ten_times_as_much(device, call):
    costs = []
    for times in (1, 1, 10):  # the first warms the caches
        tracemalloc.start()
        call(device, times)
        costs.append(np.array([tracemalloc.get_traced_memory()[1], device.stats.cycles]))
        tracemalloc.stop()
    assert (costs[2] <= 11 * costs[1]).all()


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda d: d.clip(np.zeros((1, 2, 2, 1))), "alignpool.quantize"),
        (lambda d: d.clip(sevens()[0]), "four axes"),
        (lambda d: d.clip(sevens(), layout="HWC"), "layout"),
        (lambda d: d.clip(sevens(), activation="relu6"), "input_scale"),
        (lambda d: d.clip(sevens(), output_scale=2), "input_scale"),
        (lambda d: d.clip(sevens(), input_scale=float("nan")), "input_scale"),
        (lambda d: d.clip(sevens(), input_zero_point=128), "input_zero_point"),
        (lambda d: d.clip(sevens(), clip=(3, 2)), "clip"),
        (lambda d: d.max_pool(sevens(), 2.5), "kernel"),
        (lambda d: d.max_pool(sevens(), 5), "kernel"),
        (lambda d: d.max_pool(sevens(), 2, padding=2), "padding"),
        (lambda d: d.max_pool(sevens(2, 2), 2, 1, 2, dilation=3), "padding"),
        (lambda d: d.avg_pool(sevens(), 2, rounding="floor", output_zero_point=1), "floor"),
        (lambda d: d.max_pool(sevens(), 2, 0), "stride is 0; it must be a whole number from 1 up"),
        (lambda d: resize(d, sevens()), "exactly one of output_size and scale_factor"),
        (lambda d: resize(d, sevens(), 8, scale_factor=2), "exactly one of output_size and scale_factor"),
        (lambda d: resize(d, sevens(), scale_factor=float("inf")), "scale_factor"),
        (lambda d: resize(d, sevens(), 8, coordinates=None), "coordinates"),
        (lambda d: resize(d, sevens(), 8, mode="cubic"), "mode"),
        (lambda d: resize(d, sevens(), 8, nearest_rounding="floor"), "unless mode is 'nearest'"),
        (lambda d: resize(d, sevens(), 8, mode="nearest", nearest_rounding="up"), "nearest_rounding"),
        (lambda d: align(d, size=(None, 1)), "output_size"),
        (lambda d: align(d, aligned=None), "aligned"),
        (lambda d: align(d, boxes=[*BOX, [0, 0, np.nan, 1]]), "boxes[1]"),
        (lambda d: align(d, boxes=[[1, 0, 0, 1, 1]]), "batch index"),
        (lambda d: align(d, boxes=[[2, 0, 1, 1]]), "inverted"),
        (lambda d: align(d, boxes=[[0, 0, 1], [0, 0, 1, 1]]), "boxes"),
        (lambda d: align(d, sevens().repeat(2, 0)), "image index"),
        (
            lambda d: d.multiscale_roi_align([sevens()] * 2, BOX, 1, [1, 0.5], aligned=True, input_scale=[1, 2]),
            "output_scale",
        ),
    ],
)
def test_bad_input_is_named_and_leaves_the_device_usable(golden, call, named):
    with pytest.raises(InputError, match=re.escape(named)):
        call(golden)
    assert golden.clip(sevens()).min() == 7
