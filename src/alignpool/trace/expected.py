"""What each stream between the units should carry, from the golden model's function for each unit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alignpool.golden.axis_walker import Spans
from alignpool.golden.bilinear_mac import Values, interpolate
from alignpool.golden.bin_accumulator import accumulate, normalise
from alignpool.golden.block import SourceImage
from alignpool.golden.coordinate_scaling_unit import Region
from alignpool.golden.datapath import bin_counts, gather, touched
from alignpool.golden.pooling_engine import reduce_windows
from alignpool.golden.requantiser import requantise
from alignpool.spec.backend import Bytes
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Kind
from alignpool.spec.formats import VALUE_FRACTION
from alignpool.trace import schedule
from alignpool.trace.chains import Run, walks
from alignpool.trace.schedule import Indices

Labels = dict[str, Any]
"""For one axis of a batch: what each index is called, under one name or more."""


@dataclass(frozen=True)
class Batch:
    """Successive words of one stream: the `values`, flattened, fill its `fields` word by word."""

    stream: str
    unit: str
    item: str
    fields: Sequence[str]
    values: NDArray[Any]
    labels: Sequence[Labels]
    matters: NDArray[np.bool_] | bool = True
    """Along the last axis. The spare lanes of a pixel's last word do not."""


def batches(run: Run, memory: Bytes, config: Config) -> Iterator[Batch]:
    for index, region in enumerate(run.regions):
        if run.job.kind != Kind.WINDOW:
            yield _scaled_box(run, index, region)
        if not region.skip:
            yield from _Item(run, index, memory, config).batches()


def _scaled_box(run: Run, index: int, region: Region) -> Batch:
    fields: dict[str, int] = {"skip": region.skip}
    if not region.skip:
        fields |= {"bad": region.bad, "blank": region.blank}
    if not region.skip and not region.blank:
        fields["image_offset"] = region.image * run.job.source.item_stride
        for axis, grid in [("y", region.y), ("x", region.x)]:
            fields |= {f"{axis}_{name}": getattr(grid, name) for name in ("samples", "step", "origin", "extent")}
    values = np.array(list(fields.values()))
    return Batch("scaler.box", "the coordinate-scaling unit", run.item_name(index), list(fields), values, [{}])


class _Pass:
    """One pass over a whole region, from `cells`: the distinct cells along its axis × the other axis × channels."""

    def __init__(self, run: Run, name: str, walk: Spans, samples: int, slides: bool) -> None:
        self.job, self.name, self.walk, self.samples = run.job, name, walk, samples
        self.interpolates = run.job.kind == Kind.ROI_ALIGN
        self.keeps = self.interpolates or slides
        self.sampler = f"the {'bilinear MAC' if self.interpolates else 'pooling engine'} of the pass {name}"
        self.accumulator = f"the bin accumulator of the pass {name}"
        self.cells, self._within = touched(walk)

    def sample(self, cells: Values, fraction: int) -> Values:
        """One value for each span."""
        low, high, weight = self._within
        if self.interpolates:
            return interpolate(cells[low], cells[high], weight[:, None, None], fraction)
        return reduce_windows(cells, low, high, self.job.average) << (VALUE_FRACTION - fraction)

    def labels(self, spans: Indices) -> Labels:
        axis = "row" if self.name == "down" else "column"
        labels = {f"bin {axis}": spans // self.samples}
        return labels | {f"sample {axis}": spans % self.samples} if self.interpolates else labels


class _Item:
    """One box or image. Each unit's results are worked out once, and then cut up in the block's order."""

    def __init__(self, run: Run, index: int, memory: Bytes, config: Config) -> None:
        job, region = run.job, run.regions[index]
        self.job, self.region, self.config, self.name = job, region, config, run.item_name(index)
        self.source = job.source.address + region.image * job.source.item_stride
        self.target = job.target.address + index * job.target.item_stride
        y, x = walks(job, region)
        self.down = down = _Pass(run, "down", y, region.y.samples, job.y.slide)
        self.across = across = _Pass(run, "across", x, region.x.samples, job.x.slide)
        self.rows = schedule.loads(y, down.keeps)

        whole_words = replace(job, channels=-(-job.channels // config.lanes) * config.lanes)
        image = SourceImage(whole_words, memory, region.image, config.offset_bits)
        self.codes = codes = gather(job, image, down.cells, across.cells)
        if job.packed:
            codes = (np.add if job.average else np.maximum)(codes[..., 0::2], codes[..., 1::2])
        # In RoiAlign's max mode each sample across is a bin of that pass, and they meet in the pass down.
        self.meeting = across.samples if schedule.takes_largest_sample(job) else 1
        count_y, count_x = self._counts()
        self.samples_across = across.sample(codes, 0)
        self.totals_across = accumulate(self.samples_across, across.samples // self.meeting, job.average)
        self.values = normalise(self.totals_across.swapaxes(0, 1), count_x)
        self.samples_down = down.sample(self.values, VALUE_FRACTION)
        totals = accumulate(self.samples_down, down.samples, job.average)
        self.totals_down = accumulate(totals.swapaxes(0, 1), self.meeting, job.average).swapaxes(0, 1)
        self.result = requantise(job, self.totals_down, count_y, count_x).view(np.uint8 if job.unsigned else np.int8)

    def _counts(self) -> tuple[Any, Any]:
        job = self.job
        if job.kind == Kind.ROI_ALIGN:
            return (self.down.samples, self.across.samples) if job.average else (1, 1)
        return bin_counts(job, self.down.walk)[:, None, None], bin_counts(job, self.across.walk, job.packed)[:, None]

    def batches(self) -> Iterator[Batch]:
        for bins in schedule.strips(self.job):
            for tile in schedule.tiles(self.job, self.region, self.config):
                yield from self._pass_across(bins, tile)
                yield from self._pass_down(bins, tile)

    def _words(self, stream: str, unit: str, values: Any, labels: list[Labels], channels: Indices) -> Batch:
        lanes = [f"lane_{lane}" for lane in range(self.config.lanes)]
        return Batch(
            stream, unit, self.name, lanes, values, [*labels, {"channel": channels}], channels < self.job.channels
        )

    def _fixed(self, stream: str, unit: str, values: Values, labels: list[Labels], channels: Indices) -> Batch:
        """Words with a fraction, of which a small build keeps fewer bits."""
        return self._words(stream, unit, values >> (VALUE_FRACTION - self.config.value_fraction), labels, channels)

    def _requests(self, stream: str, unit: str, addresses: Indices, size: int, labels: list[Labels]) -> Batch:
        values = np.stack(
            np.broadcast_arrays(addresses % (1 << self.config.offset_bits), size // self.config.lanes), -1
        )
        return Batch(stream, unit, self.name, ["address", "words"], values, [*labels, {}])

    def _pass_across(self, bins: slice, tile: slice) -> Iterator[Batch]:
        job, across, lanes = self.job, self.across, self.config.lanes
        spans, channels = _scaled(bins, across.samples), _indices(tile)
        columns = schedule.loads(across.walk, across.keeps, spans)
        rows, at_rows = self.down.cells.searchsorted(self.rows.cell), {"map row": self.rows.cell}
        at_spans, at_columns = (
            across.labels(_indices(spans)),
            across.labels(columns.span) | {"map column": columns.cell},
        )

        if across.interpolates:
            weights = self.down.walk.weight[:, None]
            at_samples = self.down.labels(np.arange(len(weights)))
            yield Batch("walker.row_sample", "the address walker", self.name, ["weight"], weights, [at_samples, {}])
            weights = np.tile(across.walk.weight[spans, None], (len(rows), 1, 1))
            yield Batch(
                "walker.column_sample", "the address walker", self.name, ["weight"], weights, [at_rows, at_spans, {}]
            )
        y, x = _on_map(self.rows.cell, job.y.size), _on_map(columns.cell, job.x.size)
        addresses = (
            self.source + y[:, None] * job.source.row_stride + x * job.source.pixel_stride + (tile.start << job.packed)
        )
        labels = [{"map row": y}, {"map column": x}]
        yield self._requests("walker.read", "the address walker", addresses, len(channels) << job.packed, labels)

        picked = channels
        if job.packed:  # for each word of the target, its even bytes of the source and then its odd ones
            picked = (2 * channels.reshape(-1, 1, lanes) + np.arange(2)[:, None]).ravel()
        codes = self.codes[np.ix_(across.cells.searchsorted(columns.cell), rows, picked)].swapaxes(0, 1)
        yield self._words("across.input", "the reader", codes, [at_rows, at_columns], picked >> job.packed)
        if across.keeps:
            samples, labels = self.samples_across[spans, rows, tile].swapaxes(0, 1), [at_rows, at_spans]
        else:
            samples, labels = codes << VALUE_FRACTION, [at_rows, at_columns]
        yield self._fixed("across.mac_or_window", across.sampler, samples, labels, picked >> job.packed)
        totals = self.totals_across[_scaled(bins, self.meeting), rows, tile].swapaxes(0, 1)
        yield self._fixed("across.accumulator", across.accumulator, totals, [at_rows, self._at_totals(bins)], channels)

    def _pass_down(self, bins: slice, tile: slice) -> Iterator[Batch]:
        job, down = self.job, self.down
        columns, at_columns, channels = _scaled(bins, self.meeting), self._at_totals(bins), _indices(tile)
        values = self.values[down.cells.searchsorted(self.rows.cell), columns, tile]
        labels = [down.labels(self.rows.span) | {"map row": self.rows.cell}, at_columns]
        yield self._fixed("down.input", "the shift and FIFO between the passes", values, labels, channels)
        if down.keeps:
            values, labels = (
                self.samples_down[:, columns, tile],
                [down.labels(np.arange(len(down.walk.low))), at_columns],
            )
        yield self._fixed("down.mac_or_window", down.sampler, values, labels, channels)

        y, x = np.arange(job.y.outputs), _indices(bins)
        labels = [{"bin row": y}, {"bin column": x}]
        yield self._fixed("down.accumulator", down.accumulator, self.totals_down[:, bins, tile], labels, channels)
        yield self._words("requantiser.output", "the requantiser", self.result[:, bins, tile], labels, channels)
        addresses = self.target + y[:, None] * job.target.row_stride + x * job.target.pixel_stride + tile.start
        yield self._requests("writer.request", "the address walker", addresses, len(channels), labels)
        yield self._words("writer.w", "the writer", self.result[:, bins, tile], labels, channels)

    def _at_totals(self, bins: slice) -> Labels:
        """Labels for the results of the pass across."""
        if schedule.takes_largest_sample(self.job):
            return self.across.labels(_indices(_scaled(bins, self.meeting)))
        return {"bin column": _indices(bins)}


def _indices(part: slice) -> Indices:
    return np.arange(part.start, part.stop)


def _scaled(part: slice, factor: int) -> slice:
    return slice(part.start * factor, part.stop * factor)


def _on_map(cells: Indices, size: int) -> Indices:
    return cells[(cells >= 0) & (cells < size)]
