"""A pooling layer or a resize on a backend, split until each part fits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from alignpool.host import passes, planner, views
from alignpool.host.layout import Shape, dense, half_of_channels, stored, whole_words
from alignpool.host.plans import Plan
from alignpool.host.progress import progress
from alignpool.host.session import CHAIN_CYCLES, Session
from alignpool.host.windows import Windows, halves
from alignpool.spec.backend import Bytes
from alignpool.spec.descriptor import Job
from alignpool.spec.errors import InputError

MAX_HALO = 1.25  # cutting an axis is cheap while its pieces together have at most this many times its cells
MAX_PROGRESS_COST = 1.01  # a layer that fits is split to show progress only if that adds so little to its cycles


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

    @cached_property
    def shapes(self) -> list[Shape]:
        """The source and the target in memory. Without byte addresses, they are padded as their view needs."""
        config, shapes = self.session.config, [self.source.shape, self.target.shape]
        if config.byte_addresses or (self.rows.is_identity and self.columns.is_identity):
            return shapes
        if views.packs(self.source.shape[3], self.columns, config):
            pairs = whole_words(math.ceil(self.columns.size / 2), config)
            return [(*shape[:2], width, 1) for shape, width in zip(shapes, (2 * pairs, pairs), strict=True)]
        return [stored(shape, config) for shape in shapes]

    @cached_property
    def addresses(self) -> list[int]:
        """Of the source, the target and the scratch memory."""
        sizes = (self.session.footprint(math.prod(shape)) for shape in self.shapes)
        return list(accumulate(sizes, initial=self.session.start))

    @cached_property
    def plan(self) -> Plan | None:
        """None if the layer is too large for the memory or for a descriptor."""
        session, (items, _, _, channels) = self.session, self.source.shape
        scratch = self.addresses[2]
        if items >> session.config.item_bits or scratch > session.memory_bytes:
            return None
        source, target = map(dense, self.addresses, self.shapes)
        view = views.View(self.template, source, target, items, channels, self.rows, self.columns)
        return passes.plan(view, scratch, session.memory_bytes - scratch, session.config)

    def by_images(self) -> list["Layer"]:
        pairs = zip(np.array_split(self.source, 2), np.array_split(self.target, 2), strict=True)
        return [replace(self, source=source, target=target) for source, target in pairs]

    def by_channels(self) -> list["Layer"]:
        middle = half_of_channels(self.target.shape[3], self.session.config)
        pairs = zip(np.split(self.source, [middle], 3), np.split(self.target, [middle], 3), strict=True)
        return [replace(self, source=source, target=target) for source, target in pairs] if middle else []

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
        config, channels = self.session.config, self.target.shape[3]
        if len(self.source) > 1:
            return self.by_images()
        long_stride = channels * self.columns.dilation >> (config.lane_bits + config.pixel_stride_bits)
        if channels >= 2 * config.max_tile * config.lanes or long_stride:
            return self.by_channels()
        cuts = [(sum(part.source.size for part in cut), cut) for cut in (self.by_rows(), self.by_columns()) if cut]
        size, parts = min(cuts, key=lambda cut: cut[0], default=(math.inf, []))
        if not parts or (size > MAX_HALO * self.source.size and channels > config.lanes):
            parts = self.by_channels()
        if not parts:
            _, rows, columns, _ = self.source.shape
            raise InputError(
                f"one window of {rows} × {columns} needs {self.addresses[2] - self.session.start} bytes of the "
                f"device's memory; the limit is {self.session.capacity}"
            )
        return parts

    def _split_for_progress(self, cycles: int) -> list["Layer"]:
        """Only whole images or rows, since they lie together in the caller's array."""
        parts = self.by_images() if len(self.source) > 1 else self.by_rows()
        total = sum(part.plan.cycles if part.plan else math.inf for part in parts)
        return parts if total <= MAX_PROGRESS_COST * cycles else []

    def parts(self) -> Iterator[tuple["Layer", Plan]]:
        if not self.plan:
            smaller = self.split()
        elif self.plan.cycles <= CHAIN_CYCLES or not (smaller := self._split_for_progress(self.plan.cycles)):
            yield self, self.plan
            return
        for part in smaller:
            yield from part.parts()

    def run(self, plan: Plan) -> None:
        session = self.session
        session.upload(self.addresses[0], self.source, self.shapes[0])
        session.run([job for view in plan.views for job in planner.window_jobs(view, session.config)])
        self.target[...] = session.download(self.addresses[1], self.target.shape, self.shapes[1])


def run(layer: Layer) -> None:
    if not layer.target.size:
        return
    parts = list(layer.parts())  # all of them first, so that a refusal comes before any work
    with progress(sum(plan.cycles for _, plan in parts)) as advance:
        for part, plan in parts:
            part.run(plan)
            advance(plan.cycles)
