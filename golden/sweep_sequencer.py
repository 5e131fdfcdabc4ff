"""The sweeps of a region: the parts, each small enough for the line buffers, in which the block goes through it.

A *region* is one box or image. A *strip* is a run of its output columns, and a *tile* a run of the words of a pixel.
A *sweep* takes one tile of one strip from the top row to the bottom. No result depends on this order.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from alignpool.golden.coordinate_scaling_unit import Region
from alignpool.spec import modes
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job


@dataclass(frozen=True)
class Sweep:
    bins: range
    """The strip's output columns."""
    words: range
    """The tile's words of a target pixel."""
    size: int
    """The bytes of a run of the target. Without byte addresses, whole words."""
    columns: int
    """The totals that the pass across makes of each row: one for each bin, or with `max_of_samples` each sample."""
    ends_pixel: bool
    """The tile has a pixel's last word."""
    cacheable: bool
    """Its pixels go through the pixel cache, whose slots are only for whole tiles."""
    source: int
    """The byte address of the tile in the map's first pixel."""
    target: int
    """The byte address of the tile in the strip's first output."""


def pixel_words(job: Job, config: Config) -> int:
    """The words of a target pixel."""
    return -(-job.channels // config.lanes)


def strip_bins(job: Job) -> int:
    """The output columns of every strip but the last."""
    return 1 if modes.max_of_samples(job) else min(job.strip, job.x.outputs)


def tile_words(job: Job, region: Region, config: Config) -> int:
    """The words of every tile but the last."""
    if modes.shortens_tile(modes.max_of_samples(job), region.x.samples - 1, config):
        return min(job.tile, modes.short_tile(config))
    return job.tile


def runs(total: int, length: int) -> Iterator[range]:
    """`range(total)` in runs of that length. The last may be shorter."""
    return (range(first, min(first + length, total)) for first in range(0, total, length))


def sweeps(job: Job, region: Region, item: int, config: Config, part: range) -> Iterator[Sweep]:
    """Strip by strip, and in each strip tile by tile through that `part` of a pixel's words.

    `item` is the region's number in its job.
    """
    source = job.source.address + region.image * job.source.item_stride
    target = job.target.address + item * job.target.item_stride
    pixel, wrap = pixel_words(job, config), 1 << config.offset_bits
    tile, pixel_bytes = tile_words(job, region, config), job.channels if config.byte_addresses else pixel * config.lanes
    for bins in runs(job.x.outputs, strip_bins(job)):
        for first in part[::tile]:
            words = range(first, min(first + tile, part.stop))
            channel = words.start * config.lanes
            yield Sweep(
                bins=bins,
                words=words,
                size=min(len(words) * config.lanes, pixel_bytes - channel),
                columns=region.x.samples if modes.max_of_samples(job) else len(bins),
                ends_pixel=words.stop == pixel,
                cacheable=bool(modes.cached(job)) and tile == job.tile,
                source=(source + (channel << job.packed)) % wrap,
                target=(target + bins.start * job.target.pixel_stride + channel) % wrap,
            )
