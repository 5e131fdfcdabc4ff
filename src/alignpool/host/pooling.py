"""A pooling layer on a backend: reshaped so that every lane works, and split until each part fits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from alignpool.host import planner
from alignpool.host.geometry import flat_shape
from alignpool.host.passes import Pass, estimate_cycles, max_passes
from alignpool.host.progress import progress
from alignpool.host.session import CHAIN_CYCLES, Session, Shape, dense
from alignpool.host.windows import Windows, halves, identity
from alignpool.spec.backend import Bytes
from alignpool.spec.descriptor import Job
from alignpool.spec.errors import InputError

MAX_HALO = 1.25  # cutting an axis is cheap while its pieces together have at most this many times its cells


def _slice(cells: range) -> slice:
    return slice(cells.start, cells.stop, cells.step)


@dataclass(frozen=True)
class Layer:
    """Windows over `source` that fill `target`. Both are NHWC views of the caller's arrays, so parts cost no copy."""

    session: Session
    template: Job
    source: Bytes
    target: Bytes
    rows: Windows
    columns: Windows

    @property
    def words(self) -> int:
        return self.session.words(self.target.shape[3])

    @cached_property
    def passes(self) -> list[Pass]:
        if self.template.average or self.template.packed:
            return [(self.rows, self.columns)]
        return max_passes(self.rows, self.columns, len(self.source) * self.words, self.session.config.taps)

    @property
    def cycles(self) -> int:
        words = len(self.source) * self.words << self.template.packed
        return estimate_cycles(self.passes, words, self.session.config.taps)

    @cached_property
    def shapes(self) -> list[Shape]:
        """The source in memory, and then the result of each pass."""
        images, pitch = len(self.source), self.words * self.session.config.lanes
        results: list[Shape] = [(images, rows.outputs, columns.outputs, pitch) for rows, columns in self.passes]
        return [(*self.source.shape[:3], pitch << self.template.packed), *results]

    @property
    def buffer_sizes(self) -> list[int]:
        """Passes go to and fro between two buffers."""
        return [max(map(math.prod, self.shapes[parity::2])) for parity in (0, 1)]

    @property
    def footprint(self) -> int:
        return self.session.footprint(*self.buffer_sizes)

    def pixels_fit(self) -> bool:
        stride_words = self.words * self.columns.dilation << self.template.packed
        return self.session.takes_pixels(self.target.shape[3], stride_words)

    def fits(self) -> bool:
        few_images = len(self.source) < 1 << self.session.config.item_bits
        return few_images and self.pixels_fit() and self.footprint <= self.session.capacity

    def by_images(self) -> list["Layer"]:
        pairs = zip(np.array_split(self.source, 2), np.array_split(self.target, 2), strict=True)
        return [replace(self, source=source, target=target) for source, target in pairs]

    def by_channels(self) -> list["Layer"]:
        middle = self.words // 2 * self.session.config.lanes
        sources, targets = (
            np.split(self.source, [middle << self.template.packed], 3),
            np.split(self.target, [middle], 3),
        )
        return [replace(self, source=source, target=target) for source, target in zip(sources, targets, strict=True)]

    def by_rows(self) -> list["Layer"]:
        return [
            replace(self, source=self.source[:, _slice(cells)], target=self.target[:, _slice(outputs)], rows=part)
            for cells, outputs, part in halves(self.rows)
        ]

    def by_columns(self) -> list["Layer"]:
        return [
            replace(self, source=self.source[:, :, _slice(cells)], target=self.target[:, :, _slice(out)], columns=part)
            for cells, out, part in halves(self.columns)
        ]

    def split(self) -> list["Layer"]:
        """Smaller layers. Images and whole tiles come apart for nothing; rows and columns share a halo."""
        if len(self.source) > 1:
            return self.by_images()
        if self.words >= 2 * self.session.config.max_tile:
            return self.by_channels()
        cuts = [(sum(part.source.size for part in cut), cut) for cut in (self.by_rows(), self.by_columns()) if cut]
        size, parts = min(cuts, key=lambda cut: cut[0], default=(math.inf, []))
        if self.words > 1 and (size > MAX_HALO * self.source.size or not self.pixels_fit()):
            return self.by_channels()
        if not parts:
            raise InputError(
                f"one window of {self.rows.cells} × {self.columns.cells} needs {self.footprint} bytes of the device's "
                f"memory; the limit is {self.session.capacity}"
            )
        return parts

    def parts(self) -> Iterator["Layer"]:
        if self.fits() and self.cycles <= CHAIN_CYCLES:
            yield self
        else:
            for part in self.split():
                yield from part.parts()

    def run(self) -> None:
        session = self.session
        session.release()
        buffers = [session.allocate(size) for size in self.buffer_sizes]
        tensors = [dense(buffers[index % 2], shape) for index, shape in enumerate(self.shapes)]
        session.upload(tensors[0], self.source)
        plain = Job(unsigned=True, high=0xFF) if self.template.unsigned else Job(low=0x80, high=0x7F)
        jobs = []
        for index, (rows, columns) in enumerate(self.passes, 1):
            whole = replace(
                self.template if index == len(self.passes) else plain,
                channels=self.target.shape[3],
                items=len(self.source),
                source=tensors[index - 1],
                target=tensors[index],
            )
            jobs += planner.window_jobs(whole, rows, columns, session.config)
        session.run(jobs)
        self.target[...] = session.download(tensors[-1], self.target.shape)


def _packs(layer: Layer) -> bool:
    """Whether the layer is a one-channel plane whose windows are the pairs of neighbouring columns."""
    config, columns = layer.session.config, layer.columns
    return (
        config.packed
        and config.max_tile > 1
        and layer.source.shape[3] == 1
        and (columns.kernel, columns.stride, columns.origin, columns.dilation, columns.unit) == (2, 2, 0, 1, 1)
        and 2 * columns.outputs <= columns.size
        and not (layer.template.average and 2 * layer.rows.cells > config.max_count)
    )


def _packed(layer: Layer) -> Layer:
    """A row of the plane becomes a pixel, so its rows become columns and its images rows."""
    return replace(
        layer,
        template=replace(layer.template, packed=True),
        source=layer.source[None, :, :, : 2 * layer.columns.outputs, 0],
        target=layer.target[None, ..., 0],
        rows=identity(len(layer.source)),
        columns=layer.rows,
    )


def _run_in_parts(layer: Layer) -> None:
    parts = list(layer.parts())  # all of them first, so that a refusal comes before any work
    with progress(sum(part.cycles for part in parts)) as advance:
        for part in parts:
            part.run()
            advance(part.cycles)


def _run_flat(layer: Layer) -> None:
    """Without a neighbourhood, pixels need not start on a word, and every lane works whatever the channel count."""
    flat = np.zeros(flat_shape(layer.source.size, layer.session.config), np.uint8)
    cells = flat.reshape(-1)[: layer.source.size].reshape(layer.source.shape)
    cells[...] = layer.source
    rows, columns = map(identity, flat.shape[1:3])
    _run_in_parts(replace(layer, source=flat, target=flat, rows=rows, columns=columns))
    layer.target[...] = cells


def run(layer: Layer) -> None:
    if not layer.target.size:
        return
    if layer.rows.is_identity and layer.columns.is_identity:
        _run_flat(layer)
    else:
        _run_in_parts(_packed(layer) if _packs(layer) else layer)
