"""The builds that `make test` simulates. Each costs a compilation, so the tests share these few."""

from alignpool.spec.config import Config, small

CACHED = Config(lanes=8, bus_bytes=4, pixel_cache_bytes=16384, byte_addresses=True, long_windows=True)
WIDE_BUS = Config(lanes=4, bus_bytes=16, byte_addresses=True, long_windows=True)
BUILDS = {"4": Config(), "16": Config(lanes=16), "small": small(), "cached": CACHED, "wide-bus": WIDE_BUS}
