"""The least that a job has to move over the bus, which the report sets its cycles beside."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from alignpool.golden.axis_walker import Indices
from alignpool.golden.coordinate_scaling_unit import Region
from alignpool.golden.datapath import Patch
from alignpool.spec import modes
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job
from alignpool.trace.chains import Run


class Floor(NamedTuple):
    """Each region reads its own pixels once, but those of a cached job read each pixel once between them."""

    cycles: int = 0
    """The beats read or the beats written, whichever are more."""
    word_cycles: int = 0
    """The same if words count instead, where they are more: a pass takes a word a cycle, full or not."""
    needed_bytes: int = 0
    """The bytes of those pixels."""
    frame_bytes: int = 0
    """The frame floor: the bytes of the distinct pixels of the whole job."""

    @classmethod
    def total(cls, floors: Iterable["Floor"]) -> "Floor":
        return cls(*map(sum, zip(*floors, strict=True)))


def _cells(job: Job, region: Region, config: Config) -> list[Indices]:
    """The rows and the columns of the map that a region needs."""
    patch = Patch.of(job, region, config, range(job.y.outputs), range(job.x.outputs))
    return [cells[(cells >= 0) & (cells < axis.size)] for cells, axis in [(patch.rows, job.y), (patch.columns, job.x)]]


def _pixels(job: Job, regions: Sequence[Region], config: Config) -> tuple[list[int], int]:
    """How many pixels each region needs, and how many all of them do."""
    if not modes.has_boxes(job):
        pixels = math.prod(map(len, _cells(job, regions[0], config)))
        return [pixels] * len(regions), pixels * len(regions)
    each, distinct, image = [], 0, attrgetter("image")
    for _, on_image in groupby(sorted(regions, key=image), image):
        needed = np.zeros((job.y.size, job.x.size), np.bool_)
        for rows, columns in (_cells(job, region, config) for region in on_image):
            needed[rows[:, None], columns] = True
            each.append(len(rows) * len(columns))
        distinct += int(np.count_nonzero(needed))
    return each, distinct


def job_floor(run: Run, config: Config) -> Floor:
    job, regions = run.job, [region for region in run.regions if not region.skip]
    if not regions:
        return Floor()
    each, distinct = _pixels(job, regions, config)
    outputs = job.y.outputs * job.x.outputs
    moves = [(distinct, outputs * len(regions))] if modes.cached(job) else [(pixels, outputs) for pixels in each]
    written = job.channels if config.byte_addresses else math.ceil(job.channels / config.lanes) * config.lanes
    read = written << job.packed
    beats = [math.ceil(max(pixels * read, results * written) / config.bus_bytes) for pixels, results in moves]
    read_words, written_words = math.ceil(read / config.lanes), math.ceil(written / config.lanes)
    words = [max(pixels * read_words, results * written_words) for pixels, results in moves]
    return Floor(sum(beats), sum(map(max, beats, words)), sum(pixels for pixels, _ in moves) * read, distinct * read)
