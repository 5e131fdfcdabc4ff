"""The tile and the strip of a job: how much of a pixel, and how many output columns, the block takes at a time."""

from dataclasses import replace

from alignpool.host.windows import Windows, ceil_div
from alignpool.spec import modes
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job

LEAST_TILE = 8  # shorter bursts waste the bus, so a wide map is cut into strips instead
LEAST_ROW_CYCLES = 4  # of a row of the pass down, however few its words

CACHED_TILE_BYTES = 32  # shorter runs waste a DRAM's bursts, and longer ones leave room for too few pixels
LARGE_CACHE_BYTES = 64 * 1024  # a smaller cache takes tiles of half that
LEAST_CACHED_RESULT_WORDS = 32  # of a box's tile, so that the datapath has work while the next box is scaled


def _even_share(total: int, most: int) -> int:
    return ceil_div(total, ceil_div(total, most))


def _strip(outputs: int, tile: int, config: Config) -> int:
    return _even_share(outputs, config.line_words // tile)


def _tile(words: int, outputs: int, least: int, packed: bool, config: Config) -> int:
    even = _even_share(words, min(max(config.line_words // outputs, least), config.max_tile >> packed))
    return next((t for t in range(even, LEAST_ROW_CYCLES - 1, -1) if not 0 < words % t < LEAST_ROW_CYCLES), even)


def for_windows(channels: int, columns: Windows, packed: bool, config: Config) -> tuple[int, int]:
    """The tile and the strip. Each strip starts its first window afresh, so it is kept two windows long."""
    least = LEAST_TILE
    if columns.overlap and columns.unit == 1:
        least = min(max(config.line_words * columns.stride // (2 * columns.kernel), 1), least)
    tile = _tile(ceil_div(channels, config.lanes), columns.outputs, least, packed, config)
    return tile, _strip(columns.outputs, tile, config)


def _cached_tile(job: Job, config: Config) -> int:
    """The shortest tile that keeps the datapath busy, since the cache then holds the most pixels."""
    least = max(
        config.cache_line_words,
        ceil_div(CACHED_TILE_BYTES >> (config.pixel_cache_bytes < LARGE_CACHE_BYTES), config.lanes),
        ceil_div(LEAST_ROW_CYCLES, 1 if modes.max_of_samples(job) else job.x.outputs),
        ceil_div(LEAST_CACHED_RESULT_WORDS, job.y.outputs * job.x.outputs),
    )
    return min(1 << (least - 1).bit_length(), ceil_div(job.channels, config.lanes), config.max_tile)


def for_boxes(job: Job, config: Config) -> Job:
    """The box job with its tile and strip, and cached if its boxes can share pixels."""
    cached = config.pixel_cache_bytes > 0 and job.items > 1
    if cached:
        tile = _cached_tile(job, config)
    else:
        tile = _tile(ceil_div(job.channels, config.lanes), job.x.outputs, LEAST_TILE, False, config)
    return replace(job, tile=tile, strip=_strip(job.x.outputs, tile, config), boxes=replace(job.boxes, cached=cached))
