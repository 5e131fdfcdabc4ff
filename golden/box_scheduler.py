"""The box scheduler: a cached job's boxes in batches, each sorted by place and then replayed for every tile."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from alignpool.golden.axis_walker import Indices
from alignpool.golden.box_sorter import sorted_order
from alignpool.golden.coordinate_scaling_unit import Region
from alignpool.golden.pixel_cache import slot_bits
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job
from alignpool.spec.formats import SORT_BAND_BITS, SORT_BATCH, SORT_COLUMN_BITS, SORT_IMAGE_BITS

KEY_BITS = SORT_COLUMN_BITS + SORT_BAND_BITS + SORT_IMAGE_BITS + 1


class BoxBatch(NamedTuple):
    """Boxes are named by their index in the job."""

    surveyed: range
    """The boxes that are scaled to fill the batch, with those of other levels."""
    boxes: Indices
    """Those that enter the sorter."""
    keys: Indices
    order: Indices
    """The order in which they leave it, as indices into `boxes`."""


def _gray(value: int, bits: int) -> int:
    value %= 1 << bits
    return value ^ value >> 1


def sort_key(job: Job, region: Region, config: Config) -> int:
    """From its top bit down: whether the box is bad, its image, its band of rows, and its column in that band."""
    if region.blank:
        return region.bad << KEY_BITS - 1
    band = _gray(region.y.centre >> slot_bits(job, config) // 2 - 1, SORT_BAND_BITS)
    column = _gray(region.x.centre >> config.cache_index_bits // 2 - 2, SORT_COLUMN_BITS)
    return (region.image % (1 << SORT_IMAGE_BITS) << SORT_BAND_BITS | band) << SORT_COLUMN_BITS | column


def box_batches(job: Job, regions: Sequence[Region], config: Config) -> Iterator[BoxBatch]:
    """The last batch is not full, and may be empty."""
    kept, start = np.flatnonzero([not region.skip for region in regions]), 0
    for first in range(0, len(kept) + 1, SORT_BATCH):
        boxes = kept[first : first + SORT_BATCH]
        stop = int(boxes[-1]) + 1 if len(boxes) == SORT_BATCH else len(regions)
        keys = np.array([sort_key(job, regions[index], config) for index in boxes], np.int64)
        yield BoxBatch(range(start, stop), boxes, keys, sorted_order(keys, KEY_BITS))
        start = stop
