"""What each stream between the units should carry: the golden model's values, in the golden walker's order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from alignpool.golden.axis_walker import Flags, Indices, Steps
from alignpool.golden.bilinear_mac import Values
from alignpool.golden.coordinate_scaling_unit import Region
from alignpool.golden.datapath import Patch, run_patch
from alignpool.golden.reader import SourceImage
from alignpool.golden.sweep_sequencer import runs
from alignpool.golden.walker import SweepWalk, walk_region
from alignpool.spec import modes
from alignpool.spec.backend import Bytes
from alignpool.spec.config import Config
from alignpool.spec.formats import VALUE_FRACTION
from alignpool.trace.chains import Run

BAND_VALUES = 1 << 18  # in one array of a band, unless a single row of bins has more
WALKER = "the address walker"
_GRID_FIELDS = ("samples", "step", "origin", "extent")

Integers: TypeAlias = NDArray[np.integer]
Labels: TypeAlias = Mapping[str, Indices | range]
"""For one axis of a batch: what each index is called, under one name or more."""


@dataclass(frozen=True)
class Batch:
    """Successive words of one stream: the `values`, flattened, fill its `fields` word by word."""

    stream: str
    unit: str
    """The one to blame for a wrong word."""
    item: str
    fields: Sequence[str]
    values: Integers
    labels: Sequence[Labels]
    matters: Flags | bool = True
    """Which values are compared. The spare lanes of a pixel's last word are not."""


def batches(run: Run, memory: Bytes, config: Config) -> Iterator[Batch]:
    """Each stream's batches come in its order, and are worked out only when they are asked for."""
    job = run.job
    if modes.has_boxes(job):
        # All at once, since the scaler runs ahead of the other units by whole boxes.
        yield _scaled_boxes(run, config)
    for index, region in enumerate(run.regions):
        if not region.skip:
            image = SourceImage(job, memory, region.image, config.offset_bits)
            for walk in walk_region(job, region, index, config):
                for bins in runs(job.y.outputs, _band_rows(walk)):
                    yield from _Band(run.item_name(index), region, image, walk.band(bins), bins).batches()


def _scaled_boxes(run: Run, config: Config) -> Batch:
    fields = ["skip", "bad", "blank", "image_offset", *(f"{a}_{name}" for a in modes.AXES for name in _GRID_FIELDS)]
    values = np.zeros((len(run.regions), len(fields)), np.int64)
    matters = np.ones(values.shape, np.bool_)
    for index, box in enumerate(run.regions):
        grids = (getattr(grid, name) for grid in (box.y, box.x) for name in _GRID_FIELDS)
        image_offset = box.image * run.job.source.item_stride % (1 << config.offset_bits)
        values[index] = [box.skip, box.bad, box.blank, image_offset, *grids]
        if box.skip or box.blank:
            matters[index, fields.index("bad" if box.skip else "image_offset") :] = False
    labels: list[Labels] = [{"box": range(run.first_item, run.first_item + len(values))}, {}]
    return Batch("scaler.box", "the coordinate-scaling unit", f"job {run.number}", fields, values, labels, matters)


def _band_rows(walk: SweepWalk) -> int:
    """How many rows of bins to work out together."""
    steps_per_bin = int(np.bincount(walk.row_steps.bin).max())
    return max(BAND_VALUES // (steps_per_bin * len(walk.column_steps) * walk.source_words * walk.config.lanes), 1)


class _Band:
    """Some rows of bins of one sweep. The datapath's model gives each value once; the steps say when it is sent."""

    def __init__(self, item: str, region: Region, image: SourceImage, walk: SweepWalk, bins: range) -> None:
        self.item, self.region, self.walk, self.bins = item, region, walk, bins
        self.job, self.config, words = walk.job, walk.config, walk.sweep.words
        channels = range(words.start * self.config.lanes, words.stop * self.config.lanes)
        self.channels = np.arange(channels.start, channels.stop)
        self.patch = Patch.of(self.job, region, self.config, bins, walk.sweep.bins)
        self.stages = run_patch(self.job, region, image, self.config, self.patch, channels)

        self.row_loads, self.row_emits = (walk.row_steps[which] for which in (walk.row_steps.load, walk.row_steps.emit))
        across = walk.column_steps
        self.column_loads, self.column_emits = across[across.load], across[across.emit]
        self.rows = self.patch.rows.searchsorted(self.row_loads.cell)  # where the loaded rows are in `stages`
        self.at_rows: Labels = {"map row": self.row_loads.cell}
        self.at_totals: Labels = {"bin column": walk.sweep.bins}
        if modes.max_of_samples(self.job):
            self.at_totals = self._at_spans("column", self.column_emits)

    def batches(self) -> Iterator[Batch]:
        for unit in (self._walker(), self._pass_across(), self._pass_down(), self._writer()):
            yield from unit

    def _walker(self) -> Iterator[Batch]:
        if modes.interpolates(self.job):
            down, across = self.row_emits, self.column_emits
            # The probes show the weight as the MAC uses it: 0 for a span of one cell.
            y, x = (np.where(emits.length > 1, emits.weight, 0)[:, None] for emits in (down, across))
            yield Batch("walker.row_sample", WALKER, self.item, ["weight"], y, [self._at_spans("row", down), {}])
            x, labels = np.tile(x, (len(self.rows), 1, 1)), [self.at_rows, self._at_spans("column", across), {}]
            yield Batch("walker.column_sample", WALKER, self.item, ["weight"], x, labels)
        rows, columns = self.walk.cells_read
        labels = [{"map row": rows}, {"map column": columns}]
        yield self._requests("walker.read", self.walk.reads, self.walk.source_words, labels)

    def _pass_across(self) -> Iterator[Batch]:
        across, loads, channels = self.stages.across, self.column_loads, self.channels
        codes = self.stages.codes[self.patch.columns.searchsorted(loads.cell), self.rows[:, None]]
        if self.job.packed:  # for each word of the target, its even bytes of the source and then its odd ones
            order = np.arange(2 * len(channels)).reshape(-1, self.config.lanes, 2).swapaxes(1, 2).ravel()
            codes, channels = codes[..., order], channels[order // 2]
        labels = [self.at_rows, {**self._at_spans("column", loads), "map column": loads.cell}]
        yield self._words("across.input", "the reader", codes, labels, channels)
        if modes.keeps_cells(self.job, "x", self.config):
            samples = across.samples.swapaxes(0, 1)[self.rows]
            labels = [self.at_rows, self._at_spans("column", self.column_emits)]
        else:  # each cell goes straight to the accumulator
            samples = codes << VALUE_FRACTION
        yield self._fixed("across.mac_or_window", self._sampler("across"), samples, labels, channels)
        totals, labels = across.totals.swapaxes(0, 1)[self.rows], [self.at_rows, self.at_totals]
        yield self._fixed("across.accumulator", "the bin accumulator of the pass across", totals, labels, self.channels)

    def _pass_down(self) -> Iterator[Batch]:
        down, values = self.stages.down, self.stages.between[self.rows]
        labels = [{**self._at_spans("row", self.row_loads), **self.at_rows}, self.at_totals]
        yield self._fixed("down.input", "the shift and FIFO between the passes", values, labels, self.channels)
        if modes.keeps_cells(self.job, "y", self.config):
            values, labels = down.samples, [self._at_spans("row", self.row_emits), self.at_totals]
        yield self._fixed("down.mac_or_window", self._sampler("down"), values, labels, self.channels)
        unit = "the bin accumulator of the pass down"
        yield self._fixed("down.accumulator", unit, down.totals, self._at_bins(), self.channels)

    def _writer(self) -> Iterator[Batch]:
        result = self.stages.result.view(np.uint8 if self.job.unsigned else np.int8)
        yield self._words("requantiser.output", "the requantiser", result, self._at_bins(), self.channels)
        yield self._requests("writer.request", self.walk.writes, len(self.walk.sweep.words), self._at_bins())
        yield self._words("writer.w", "the writer", result, self._at_bins(), self.channels)

    def _sampler(self, side: str) -> str:
        return f"the {'bilinear MAC' if modes.interpolates(self.job) else 'pooling engine'} of the pass {side}"

    def _at_bins(self) -> list[Labels]:
        return [{"bin row": self.bins}, {"bin column": self.walk.sweep.bins}]

    def _at_spans(self, axis: str, steps: Steps) -> Labels:
        if not modes.interpolates(self.job):
            return {f"bin {axis}": steps.bin}
        grid = self.region.y if axis == "row" else self.region.x
        return {f"bin {axis}": steps.bin, f"sample {axis}": steps.span % grid.samples}

    def _words(self, stream: str, unit: str, values: Integers, labels: Sequence[Labels], channels: Indices) -> Batch:
        lanes = [f"lane_{lane}" for lane in range(self.config.lanes)]
        labels = [*labels, {"channel": channels}]
        return Batch(stream, unit, self.item, lanes, values, labels, channels < self.job.channels)

    def _fixed(self, stream: str, unit: str, values: Values, labels: Sequence[Labels], channels: Indices) -> Batch:
        """Words with a fraction, of which a small build keeps fewer bits."""
        return self._words(stream, unit, values >> (VALUE_FRACTION - self.config.value_fraction), labels, channels)

    def _requests(self, stream: str, addresses: Indices, words: int, labels: Sequence[Labels]) -> Batch:
        values = np.stack([addresses, np.full_like(addresses, words)], -1)
        return Batch(stream, WALKER, self.item, ["address", "words"], values, [*labels, {}])
