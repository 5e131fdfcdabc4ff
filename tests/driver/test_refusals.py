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
        ({"address": 0x1002}, {}, {}, "multiples of the lanes"),
        ({}, {"row_stride": 0}, {}, "overlap"),
        ({}, {"address": 2**32 - 64}, {}, "past the last address"),
        ({"height": INT32_MAX}, {}, {}, "1 to 65536"),
        ({"images": -1}, {}, {}, "0 or more images"),
        ({"images": 2}, {}, {}, "differ in images"),
        ({}, {"channels": 7}, {}, "differ in channels"),
        ({}, {"is_unsigned": True}, {}, "both be int8"),
        ({}, {"width": 3}, {}, "alignpool_pool_size"),
        ({"zero_point": 128}, {}, {}, "zero point"),
        ({"scale": math.nan}, {}, {}, "finite"),
        ({"scale": 1}, {"scale": math.inf}, {}, "1/256 to 256"),
        ({}, {"scale": 1}, {}, "1/256 to 256"),
        ({}, {"zero_point": 1}, {"rounding": 2}, "FLOOR"),
        ({}, {}, {"rounding": 3}, "rounding"),
        ({}, {}, {"bounds": {"activation": 2}}, "needs a scale"),
        ({}, {}, {"bounds": {"activation": 9}}, "unknown"),
        ({}, {}, {"bounds": {"clip": True, "low": 3, "high": 2}}, "low first"),
        ({}, {}, {"kernel": (0, 2)}, "kernel must"),
        ({}, {}, {"kernel": (9, 2)}, "larger than the padded map"),
        ({}, {}, {"stride": (2, -INT32_MAX)}, "stride must"),
        ({}, {}, {"dilation": (17, 1)}, "dilation must"),
        ({}, {}, {"after": (0, INT32_MAX)}, "padding must"),
        ({}, {}, {"before": (2, 0)}, "no pixel"),
        ({}, {}, {"same": True, "after": (1, 0)}, "both as"),
        ({"channels": 1, "pixel_stride": 1}, {"channels": 1}, {}, "both be planes"),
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
    assert "CHAIN_FULL" in refusal(driver, "max_pool", {}, {}, lambda y: (y, pool), jobs=4)


def test_what_a_small_build_lacks(driver):
    assert "UNSUPPORTED" in refusal(driver, "roi_align", {}, {}, lambda y: ({}, y, (1, 1), ALIGNED), small())
    assert "UNSUPPORTED" in refusal(
        driver, "max_pool", {}, {"zero_point": 1}, lambda y: (y, {"kernel": (2, 2)}), small()
    )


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
