"""Against PyTorch and torchvision, which each test imports so that other runs need not have them."""

import numpy as np
import pytest

from tests.operators import draws

pytestmark = pytest.mark.torch


def planes(rng, *sides, dtype=None):
    import torch

    x = draws.noise(rng, 2, 5, *(sides or draws.pair(rng, 19, 30)), dtype=dtype)
    return x, torch.tensor(x, dtype=torch.float64)


def rois(rng, height, width):
    import torch

    return torch.tensor(draws.boxes(rng, 2, height, width, 12) + np.array([0, 0.013, 0.017, 0.31, 0.37]))


def test_roi_align_and_roi_pool(device):
    from torchvision import ops

    for rng in draws.seeded(30):
        x, reals = planes(rng)
        boxes, ratio, aligned = (
            rois(rng, 2 * x.shape[2], 2 * x.shape[3]),
            int(rng.integers(-1, 4)),
            bool(rng.integers(2)),
        )
        size = draws.pair(rng, 1, 8)
        result = device.roi_align(x, boxes, size, 0.5, ratio, aligned=aligned, layout="NCHW")
        assert np.abs(result - ops.roi_align(reals, boxes, size, 0.5, ratio, aligned).numpy()).max() <= 0.6
        size = tuple(rng.choice([1, 2, 4, 8], 2).tolist())  # where torchvision's floating bin edges are exact
        assert np.array_equal(
            device.roi_pool(x, boxes, size, 0.5, layout="NCHW"), ops.roi_pool(reals, boxes, size, 0.5)
        )


def test_multiscale(device):
    from torchvision import ops

    for rng in draws.seeded(10):
        maps, reals = zip(
            *(planes(rng, 256 // stride, 320 // stride, dtype=np.int8) for stride in (4, 8, 16, 32)), strict=True
        )
        boxes = [rois(rng, 256, 320)[:, 1:] for _ in range(2)]
        pooler = ops.MultiScaleRoIAlign(list("abcd"), 7, 2, canonical_scale=64)
        expected = pooler(dict(zip("abcd", reals, strict=True)), boxes, [(256, 320)] * 2).numpy()
        keywords = {"aligned": False, "canonical_size": 64, "layout": "NCHW"}
        assert np.abs(device.multiscale_roi_align(maps, boxes, 7, pooler.scales, 2, **keywords) - expected).max() <= 0.6


def test_pools(device):
    from torch.nn import functional

    for rng in draws.seeded(30):
        (x, reals), kernel, size = planes(rng), draws.pair(rng, 1, 7), draws.pair(rng, 1, 35)
        window = kernel, draws.pair(rng, 1, 4), tuple(int(rng.integers(k // 2 + 1)) for k in kernel)
        largest = {"ceil_mode": bool(rng.integers(2)), "dilation": draws.pair(rng, 1, 3)}
        mean = {"ceil_mode": bool(rng.integers(2)), "count_include_pad": bool(rng.integers(2))}
        for name, operands, keywords in [
            ("max_pool", window, largest),
            ("avg_pool", window, mean),
            ("adaptive_max_pool", [size], {}),
            ("adaptive_avg_pool", [size], {}),
        ]:
            expected = getattr(functional, f"{name}2d")(reals, *operands, **keywords).numpy()
            rounding = {"rounding": "half_even"} if "avg" in name else {}
            result = getattr(device, name)(x, *operands, **keywords, **rounding, layout="NCHW")
            assert np.array_equal(result, np.rint(expected.round(9))), (name, operands, keywords)


@pytest.mark.parametrize(
    ("theirs", "ours", "allowed"),
    [
        ({"mode": "bilinear"}, {"coordinates": "half_pixel"}, 0.6),
        ({"mode": "bilinear", "align_corners": True}, {"coordinates": "align_corners"}, 0.6),
        ({"mode": "nearest"}, {"mode": "nearest", "coordinates": "asymmetric"}, 0),
        ({"mode": "nearest-exact"}, {"mode": "nearest", "coordinates": "half_pixel"}, 0),
    ],
)
def test_resize(device, theirs, ours, allowed):
    from torch.nn import functional

    for rng in draws.seeded(20):
        x, reals = planes(rng)
        # Powers of two, for which PyTorch's floats put a nearest position exactly on its threshold.
        size = draws.pair(rng, 1, 70) if allowed else (2 ** rng.integers(0, 7, 2)).tolist()
        factor = (rng.uniform(1.1, 3, 2) if allowed else 2.0 ** rng.integers(-3, 2, 2)).tolist()
        for keywords in ({"size": size}, {"scale_factor": factor}):
            expected = functional.interpolate(reals, **keywords, **theirs).numpy()
            sizes = {"output_size": keywords.get("size"), "scale_factor": keywords.get("scale_factor")}
            assert np.abs(device.resize(x, **sizes, **ours, layout="NCHW") - expected).max() <= allowed, keywords


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_half_even_is_quantised_pytorch(device):
    import torch

    for rng in draws.seeded(20):
        x = draws.noise(rng, 1, 12, 12, 8, dtype=np.uint8)
        zero_point, kernel = draws.code(rng, x), tuple(rng.choice([1, 2, 4], 2).tolist())
        reals = torch.tensor(x - np.float32(zero_point)).permute(0, 3, 1, 2)
        pooled = torch.nn.functional.avg_pool2d(torch.quantize_per_tensor(reals, 1.0, zero_point, torch.quint8), kernel)
        result = device.avg_pool(x, kernel, rounding="half_even", input_zero_point=zero_point)
        assert np.array_equal(result, pooled.int_repr().permute(0, 2, 3, 1))
