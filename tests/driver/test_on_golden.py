"""What the driver does and Python never needs to, on the golden model: it splits tensors in place, and takes planes."""

from dataclasses import replace

import numpy as np
import pytest

from alignpool.backends.golden import GoldenBackend
from alignpool.spec.config import Config, small
from tests.driver.calls import Call, common, random_call
from tests.driver.runs import check

SHORT_JOBS = Config(channel_bits=8, item_bits=4)


def noise(rng, *shape):
    return rng.integers(256, size=shape, dtype=np.uint8)


@pytest.mark.parametrize(("images", "channels", "count"), [(15, 255, 1), (16, 255, 2), (1, 256, 2), (31, 300, 9)])
def test_a_pool_is_split_by_images_and_channels(driver, images, channels, count):
    rng = np.random.default_rng(0)
    keywords = common(rng, np.uint8) | {"kernel": (3, 2), "stride": (2, 2), "padding": "same"}
    call = Call("avg_pool", [noise(rng, images, 3, 2, channels)], keywords)
    assert len(check(driver, GoldenBackend(SHORT_JOBS), rng, call)) == count


@pytest.mark.parametrize(("boxes", "channels", "count"), [(15, 255, 1), (16, 5, 2), (31, 300, 9)])
def test_a_box_operator_is_split_by_boxes_and_channels(driver, boxes, channels, count):
    rng = np.random.default_rng(1)
    rows = np.column_stack([rng.integers(2, size=boxes), np.sort(rng.integers(6, size=(boxes, 4)))])
    keywords = common(rng, np.uint8) | {"boxes": rows, "output_size": (1, 2), "spatial_scale": (1, 1)}
    call = Call("roi_pool", [noise(rng, 2, 6, 6, channels)], keywords)
    assert len(check(driver, GoldenBackend(SHORT_JOBS), rng, call, "contiguous", counted=False)) == count


@pytest.mark.parametrize(
    "config", [Config(byte_addresses=False, long_windows=False), replace(small(), address_bits=20)]
)
def test_planes_need_no_byte_addresses(driver, config):
    rng = np.random.default_rng(2)
    unchanged = common(rng, np.uint8) | {"output_scale": None, "input_zero_point": 9, "output_zero_point": 9}
    down = {"kernel": (3, 1), "stride": (2, 1), "padding": "same"}
    layers = [("clip", 21, {}), ("max_pool", 21, down), ("max_pool", 1, down)]
    calls = [Call(name, [noise(rng, 3, 9, width, 1)], unchanged | more) for name, width, more in layers]
    if config.packed:
        calls += [random_call(rng, operator, plane=True) for operator in ("max_pool", "avg_pool") * 4]
    results = [check(driver, GoldenBackend(config), rng, call, "plane") for call in calls]
    assert all(results[:3]) and any(job.packed for jobs in results for job in jobs) == config.packed
