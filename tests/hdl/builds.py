"""The builds that `make test` simulates. Each costs a compilation, so the tests share these few."""

import pytest

from alignpool.spec.config import Config, small

CACHED = Config(lanes=8, bus_bytes=4, pixel_cache_bytes=16384)
WIDE_BUS = Config(lanes=4, bus_bytes=16)
BUILDS = {"4": Config(), "16": Config(lanes=16), "small": small(), "cached": CACHED, "wide-bus": WIDE_BUS}


def on_builds(*names):
    return pytest.mark.parametrize("build", names)


on_every_bus = on_builds("4", "cached", "wide-bus")
