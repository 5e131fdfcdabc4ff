"""Bad arguments are refused with their cause, and leave the chain as it was."""

import math
import subprocess

import numpy as np
import pytest

from alignpool.spec.config import Config, small
from tests.driver.library import STRICT, Chain, Refused, write_sources

ALIGNED = {"alignment": 2}
INT32_MAX = 2**31 - 1


def refusal(driver, operator, input, output, arguments, config=Config(), jobs=8):  # noqa: B008
    chain = Chain(driver, config, jobs=jobs)
    x, y = chain.tensor(0x1000, (1, 8, 8, 8)), chain.tensor(0x2000, (1, 4, 4, 8))
    chain.add("max_pool", x, y, {"kernel": (2, 2)})
    before, window = chain.descriptors.copy(), (chain.c.first_written, chain.c.last_written)
    with pytest.raises(Refused) as refused:
        chain.add(operator, x | input, *arguments(y | {"address": 0x3000} | output))
    assert np.array_equal(chain.descriptors, before) and (chain.c.first_written, chain.c.last_written) == window
    return str(refused.value)


@pytest.mark.parametrize(
    ("input", "output", "pool", "cause"),
    [
        ({}, {"row_stride": 0}, {}, "overlap"),
        ({}, {"address": 2**32 - 64}, {}, "past the last address"),
        ({"height": INT32_MAX}, {}, {}, "1 to 65536"),
        ({"images": -1}, {"images": -1}, {}, "images >= 0"),
        ({"images": 2}, {}, {}, "differ in images"),
        ({}, {"channels": 7}, {}, "differ in channels"),
        ({}, {"is_unsigned": True}, {}, "channels or sign"),
        ({}, {"width": 3}, {}, "alignpool_pool_size"),
        ({"zero_point": 128}, {}, {}, "zero point"),
        ({"scale": math.nan}, {}, {}, "positive and normal"),
        ({"scale": 1}, {"scale": math.inf}, {}, "positive and normal"),
        ({"scale": 1e-40}, {}, {}, "positive and normal"),
        ({}, {"scale": 1}, {}, "1/256 to 256"),
        ({}, {"zero_point": 1}, {"rounding": 2}, "FLOOR"),
        ({}, {}, {"rounding": 3}, "rounding"),
        ({}, {}, {"bounds": {"activation": 2}}, "needs a scale"),
        ({}, {}, {"bounds": {"activation": 9}}, "unknown"),
        ({}, {}, {"bounds": {"clip": True, "low": 3, "high": 2}}, "low first"),
        ({}, {}, {"kernel": (0, 2)}, "kernel must"),
        ({}, {}, {"kernel": (9, 2)}, "exceeds the padded map"),
        ({}, {}, {"stride": (2, -INT32_MAX)}, "stride >= 0"),
        ({}, {}, {"dilation": (17, 1)}, "dilation must"),
        ({}, {}, {"after": (0, INT32_MAX)}, "padding must"),
        ({}, {}, {"before": (2, 0)}, "no pixel"),
        ({"height": 1}, {}, {"dilation": (2, 1), "before": (1, 0), "after": (1, 0)}, "no pixel"),
        ({}, {}, {"same": True, "after": (1, 0)}, "no other padding"),
    ],
)
def test_pools(driver, input, output, pool, cause):
    assert cause in refusal(driver, "avg_pool", input, output, lambda y: (y, {"kernel": (2, 2)} | pool))


@pytest.mark.parametrize(
    ("input", "boxes", "scale", "sampling", "cause"),
    [
        ({}, {}, 1, {}, "alignment must"),
        ({}, {}, 1, ALIGNED | {"sampling_ratio": (1, 257)}, "at most 256"),
        ({}, {}, math.nan, ALIGNED, "spatial scale"),
        ({}, {}, 8192, ALIGNED, "spatial scale"),
        ({}, {"address": 2}, 1, ALIGNED, "aligned to 4"),
        ({}, {"indexed": True, "stride": 16}, 1, ALIGNED, "stride"),
        ({}, {"address": 2**32 - 12}, 1, ALIGNED, "past the last address"),
        ({}, {"fraction_bits": (31, 0)}, 1, ALIGNED, "fraction_bits"),
        ({"images": 2}, {}, 1, ALIGNED, "indexed"),
        ({"height": 4097}, {}, 1, ALIGNED, "too large"),
    ],
)
def test_boxes(driver, input, boxes, scale, sampling, cause):
    assert cause in refusal(driver, "roi_align", input, {}, lambda y: (boxes, y, (scale, scale), sampling))


def test_a_chain_that_fills_up_in_mid_layer_keeps_none_of_it(driver):
    pool = {"kernel": (3, 3), "stride": (1, 1), "dilation": (2, 2)}
    assert "CHAIN_FULL" in refusal(driver, "max_pool", {}, {}, lambda y: (y, pool), Config(byte_addresses=False), 2)


def test_a_pixel_stride_that_a_dilation_makes_too_long(driver):
    wide = {"height": 3, "width": 3, "pixel_stride": 128, "row_stride": 384}
    pool, config = {"kernel": (2, 2), "dilation": (2, 2)}, Config(pixel_stride_bits=6)
    assert "stride is too long" in refusal(
        driver, "max_pool", wide, {"height": 1, "width": 1}, lambda y: (y, pool), config
    )


def test_passes_need_two_scratch_buffers(driver):
    square = {"height": 40, "width": 40, "row_stride": 320}
    pool = {"kernel": (31, 31), "stride": (1, 1), "same": True, "scratch": [1 << 20] * 2, "scratch_bytes": 1 << 20}
    assert "buffers are one" in refusal(driver, "max_pool", square, square, lambda y: (y, pool), jobs=256)


def test_what_a_small_build_lacks(driver):
    assert "UNSUPPORTED" in refusal(driver, "roi_align", {}, {}, lambda y: ({}, y, (1, 1), ALIGNED), small())
    assert "UNSUPPORTED" in refusal(
        driver, "max_pool", {}, {"zero_point": 1}, lambda y: (y, {"kernel": (2, 2)}), small()
    )


@pytest.mark.parametrize(
    ("feature", "operator", "input", "output", "more"),
    [
        ("byte_addresses", "max_pool", {"address": 0x1002}, {}, {"kernel": (2, 2)}),
        ("long_windows", "adaptive_max_pool", {"width": 1028, "height": 1}, {}, {}),
        ("long_windows", "resize", {}, {}, {"coordinates": 1}),
        ("roi", "resize", {}, {}, {"coordinates": 1}),
    ],
)
def test_a_missing_feature_is_named(driver, feature, operator, input, output, more):
    assert feature in refusal(driver, operator, input, output, lambda y: (y, more), Config(**{feature: False}))


@pytest.mark.parametrize(
    ("input", "resizing", "cause"),
    [
        ({}, {}, "coordinates must"),
        ({}, {"coordinates": 1, "mode": 6}, "mode"),
        ({}, {"coordinates": 1, "scale_factor": (0.5, -0.5)}, "positive"),
        ({}, {"coordinates": 1, "scale_factor": (0.5, math.nan)}, "positive"),
        ({}, {"coordinates": 1, "scale_factor": (0.5, 0.499)}, "rounded down"),
        ({}, {"coordinates": 1, "scale_factor": (0.626, 0.5)}, "rounded down"),
        ({"height": 4097}, {"coordinates": 1}, "size_bits"),
    ],
)
def test_resize(driver, input, resizing, cause):
    assert cause in refusal(driver, "resize", input, {}, lambda y: (y, resizing))


def test_a_factor_that_a_float_falls_short_of_is_not_refused(driver):
    chain = Chain(driver, Config())
    x, y = chain.tensor(0x1000, (1, 10, 10, 4)), chain.tensor(0x2000, (1, 7, 7, 4))
    chain.add("resize", x, y, {"coordinates": 1, "scale_factor": (0.7, 0.7)})
    assert chain.jobs[0].x.outputs == 7


def test_boxes_that_are_counted_in_memory_cannot_be_split(driver):
    boxes, config = {"count_address": 4}, Config(item_bits=4)
    assert "count in" in refusal(driver, "roi_align", {}, {"images": 16}, lambda y: (boxes, y, (1, 1), ALIGNED), config)


def test_a_misaligned_chain(driver):
    with pytest.raises(Refused, match="multiple of 128"):
        Chain(driver, Config(), address=64)


def test_it_needs_no_library_and_has_no_state(tmp_path):
    """A freestanding compiler may emit calls to memcpy and memset for any struct."""
    flags = ["-Os", "-nostdlib", "-fno-stack-protector", "-r"]
    subprocess.run(["cc", *STRICT, *flags, *write_sources(tmp_path), "-o", tmp_path / "all.o"], check=True)
    symbols = [
        line.split()[-2:] for line in subprocess.check_output(["nm", tmp_path / "all.o"], text=True).splitlines()
    ]
    assert {name.strip("_") for kind, name in symbols if kind in "UbBdDC"} <= {
        "memcpy",
        "memset",
        "GLOBAL_OFFSET_TABLE",
    }
