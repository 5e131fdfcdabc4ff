"""The address walker: for each sweep of a region, the steps of both passes and the requests to memory, in order.

The walker walks down the rows. Each row that a step loads is then walked across, over the strip's bins.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from alignpool.golden.axis_walker import Indices, Steps, steps
from alignpool.golden.coordinate_scaling_unit import Region
from alignpool.golden.sweep_sequencer import Sweep, sweeps
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job


@dataclass(frozen=True)
class SweepWalk:
    """What the walker gives out for one sweep. Addresses are in bytes."""

    job: Job
    config: Config
    sweep: Sweep
    row_steps: Steps
    """The walk down. The pass down takes each step for every word of `sweep.columns` tiles."""
    column_steps: Steps
    """The walk across, which is the same for every row."""

    @property
    def pixel_steps(self) -> Steps:
        """The walks across all rows that are loaded. The pass across takes each step for `source_words` words."""
        rows, columns = self.row_steps[self.row_steps.load], self.column_steps
        pixels = columns[np.tile(np.arange(len(columns)), len(rows))]
        padding, negate = rows.padding[:, None] | columns.padding, rows.negate[:, None] ^ columns.negate
        return replace(pixels, padding=padding.ravel(), negate=negate.ravel())

    @property
    def source_words(self) -> int:
        """The words of each pixel that the pass across takes. A packed run may end before the last."""
        return len(self.sweep.words) << self.job.packed

    @property
    def cells_read(self) -> tuple[Indices, Indices]:
        """The rows that are read, and the columns that are read of each."""
        rows, columns = (walk.cell[walk.load & ~walk.padding] for walk in (self.row_steps, self.column_steps))
        return rows, columns

    @property
    def reads(self) -> Indices:
        """The address of each read request, as rows × columns."""
        (rows, columns), source = self.cells_read, self.job.source
        return self._wrapped(self.sweep.source + rows[:, None] * source.row_stride + columns * source.pixel_stride)

    @property
    def row_targets(self) -> Indices:
        """For each row step, the address of the strip's first output in that step's row of bins."""
        return self._wrapped(self.sweep.target + self.row_steps.bin * self.job.target.row_stride)

    @property
    def writes(self) -> Indices:
        """The address of each write request, as rows × columns of bins."""
        columns = np.arange(len(self.sweep.bins)) * self.job.target.pixel_stride
        return self._wrapped(self.row_targets[self.row_steps.last, None] + columns)

    def band(self, bins: range) -> "SweepWalk":
        """The part of the sweep that makes these rows of bins."""
        start, stop = self.row_steps.bin.searchsorted([bins.start, bins.stop])
        return replace(self, row_steps=self.row_steps[start:stop])

    def _wrapped(self, addresses: Indices) -> Indices:
        return addresses % (1 << self.config.offset_bits)


def walk_region(job: Job, region: Region, item: int, config: Config, words: range) -> Iterator[SweepWalk]:
    """The sweeps of a region through those `words` of its pixels, in order. `item` is its number in its job."""
    down = steps(job, "y", region.y, config, blank=region.blank)
    for sweep in sweeps(job, region, item, config, words):
        if sweep.words.start == words.start:  # a new strip
            across = steps(job, "x", region.x, config, sweep.bins, region.blank)
        yield SweepWalk(job, config, sweep, down, across)
