"""The builds that are exported for tests. Between them they take each integration option to both its ends."""

from dataclasses import replace

from alignpool.spec.config import Config, pooling_engine, small

BUILDS = {
    "default": Config(),
    "options": Config(lanes=8, roi=False, address_bits=40, max_burst=256, cache=0b1111, prot=0b001),
    "small": small(),
    "pool": replace(pooling_engine(), bus_bytes=16),
    "narrow": Config(byte_addresses=False, long_windows=False, address_bits=14, max_burst=1, cache=0, prot=0b111),
    "cached": Config(lanes=8, bus_bytes=4, pixel_cache_bytes=4096, address_bits=33, max_burst=2),
    "widest": Config(lanes=64, address_bits=64, max_burst=256),
}
