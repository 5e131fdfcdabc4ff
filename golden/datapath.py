"""One region through the pass across, the pass down and the requantiser."""

from typing import NamedTuple

import numpy as np

from alignpool.golden.axis_pass import Pass, run_pass
from alignpool.golden.axis_walker import Indices, Spans, counts, spans, spans_per_total, touched
from alignpool.golden.bilinear_mac import Values
from alignpool.golden.bin_accumulator import accumulate, normalise, value_fraction
from alignpool.golden.coordinate_scaling_unit import Region
from alignpool.golden.reader import SourceImage
from alignpool.golden.requantiser import cells_in_total, requantise, zero_code
from alignpool.golden.sweep_sequencer import runs
from alignpool.spec import modes
from alignpool.spec.backend import Bytes
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job

MOST_VALUES = 1 << 21  # in one intermediate array


class Patch(NamedTuple):
    """A rectangle of a region's bins: the distinct `rows` and `columns` that it needs, and spans that index those."""

    rows: Indices
    y: Spans
    columns: Indices
    x: Spans

    @classmethod
    def of(cls, job: Job, region: Region, config: Config, bins_y: range, bins_x: range) -> "Patch":
        down = touched(spans(job, "y", region.y, config, bins_y, region.blank))
        return cls(*down, *touched(spans(job, "x", region.x, config, bins_x, region.blank)))

    @property
    def plane(self) -> int:
        """The most values that a stage has for one channel."""
        return max(len(self.rows), len(self.y.low)) * max(len(self.columns), len(self.x.low))


class Stages(NamedTuple):
    """A patch at each stage of the datapath. The last axis of every array is the channels."""

    codes: Values
    """What enters the pass across, as columns × rows. With `modes.centres_codes`, less the zero point."""
    across: Pass
    between: Values
    """What enters the pass down, as rows × the totals across."""
    down: Pass
    result: Bytes
    """The output bytes, as rows × columns of bins."""


def run_patch(job: Job, region: Region, image: SourceImage, config: Config, patch: Patch, channels: range) -> Stages:
    # The counts are shaped to divide arrays of rows × columns × channels.
    count_y = np.reshape(counts(job, "y", region.y, patch.y), (-1, 1, 1))
    count_x = np.reshape(counts(job, "x", region.x, patch.x), (-1, 1))
    cells = codes = image.codes(patch.rows, patch.columns, channels)
    if centred := modes.centres_codes(job, config):
        codes -= zero_code(job)
    if job.packed:
        cells = (np.add if job.average else np.maximum)(codes[..., 0::2], codes[..., 1::2])
    across = run_pass(job, cells, 0, patch.x, spans_per_total(job, "x", region.x))
    between = normalise(across.totals.swapaxes(0, 1), count_x)
    down = run_pass(job, between, value_fraction(job), patch.y, spans_per_total(job, "y", region.y))
    if modes.max_of_samples(job):  # a bin's samples across meet only here
        down = Pass(down.samples, accumulate(down.totals.swapaxes(0, 1), region.x.samples, False).swapaxes(0, 1))
    totals = down.totals + zero_code(job) * cells_in_total(job, count_y, count_x) if centred else down.totals
    return Stages(codes, across, between, down, requantise(job, totals, count_y, count_x))


def _halves(bins: range) -> list[range]:
    return [bins[: len(bins) // 2], bins[len(bins) // 2 :]]


def _run_bins(job: Job, region: Region, image: SourceImage, config: Config, bins_y: range, bins_x: range) -> Bytes:
    """Bins and channels are independent, so a large region is worked through in parts that fit `MOST_VALUES`."""
    patch = Patch.of(job, region, config, bins_y, bins_x)
    if patch.plane * job.channels > MOST_VALUES:
        splits = [(half, bins_x) for half in _halves(bins_y)], [(bins_y, half) for half in _halves(bins_x)]
        for axis, halves in enumerate(splits):
            # Long windows share most of their cells, which each half would read again.
            if all(halves[0]) and sum(Patch.of(job, region, config, *h).plane for h in halves) < patch.plane * 4 / 3:
                return np.concatenate([_run_bins(job, region, image, config, *half) for half in halves], axis)
    parts = runs(job.channels, max(MOST_VALUES // patch.plane, 1))
    return np.dstack([run_patch(job, region, image, config, patch, channels).result for channels in parts])


def run_region(job: Job, region: Region, image: SourceImage, config: Config) -> Bytes:
    """The region's output bytes, as rows × columns × channels."""
    if region.blank:
        zero = zero_code(job) << value_fraction(job)
        return requantise(job, np.full((job.y.outputs, job.x.outputs, job.channels), zero, dtype=np.int32), 1, 1)
    return _run_bins(job, region, image, config, range(job.y.outputs), range(job.x.outputs))
