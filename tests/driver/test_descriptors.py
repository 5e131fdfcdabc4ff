"""For the same tensors at the same addresses, the C driver and the Python host build the same bytes."""

from dataclasses import replace

import numpy as np
import pytest

from alignpool.spec.config import Config, small
from alignpool.spec.descriptor import Kind
from tests.driver.calls import BOXED, POOLS, Call, common, random_call
from tests.driver.comparison import compare

# With a short map, the cuts of a long axis show on small inputs. The small build gets room for its unsplit tensors.
LONG_MAPS = {"longest": 600, "channels": (1, 3, 9)}
BUILDS = {
    "4": (Config(), {}),
    "64": (Config(lanes=64, pixel_cache_bytes=1 << 20), {"channels": (1, 5, 24, 1100, 2500)}),
    "narrow bus": (Config(lanes=16, bus_bytes=4, pixel_cache_bytes=1 << 14), {}),
    "usual channels": (Config(lanes=8, bus_bytes=4), {"channels": (5, 8, 12, 24, 64), "longest": 70}),
    "short maps": (Config(lanes=8, size_bits=8), LONG_MAPS),
    "whole words": (Config(lanes=8, byte_addresses=False, long_windows=False), LONG_MAPS),
    "small": (replace(small(), address_bits=26), {"longest": 40, "channels": (1, 3, 9)}),
}
SAME = {"stride": (1, 1), "padding": "same"}
COUNTED = {"count_include_pad": True}


def compare_many(driver, build, operator, count, **options):
    config, sizes = BUILDS[build]
    calls = (random_call(np.random.default_rng(seed), operator, **sizes | options) for seed in range(count))
    chains = [chain for call in calls if (chain := compare(driver, config, call))]
    assert len(chains) > count / 5
    return chains


def layer(operator, shape, keywords):
    padding = {"padding": (0, 0, 0, 0)} if "kernel" in keywords else {}
    keywords = common(np.random.default_rng(1), np.int8) | padding | keywords
    return Call(operator, [np.zeros((1, *shape)[-4:], np.int8)], keywords)


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("operator", [*POOLS, "clip"])
def test_pools(driver, build, operator):
    compare_many(driver, build, operator, 30 if operator in ("max_pool", "avg_pool") else 10)


@pytest.mark.parametrize("build", ["4", "64"])
def test_resize(driver, build):
    compare_many(driver, build, "resize", 50)


@pytest.mark.parametrize("build", ["4", "whole words"])
@pytest.mark.parametrize("operator", ["max_pool", "avg_pool"])
def test_packed_planes(driver, build, operator):
    assert any(chain[0].packed for chain in compare_many(driver, build, operator, 15, plane=True, longest=200))


@pytest.mark.parametrize("build", ["4", "64", "narrow bus"])
@pytest.mark.parametrize("operator", BOXED)
def test_box_operators(driver, build, operator):
    chains = compare_many(driver, build, operator, 25)
    assert any(chain[0].boxes.cached for chain in chains) == (build != "4")


@pytest.mark.parametrize(
    ("operator", "shape", "keywords"),
    [
        ("max_pool", (2, 300, 64), {"kernel": (2, 2), "padding": "same"}),  # strips of the shortest tile
        ("avg_pool", (1, 9000, 4), {"kernel": (1, 7), "stride": (1, 3), "padding": "same"}),  # past the largest map
        ("max_pool", (40, 40, 4), {"kernel": (3, 3), "dilation": (16, 16)} | SAME),
        ("max_pool", (16000, 1, 16), {"kernel": (4, 1)}),
        ("max_pool", (128, 128, 1), {"kernel": (3, 3)} | SAME),
        ("max_pool", (120, 160, 1), {"kernel": (9, 9)} | SAME),
        ("max_pool", (120, 160, 1), {"kernel": (3, 3), "stride": (2, 2), "padding": "same"}),
        ("max_pool", (20, 20, 64), {"kernel": (13, 13)} | SAME),
        ("max_pool", (3, 6000, 3), {"kernel": (2, 2)} | SAME),  # a wide pixel of more channels than a job takes
        ("max_pool", (2, 30, 3), {"kernel": (1, 5000), "stride": (1, 1), "padding": (0, 4999, 0, 20)}),
        ("max_pool", (2, 20000, 3), {"kernel": (1, 3), "stride": (1, 4096)}),
        ("max_pool", (2, 20000, 3), {"kernel": (1, 3), "stride": (2**31 - 1, 4097)}),
        ("avg_pool", (300, 4, 4, 16), {"kernel": (2, 2)}),  # one tall image
        ("avg_pool", (2, 30, 3), {"kernel": (1, 9000), "stride": (1, 700), "padding": (0, 8999, 0, 8999)}),
        ("avg_pool", (2, 30, 3), {"kernel": (1, 4096), "stride": (1, 600), "padding": (0, 4095, 0, 4095)} | COUNTED),
        ("avg_pool", (88, 88, 16), {"kernel": (31, 31)} | SAME | COUNTED),
        ("adaptive_avg_pool", (1, 701, 4), {"output_size": (1, 600)}),
        ("adaptive_avg_pool", (320, 320, 4), {"output_size": (1, 1)}),
        ("adaptive_avg_pool", (1, 8191, 4), {"output_size": (1, 3)}),
        ("adaptive_max_pool", (4095, 1, 4), {"output_size": (4096, 1)}),
        ("resize", (1, 4096, 1), {"output_size": (4096, 1), "coordinates": "half_pixel"}),
        ("resize", (4096, 2, 1), {"output_size": (2, 4096), "coordinates": "align_corners", "mode": "nearest"}),
    ],
)
def test_awkward_layers(driver, operator, shape, keywords):
    assert compare(driver, Config(lanes=16), layer(operator, shape, keywords))


def test_windows_that_all_cover_one_cell_do_not_slide_without_taps(driver):
    keywords = {"kernel": (200, 1), "stride": (1, 1), "padding": (199, 0, 199, 0)}
    unchanged = {"output_scale": None, "input_zero_point": 0, "output_zero_point": 0}
    chain = compare(driver, BUILDS["small"][0], layer("max_pool", (1, 8, 4), keywords | unchanged))
    assert chain and not any(job.y.slide for job in chain)


@pytest.mark.parametrize("build", ["4", "whole words"])
@pytest.mark.parametrize("cells", [256, 257, 4096, 4097])
def test_the_longest_window(driver, build, cells):
    config = BUILDS[build][0]
    chain = compare(driver, config, layer("adaptive_avg_pool", (1, cells, 4), {"output_size": (1, 1)}))
    assert bool(chain) == (cells <= (4096 if config.long_windows else 256))
    assert not chain or (chain[0].kind == Kind.EXTENDED_WINDOW) == (cells > 256)


@pytest.mark.parametrize("build", ["4", "whole words"])
@pytest.mark.parametrize(("bins", "ratio"), [(64, 256), (65, 1), (256, 64), (256, 65), (257, 1)])
def test_the_largest_result_of_a_box(driver, build, bins, ratio):
    config = BUILDS[build][0]
    keywords = {"boxes": np.array([[0, 1, 1, 5, 5]]), "output_size": (1, bins), "spatial_scale": (1, 1)}
    chain = compare(
        driver, config, layer("roi_align", (8, 8, 4), keywords | {"aligned": True, "sampling_ratio": (1, ratio)})
    )
    assert bool(chain) == (bins <= (256 if config.long_windows else 64) and bins * ratio <= 16384)
