"""Every operator against its statement in real numbers, and every backend against the golden model."""

import numpy as np
import pytest

from tests.operators import draws


@pytest.mark.parametrize("draw", draws.ALL)
def test_random_calls(device, golden, draw):
    for rng in draws.seeded(30):
        call = draw(rng)
        assert np.array_equal(call.check(device), call.on(golden)), call.keywords


@pytest.mark.parametrize("draw", [draws.roi, draws.pool, draws.plane, draws.resize, draws.clip])
def test_nchw_and_odd_strides(golden, draw):
    for rng in draws.seeded(5):
        call = draw(rng)
        x, *rest = call.operands
        backwards = np.repeat(x[:, ::-1], 2, axis=3)[:, ::-1, :, ::2].transpose(0, 3, 1, 2)
        result = getattr(golden, call.operator)(backwards, *rest, **call.keywords, layout="NCHW")
        assert result.flags.c_contiguous and result.dtype == x.dtype
        assert np.array_equal(result.transpose(0, 2, 3, 1), call.on(golden))


def test_forms_of_boxes(golden):
    x = draws.noise(np.random.default_rng(0), 3, 8, 8, 2)
    first, second = [0, 0, 4, 4], [1, 2, 7, 5]
    expected = golden.roi_pool(x, [[0, *first], [2, *second]], 2)
    assert np.array_equal(golden.roi_pool(x, [np.float32([first]), [], [second]], 2), expected)
    assert np.array_equal(golden.roi_pool(x[:1], [first], 2), expected[:1])
    assert golden.roi_pool(x, [], 2).shape == golden.roi_pool(x, np.empty((0, 5)), 2).shape == (0, 2, 2, 2)


def test_levels_lean_upward_and_have_their_own_quantisation(device):
    maps = [np.full((1, 4, 4, 1), value, np.int8) for value in (10, 20, 30)]
    boxes = [[0, 0, side, side] for side in (223.9, 224 - 2e-5, 224)]
    keywords = {
        "aligned": False,
        "input_scale": [1, 2, 1],
        "input_zero_point": [1, 0, 0],
        "output_scale": 1,
        "canonical_level": 7,
    }
    result = device.multiscale_roi_align(maps, boxes, 1, [1 / 64, 1 / 128, 1 / 128], output_zero_point=0, **keywords)
    assert result.ravel().tolist() == [9, 40, 40]
