"""The walk along one axis: the cells that each sample or window needs, and the steps in which a pass gets them.

A *cell* is a row or a column of the map. A *span* is a run of cells that makes one value: the two neighbours of a
RoiAlign sample, or a pooling window. A *bin* is one output, made of `Grid.samples` spans in a row.
A *walk* goes through the spans of some bins in order.
"""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from alignpool.golden.coordinate_scaling_unit import Grid
from alignpool.spec import modes
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job
from alignpool.spec.formats import POSITION_FRACTION, WEIGHT_FRACTION

Indices: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]


class Spans(NamedTuple):
    """Span i covers cells `low[i]` to `high[i]`. A cell off the map is real zero."""

    low: Indices
    high: Indices
    weight: NDArray[np.int32]
    """Of the low cell in an interpolation. It has no effect on a span of one cell, or on a window."""
    outside: Flags
    """The span misses the map, and has become the single cell -1."""
    counted: Indices
    """The cells that an average of the span counts. With `modes.centres_codes` they include padding left out here."""

    @property
    def lengths(self) -> Indices:
        return self.high - self.low + 1


@dataclass(frozen=True)
class Steps:
    """What a pass does, one entry a step. `steps[i]` is one step, and `steps[mask]` some of them.

    A step loads a cell, emits a sample, or both. Where the history keeps cells (`modes.keeps_cells`), a span loads
    only those that the span before did not have, and emits with its last step. Otherwise every step loads and emits.
    """

    load: Flags
    """`cell` enters the pass."""
    emit: Flags
    """A sample goes to the bin accumulator."""
    first: Flags
    """That sample starts its bin's total."""
    last: Flags
    """That sample ends its bin's total."""
    cell: Indices
    """The newest cell. The RTL may give any other for `padding`."""
    padding: Flags
    """The cell is off the map, so it is real zero and is not read."""
    weight: NDArray[np.int32]
    """The span's weight. The RTL may give any other in a blank region."""
    length: Indices
    """The cells of the span. The RTL needs it only where it keeps cells, and so has only the low bits."""
    count: Indices
    """What the bin's total is divided by."""
    span: Indices
    """The span's number on its axis. The RTL has no need of this and `bin`."""
    bin: Indices

    def __len__(self) -> int:
        return len(self.load)

    def __getitem__(self, which: int | slice | Indices | Flags) -> "Steps":
        return Steps(**{name: values[which] for name, values in vars(self).items()})


def spans(
    job: Job, name: modes.AxisName, grid: Grid, config: Config, bins: range | None = None, blank: bool = False
) -> Spans:
    """The spans of some `bins` of an axis, by default all. Those of a `blank` region are all outside."""
    axis = getattr(job, name)
    bins = bins or range(axis.outputs)
    index = np.arange(bins.start * grid.samples, bins.stop * grid.samples, dtype=np.int64)
    start = (grid.origin + index * grid.step) >> (POSITION_FRACTION - WEIGHT_FRACTION)
    end = start + grid.extent
    low, high = start >> WEIGHT_FRACTION, end >> WEIGHT_FRACTION
    last = axis.size + modes.padding_after(job, name) - 1
    if blank:
        outside = np.ones(len(index), np.bool_)
    elif modes.interpolates(job):  # a sample within a cell of the map is moved onto it
        outside = (low < -1) | (high > axis.size)
    else:
        outside = (low > last) | ((high < 0) & (not job.count_padding))
    if not job.count_padding:
        low, high = np.maximum(low, 0), np.maximum(high, 0)
    low, high = (np.where(outside, -1, np.minimum(cell, last)) for cell in (low, high))
    counted = high - low + 1
    if job.count_padding and modes.centres_codes(job, config):  # padding adds nothing, so it is not walked
        outside = (high < 0) | (low >= axis.size)
        low, high = (np.where(outside, -1, cell.clip(0, axis.size - 1)) for cell in (low, high))
    return Spans(low, high, (~end & ((1 << WEIGHT_FRACTION) - 1)).astype(np.int32), outside, counted)


def touched(walk: Spans) -> tuple[Indices, Spans]:
    """The distinct cells of the spans, and the spans as indices into those."""
    first = walk.low.min()
    length = walk.high.max() - first + 2
    edges = np.bincount(walk.low - first, minlength=length) - np.bincount(walk.high - first + 1, minlength=length)
    cells = np.flatnonzero(edges.cumsum()) + first
    return cells, walk._replace(low=cells.searchsorted(walk.low), high=cells.searchsorted(walk.high))


def spans_per_total(job: Job, name: modes.AxisName, grid: Grid) -> int:
    """The spans that this axis' pass gathers into one total: a bin's, unless they must stay apart for the pass down."""
    return 1 if name == "x" and modes.max_of_samples(job) else grid.samples


def counts(job: Job, name: modes.AxisName, grid: Grid, walk: Spans) -> int | Indices:
    """What a bin's total is divided by: one number for all bins, or one for each. A maximum is a mean of one."""
    if not job.average:
        return 1
    if modes.interpolates(job):
        return grid.samples
    return walk.counted * (2 if name == "x" and job.packed else 1)


def _new_cells(walk: Spans) -> Indices:
    """How many cells of each span were not in the span before. All spans outside the map share their one cell."""
    follows = (walk.outside[1:] == walk.outside[:-1]) & (walk.low[1:] <= walk.high[:-1])
    new = walk.lengths
    new[1:][follows] = np.diff(walk.high)[follows]
    return new


def steps(
    job: Job, name: modes.AxisName, grid: Grid, config: Config, bins: range | None = None, blank: bool = False
) -> Steps:
    """The steps of one walk over some `bins` of an axis, by default all."""
    axis = getattr(job, name)
    walk, keeps = spans(job, name, grid, config, bins, blank), bool(modes.keeps_cells(job, name, config))
    loads = _new_cells(walk) if keeps else walk.lengths
    durations = np.maximum(loads, 1)  # a span with nothing to load still takes a step to emit
    of_span = np.repeat(np.arange(len(loads)), durations)
    steps_left = (durations.cumsum() - 1)[of_span] - np.arange(len(of_span))
    starts_span, ends_span = steps_left == durations[of_span] - 1, steps_left == 0
    span = of_span + (bins.start * grid.samples if bins else 0)
    cell, gathered = walk.high[of_span] - steps_left, spans_per_total(job, name, grid)
    return Steps(
        load=loads[of_span] > 0,
        emit=ends_span | (not keeps),
        first=(span % gathered == 0) & (starts_span | keeps),
        last=(span % gathered == gathered - 1) & ends_span,
        cell=cell,
        padding=(cell < 0) | (cell >= axis.size),
        weight=walk.weight[of_span] * config.roi,
        length=walk.lengths[of_span],
        count=np.broadcast_to(counts(job, name, grid, walk), len(loads))[of_span],
        span=span,
        bin=span // grid.samples,
    )
