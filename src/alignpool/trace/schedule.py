"""The order in which the block goes through a region. The golden model has none, since no result depends on it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alignpool.golden.axis_walker import Spans
from alignpool.golden.coordinate_scaling_unit import Region
from alignpool.spec import formats
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job, Kind

Indices = NDArray[np.int64]


class Loads(NamedTuple):
    """Each cell that a walk loads, in order, and the span that it is loaded for."""

    cell: Indices
    span: Indices


def takes_largest_sample(job: Job) -> bool:
    return job.kind == Kind.ROI_ALIGN and not job.average


def strips(job: Job) -> Iterator[slice]:
    """Runs of output columns."""
    width = 1 if takes_largest_sample(job) else job.strip
    return (slice(first, min(first + width, job.x.outputs)) for first in range(0, job.x.outputs, width))


def tiles(job: Job, region: Region, config: Config) -> Iterator[slice]:
    """Runs of channels, in whole words."""
    words = job.tile
    if takes_largest_sample(job) and region.x.samples > config.line_words // config.max_tile:
        words = min(words, config.line_words // formats.MAX_SAMPLES)
    width, end = words * config.lanes, -(-job.channels // config.lanes) * config.lanes
    return (slice(first, min(first + width, end)) for first in range(0, end, width))


def loads(walk: Spans, keeps: bool, part: slice = slice(None)) -> Loads:
    """A walk over some of the spans. If the history `keeps` cells, a span loads only those past the one before."""
    low, high = walk.low[part], walk.high[part]
    first = low.copy()
    if keeps:
        overlaps = (low[:-1] <= low[1:]) & (low[1:] <= high[:-1])
        first[1:][overlaps] = high[:-1][overlaps] + 1
    counts = high - first + 1
    span = np.repeat(np.arange(len(low)), counts)
    return Loads(np.arange(len(span)) + (first - counts.cumsum() + counts)[span], span + (part.start or 0))
