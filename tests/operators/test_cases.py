"""Small inputs on which other implementations have gone wrong."""

import numpy as np
import pytest

R = np.arange(25).reshape(5, 5)
NINE = np.arange(1, 10).reshape(3, 3)
CORNER = np.pad([[96]], [(0, 3), (0, 7)])
HUNDREDS = np.full((4, 4), 100)
OVERHANG = {"boxes": [[2, 0, 8, 4]], "output_size": (1, 3)}


def align(*box, **keywords):
    return "roi_align", {"boxes": [box], "output_size": 2, "sampling_ratio": 2, "aligned": True} | keywords


def call(operator, **keywords):
    return operator, keywords


CASES = {
    "half-pixel shift": (R, align(1, 1, 3, 3), [[6, 7], [11, 12]]),
    "no shift unaligned": (R, align(1, 1, 3, 3, aligned=False), [[9, 10], [14, 15]]),
    "no least size aligned": (4 * R, align(2, 2, 2.5, 2.5), [[39, 40], [44, 45]]),
    "max of samples": (
        HUNDREDS[:2, :2],
        align(0, 0, 1, 1, aligned=False, sampling_ratio=1, output_size=1, mode="max"),
        [[100]],
    ),
    "empty box adaptive": (R + 1, align(2, 2, 2, 2, output_size=1, sampling_ratio=0), [[0]]),
    "empty box fixed": (R + 1, align(2, 2, 2, 2, output_size=1), [[10]]),
    "adaptive count": (CORNER, align(0, 0, 8, 4, output_size=1, sampling_ratio=0), [[3]]),
    "box past the edge": (HUNDREDS, align(**OVERHANG), [[100, 50, 0]]),
    "wide accumulator": (np.full((33, 33), -128), call("adaptive_avg_pool", output_size=1), [[-128]]),
    "rounded average": ([[0, 1, 0, -1, 2, 3, -2, -3]], call("avg_pool", kernel=(1, 2)), [[1, -1, 3, -3]]),
    "padding not counted": (np.full((3, 3), 90), call("avg_pool", kernel=3, stride=1, padding=1), [[90] * 3] * 3),
    "padding counted": (
        np.full((3, 3), 90),
        call("avg_pool", kernel=3, stride=1, padding=1, count_include_pad=True),
        [[40, 60, 40], [60, 90, 60], [40, 60, 40]],
    ),
    "no empty ceil window": (NINE, call("max_pool", kernel=2, padding=1, ceil_mode=True), [[1, 3], [7, 9]]),
    "negative max": (-NINE, call("max_pool", kernel=2, padding="same"), [[-1, -3], [-7, -9]]),
    "stride above kernel": (np.arange(16).reshape(4, 4), call("avg_pool", kernel=1, stride=2), [[0, 2], [8, 10]]),
    "output scale": (np.full((2, 2), 40), call("max_pool", kernel=2, input_scale=0.5, output_scale=1.0), [[20]]),
    "relu6 in real units": (
        [[-128, -100, -10, 50, 127]],
        call("clip", activation="relu6", input_scale=0.05, input_zero_point=-20),
        [[-20, -20, -10, 50, 100]],
    ),
    "off the map is real zero": (HUNDREDS, align(**OVERHANG, input_zero_point=-20), [[100, 40, -20]]),
    "max counts off the map": (-HUNDREDS, align(**OVERHANG, mode="max"), [[-100, 0, 0]]),
    "ratios in order": (CORNER, align(0, 0, 8, 1, output_size=1, sampling_ratio=(1, 8)), [[12]]),
    "empty bin": (HUNDREDS, call("roi_pool", boxes=[[9, 9, 12, 12]], output_size=1, input_zero_point=-20), [[-20]]),
    "corner ties away": (R, call("roi_pool", boxes=[[0, 0, 2.5, 0]], output_size=1), [[3]]),
    "counted padding is real zero": (
        [[90, 90]],
        call("avg_pool", kernel=(1, 3), padding=(0, 1), count_include_pad=True, input_zero_point=-30),
        [[50]],
    ),
    "dilation in order": (R, call("max_pool", kernel=2, stride=3, dilation=(1, 2)), [[7], [22]]),
}


@pytest.mark.parametrize("name", CASES)
def test_case(device, name):
    plane, (operator, keywords), expected = CASES[name]
    assert getattr(device, operator)(np.int8(plane)[None, :, :, None], **keywords)[0, :, :, 0].tolist() == expected


def test_batch_index_is_kept(device):
    x = np.int8([10, 20]).repeat(16).reshape(2, 4, 4, 1)
    assert device.roi_align(x, [[1, 0, 0, 2, 2], [0, 0, 0, 2, 2]], 1, 1, 2, aligned=True).ravel().tolist() == [20, 10]
