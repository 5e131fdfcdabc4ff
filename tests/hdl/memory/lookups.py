"""Requests that share the lines of a pixel cache in every way, and what the golden model finds for each."""

from typing import NamedTuple

import numpy as np

from alignpool.golden.pixel_cache import PixelCache, slot_bits
from alignpool.hdl import layouts
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Boxes, Job, Kind
from tests.hdl import payloads
from tests.hdl.jobs import between, chance

SMALLEST = Config(pixel_cache_bytes=1024)
LONG_LINES = Config(pixel_cache_bytes=32768)  # of two words, with tags in eight banks
SIDE = 128  # of the map: twice that of the largest square that a cache holds


class Pixel(NamedTuple):
    row: int
    column: int
    image: int = 0
    is_last_tile: bool = False
    cacheable: bool = True

    @property
    def address(self):
        return (self.image * SIDE + self.row) * SIDE + self.column

    def request(self, job, config):
        """A pixel's last tile is a byte long here."""
        side = 1 << layouts.cache_place(config)["row"].width
        flags = {"is_last_tile": self.is_last_tile, "cacheable": self.cacheable}
        run = payloads.request(self.address, 1 if self.is_last_tile else job.tile * config.lanes, config)
        return {"run": run, "place": {"row": self.row % side, "column": self.column % side} | flags}


def cached_job(tile):
    return Job(kind=Kind.ROI_ALIGN, tile=tile, boxes=Boxes(cached=True))


def crowded(rng, job, config, count):
    """Each pixel is mostly one of the last few again, or like one of them in all but one bit."""
    pixels, near_bits = [Pixel(0, 0)], slot_bits(job, config) // 2 + 1
    for _ in range(count):
        pixel = pixels[-min(int(rng.choice([1, 1, 2, 3, 4, 9])), len(pixels))]._replace(cacheable=chance(rng, 0.9))
        if chance(rng):
            name = rng.choice(["row", "row", "column", "column", "image", "is_last_tile"])
            bit = between(rng, 0, near_bits - 1) if name in ("row", "column") else 0
            pixel = pixel._replace(**{name: getattr(pixel, name) ^ 1 << bit})
        pixels.append(pixel)
    return pixels


def looked_up(pixels, job, config):
    """The line of each, and whether it hits, in a cache that starts empty."""
    cache = PixelCache(job, config)
    for pixel in pixels:
        line = cache.lines(np.array([pixel.row]), np.array([pixel.column]))
        hit = pixel.cacheable and cache.look_up(line, np.array([[pixel.address]]), pixel.is_last_tile).item()
        yield line.item(), hit
