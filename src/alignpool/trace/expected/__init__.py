"""What each stream between the units should carry: the golden model's values, in the golden walker's order."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from alignpool.golden.axis_walker import Indices
from alignpool.golden.beat_finder import NO_RUN
from alignpool.golden.box_scheduler import box_batches
from alignpool.golden.reader import SourceImage
from alignpool.golden.sweep_sequencer import pixel_words, runs
from alignpool.golden.walker import SweepWalk, walk_region
from alignpool.spec import modes
from alignpool.spec.backend import Bytes
from alignpool.spec.config import Config
from alignpool.trace.chains import Run
from alignpool.trace.expected import boxes
from alignpool.trace.expected.batch import Batch
from alignpool.trace.expected.datapath import Band
from alignpool.trace.expected.memory import Traffic

BAND_VALUES = 1 << 18  # in one array of a band, unless a single row of bins has more


class _Part(NamedTuple):
    """Some rows of bins of one sweep of an item."""

    item: int
    walk: SweepWalk
    bins: range


def batches(run: Run, memory: Bytes, config: Config) -> Iterator[Batch]:
    """Each stream's batches come in its order, and are worked out only when they are asked for."""
    traffic = Traffic(run.job, memory, config)

    def streams(part: _Part, following: int) -> Iterator[Batch]:
        name, region = run.item_name(part.item), run.regions[part.item]
        band = Band(name, region, SourceImage(run.job, memory, region.image, config.offset_bits), part.walk, part.bins)
        yield from traffic.reads(name, part.walk)
        yield from band.batches()
        yield from traffic.writes(name, part.walk, part.bins, band.result, following)

    # A part waits for the next, which may share its last beat.
    waiting = None
    for entry in _schedule(run, config):
        if isinstance(entry, Batch):
            yield entry
            continue
        if waiting:
            yield from streams(waiting, int(entry.walk.writes.flat[0]))
        waiting = entry
    if waiting:
        yield from streams(waiting, NO_RUN)


def _schedule(run: Run, config: Config) -> Iterator[Batch | _Part]:
    """The scaler's batches come whole and first, since it runs ahead of the other units by whole boxes."""
    job, every_item, every_word = run.job, range(len(run.regions)), range(pixel_words(run.job, config))
    if not modes.cached(job):
        if modes.has_boxes(job):
            yield boxes.scaled(run, every_item, config)
        yield from _parts(run, every_item, every_word, config)
        return
    for batch in box_batches(job, run.regions, config):
        yield from boxes.survey(run, batch, config)
        for tile in runs(len(every_word), job.tile):
            yield from boxes.replay(run, batch, config)
            yield from _parts(run, batch.boxes[batch.order], tile, config)


def _parts(run: Run, items: Indices | range, words: range, config: Config) -> Iterator[_Part]:
    for item in map(int, items):
        if not run.regions[item].skip:
            for walk in walk_region(run.job, run.regions[item], item, config, words):
                yield from (_Part(item, walk.band(bins), bins) for bins in runs(run.job.y.outputs, _band_rows(walk)))


def _band_rows(walk: SweepWalk) -> int:
    """How many rows of bins to work out together."""
    steps = BAND_VALUES // (len(walk.column_steps) * walk.source_words * walk.config.lanes)
    steps_per_bin = np.bincount(walk.row_steps.bin)
    if modes.runs_sum(walk.job, "y", walk.config):  # a band needs the rows of a whole window, however few its bins
        return max(int(max(steps, walk.row_steps.length.max()) / steps_per_bin.mean()), 1)
    return max(steps // int(steps_per_bin.max()), 1)
