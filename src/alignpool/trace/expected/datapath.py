"""The streams of the two passes and the requantiser."""

from collections.abc import Iterator, Sequence

import numpy as np

from alignpool.golden.axis_walker import Indices, Steps
from alignpool.golden.bilinear_mac import Values
from alignpool.golden.bin_accumulator import value_fraction
from alignpool.golden.coordinate_scaling_unit import Region
from alignpool.golden.datapath import Patch, run_patch
from alignpool.golden.reader import SourceImage
from alignpool.golden.requantiser import zero_code
from alignpool.golden.walker import SweepWalk
from alignpool.spec import modes
from alignpool.trace.expected.batch import WALKER, Batch, Integers, Labels, as_numbers, lane_names


def _signs(loads: Steps) -> Indices:
    """What each load's cell counts for in a centred sum."""
    return np.where(loads.padding, 0, 1 - 2 * loads.negate)


def _among(cells: Indices, loads: Steps) -> Indices:
    """Where the loaded cells are among those of a patch."""
    return cells.searchsorted(loads.cell).clip(max=len(cells) - 1)  # a running sum's padding may name any cell


class Band:
    """Some rows of bins of one sweep. The datapath's model gives each value once; the steps say when it is sent."""

    def __init__(self, item: str, region: Region, image: SourceImage, walk: SweepWalk, bins: range) -> None:
        self.item, self.region, self.walk, self.bins = item, region, walk, bins
        self.job, self.config, words = walk.job, walk.config, walk.sweep.words
        self.centred = modes.centres_codes(self.job, self.config)
        channels = range(words.start * self.config.lanes, words.stop * self.config.lanes)
        self.channels = np.arange(channels.start, channels.stop)
        # A running sum takes off rows of the bin before.
        earlier = min(bins.start, 1) if modes.runs_sum(self.job, "y", self.config) else 0
        self.patch = Patch.of(self.job, region, self.config, range(bins.start - earlier, bins.stop), walk.sweep.bins)
        self.stages = run_patch(self.job, region, image, self.config, self.patch, channels)
        self.totals, self.result = self.stages.down.totals[earlier:], self.stages.result[earlier:]

        self.row_loads, self.row_emits = (walk.row_steps[which] for which in (walk.row_steps.load, walk.row_steps.emit))
        across = walk.column_steps
        self.column_loads, self.column_emits = across[across.load], across[across.emit]
        self.rows = _among(self.patch.rows, self.row_loads)
        self.at_rows: Labels = {"map row": self.row_loads.cell}
        self.at_totals: Labels = {"bin column": walk.sweep.bins}
        if modes.max_of_samples(self.job):
            self.at_totals = self._at_spans("column", self.column_emits)

    def batches(self) -> Iterator[Batch]:
        for unit in (self._weights(), self._pass_across(), self._pass_down()):
            yield from unit
        chunk = self.config.chunk_bytes  # only those with bytes of the pixel are sent
        sent = self.channels // chunk * chunk < self.job.channels
        result, channels = as_numbers(self.job, self.result[..., sent]), self.channels[sent]
        yield self._words("requantiser.output", "the requantiser", result, self._at_bins(), channels, chunk)

    def _weights(self) -> Iterator[Batch]:
        if modes.interpolates(self.job):
            down, across = self.row_emits, self.column_emits
            # The probes show the weight as the MAC uses it: 0 for a span of one cell.
            y, x = (np.where(emits.length > 1, emits.weight, 0)[:, None] for emits in (down, across))
            yield Batch("walker.row_sample", WALKER, self.item, ["weight"], y, [self._at_spans("row", down), {}])
            x, labels = np.tile(x, (len(self.rows), 1, 1)), [self.at_rows, self._at_spans("column", across), {}]
            yield Batch("walker.column_sample", WALKER, self.item, ["weight"], x, labels)

    def _of_loaded_rows(self, values: Values) -> Values:
        """From rows × columns of the patch. A row that leaves a running sum is negated."""
        return values[self.rows] * _signs(self.row_loads)[:, None, None] if self.centred else values[self.rows]

    def _pass_across(self) -> Iterator[Batch]:
        across, loads, channels = self.stages.across, self.column_loads, self.channels
        codes = samples = self.stages.codes[_among(self.patch.columns, loads), self.rows[:, None]]
        if self.job.packed:  # for each word of the target, its even bytes of the source and then its odd ones
            order = np.arange(2 * len(channels)).reshape(-1, self.config.lanes, 2).swapaxes(1, 2).ravel()
            codes = samples = codes[..., order]
            channels = channels[order // 2]
        if self.centred:  # a code that is negated enters with its bits inverted
            signs = (_signs(self.row_loads)[:, None] * _signs(loads))[..., None]
            inverts = (self.row_loads.negate[:, None] ^ loads.negate)[..., None]
            samples, codes = codes * signs, (codes * abs(signs) + zero_code(self.job)) ^ 255 * inverts
        labels = [self.at_rows, {**self._at_spans("column", loads), "map column": loads.cell}]
        unit = "the pixel cache" if self.walk.sweep.cacheable else "the reader"
        yield self._words("across.input", unit, codes, labels, channels, self.config.lanes)
        if modes.keeps_cells(self.job, "x", self.config):
            samples = across.samples.swapaxes(0, 1)[self.rows]
            labels = [self.at_rows, self._at_spans("column", self.column_emits)]
        else:  # each cell goes straight to the accumulator
            samples = samples << value_fraction(self.job)
        yield self._fixed("across.mac_or_window", self._sampler("across"), samples, labels, channels)
        totals, labels = self._of_loaded_rows(across.totals.swapaxes(0, 1)), [self.at_rows, self.at_totals]
        yield self._fixed("across.accumulator", "the bin accumulator of the pass across", totals, labels, self.channels)

    def _pass_down(self) -> Iterator[Batch]:
        values = self._of_loaded_rows(self.stages.between)
        labels = [{**self._at_spans("row", self.row_loads), **self.at_rows}, self.at_totals]
        yield self._fixed("down.input", "the shift and FIFO between the passes", values, labels, self.channels)
        if modes.keeps_cells(self.job, "y", self.config):
            values, labels = self.stages.down.samples, [self._at_spans("row", self.row_emits), self.at_totals]
        yield self._fixed("down.mac_or_window", self._sampler("down"), values, labels, self.channels)
        totals = self.totals
        if self.centred:  # the accumulator has no bit to spare for a sign, so the largest totals wrap around
            totals = totals.astype(np.int32)
        unit = "the bin accumulator of the pass down"
        yield self._fixed("down.accumulator", unit, totals, self._at_bins(), self.channels)

    def _sampler(self, side: str) -> str:
        return f"the {'bilinear MAC' if modes.interpolates(self.job) else 'pooling engine'} of the pass {side}"

    def _at_bins(self) -> list[Labels]:
        return [{"bin row": self.bins}, {"bin column": self.walk.sweep.bins}]

    def _at_spans(self, axis: str, steps: Steps) -> Labels:
        if not modes.interpolates(self.job):
            return {f"bin {axis}": steps.bin}
        grid = self.region.y if axis == "row" else self.region.x
        return {f"bin {axis}": steps.bin, f"sample {axis}": steps.span % grid.samples}

    def _words(
        self, stream: str, unit: str, values: Integers, labels: Sequence[Labels], channels: Indices, lanes: int
    ) -> Batch:
        labels = [*labels, {"channel": channels}]
        return Batch(stream, unit, self.item, lane_names(lanes), values, labels, channels < self.job.channels)

    def _fixed(self, stream: str, unit: str, values: Values, labels: Sequence[Labels], channels: Indices) -> Batch:
        """Words with a fraction, of which a build may keep fewer bits than the job's values have, or more."""
        values = values.astype(np.int64) << self.config.value_fraction >> value_fraction(self.job)
        return self._words(stream, unit, values, labels, channels, self.config.lanes)
