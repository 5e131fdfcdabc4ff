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
    In a running sum (`modes.runs_sum`), a span that overlaps the one before goes on with its total: it takes off the
    cells that have left, and then adds those that have entered, or one cell of padding if none has.
    """

    load: Flags
    """`cell` enters the pass."""
    emit: Flags
    """A sample goes to the bin accumulator."""
    first: Flags
    """That sample starts its bin's total."""
    last: Flags
    """That sample ends its bin's total."""
    negate: Flags
    """The cell is taken off a running sum."""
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


def _sharing(walk: Spans, keeps_cells: bool, runs_sum: bool) -> Flags:
    """Which spans build on the one before. In the history, all spans outside the map share their one cell too."""
    alike = walk.outside[1:] == walk.outside[:-1]
    builds = keeps_cells | runs_sum & ~walk.outside[1:]
    return np.append(False, builds & alike & (walk.low[1:] <= walk.high[:-1]))


def steps(
    job: Job, name: modes.AxisName, grid: Grid, config: Config, bins: range | None = None, blank: bool = False
) -> Steps:
    """The steps of one walk over some `bins` of an axis, by default all."""
    walk, size = spans(job, name, grid, config, bins, blank), getattr(job, name).size
    keeps, runs_sum = bool(modes.keeps_cells(job, name, config)), bool(modes.runs_sum(job, name, config))
    shares = _sharing(walk, keeps, runs_sum)
    new = np.where(shares, np.diff(walk.high, prepend=0), walk.lengths)
    old = np.diff(walk.low, prepend=0) * (shares & runs_sum)
    durations = old + np.maximum(new, 1)  # a span with nothing to load still takes a step to emit
    of_span = np.repeat(np.arange(len(new)), durations)
    steps_left = (durations.cumsum() - 1)[of_span] - np.arange(len(of_span))
    steps_done, ends_span = durations[of_span] - 1 - steps_left, steps_left == 0
    negate, has_new = steps_done < old[of_span], new[of_span] > 0
    cell = np.where(negate, (walk.low - old)[of_span] + steps_done, walk.high[of_span] - steps_left)
    span, gathered = of_span + (bins.start * grid.samples if bins else 0), spans_per_total(job, name, grid)
    return Steps(
        load=has_new | runs_sum,
        emit=ends_span | (not keeps),
        first=(span % gathered == 0) & (keeps | (steps_done == 0) & ~shares[of_span]),
        last=(span % gathered == gathered - 1) & ends_span,
        negate=negate,
        cell=cell,
        padding=(cell < 0) | (cell >= size) | runs_sum & ~has_new & ~negate,
        weight=walk.weight[of_span] * config.roi,
        length=walk.lengths[of_span],
        count=np.broadcast_to(counts(job, name, grid, walk), len(new))[of_span],
        span=span,
        bin=span // grid.samples,
    )
