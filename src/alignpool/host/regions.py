"""A box operator on a backend. Maps are split until they fit, and stay in memory while their boxes go by."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from alignpool.host import planner, tiling
from alignpool.host.boxes import BoxList, Reals
from alignpool.host.layout import Shape, half_of_channels, stored
from alignpool.host.levels import Level
from alignpool.host.progress import Advance, progress
from alignpool.host.session import CHAIN_CYCLES, Session
from alignpool.host.windows import ceil_div
from alignpool.spec.backend import Bytes
from alignpool.spec.descriptor import Job, Kind, Tensor
from alignpool.spec.errors import InputError

MAX_IMAGES = (1 << 16) - 1
BOX_BYTES = 20
BOX_CYCLES = 200
RESULT_SHARE = 8  # maps leave 1 / this of the memory to results, so that a chain is more than a box or two
CACHED_CHAIN_CYCLES = 1 << 28  # well short of where the counters wrap
MARGIN = 2  # cells beyond a box's corners that rounding, the least size or interpolation can reach


def box_job(level: Level, source: Tensor, target: Tensor, boxes_address: int) -> Job:
    """A level's job with its tensors and its list of boxes, but with no count of them and no tiling."""
    images, _, _, channels = level.pixels.shape
    stride = BOX_BYTES if images > 1 else BOX_BYTES - 4
    boxes = replace(level.job.boxes, address=boxes_address, indexed=images > 1, images=images, stride=stride)
    return replace(level.job, channels=channels, source=source, target=target, boxes=boxes)


@dataclass(frozen=True)
class Head:
    """`boxes` on `levels`. A box's result goes to its place in `target`, a view of the caller's array."""

    session: Session
    levels: list[Level]
    boxes: BoxList
    target: Bytes

    @property
    def words(self) -> int:
        return ceil_div(self.target.shape[3], self.session.config.lanes)

    @property
    def images(self) -> int:
        return len(self.levels[0].pixels)

    def result_shape(self, count: int) -> Shape:
        return (count, *self.target.shape[1:])

    def cycles(self) -> Reals:
        """An estimate for each box, for progress."""
        job = self.levels[0].job
        bins, samples = np.array([[job.x.outputs, job.y.outputs], [job.boxes.x_samples, job.boxes.y_samples]])
        cells = np.abs(self.boxes.sides) + 1
        if job.kind == Kind.ROI_POOL:
            cells = np.minimum(cells, [job.x.size, job.y.size]) + bins
        steps = np.where(samples, np.clip(cells, bins * samples, 2 * bins * samples), np.maximum(cells, bins))
        return BOX_CYCLES + steps.prod(1) * self.words

    @property
    def map_bytes(self) -> int:
        return self.session.footprint(*(self.session.tensor_bytes(level.pixels.shape) for level in self.levels))

    def boxes_within(self, size: int) -> int:
        """How many boxes and their results fit in that much memory."""
        slack = self.session.footprint(1, 1)
        return (size - slack) // (BOX_BYTES + self.session.tensor_bytes(self.result_shape(1)))

    @property
    def most_boxes(self) -> int:
        room = self.boxes_within(self.session.capacity - self.map_bytes)
        return min(room, len(self.boxes), (1 << self.session.config.item_bits) - 1)

    def fits(self) -> bool:
        enough = min(max(self.boxes_within(self.session.capacity // RESULT_SHARE), 1), len(self.boxes), 64)
        config = self.session.config
        pixels_fit = self.target.shape[3] < 1 << config.channel_bits and self.words < 1 << config.pixel_stride_bits
        return self.images <= MAX_IMAGES and pixels_fit and self.most_boxes >= enough

    def by_levels(self) -> list["Head"]:
        return [
            replace(self, levels=[level], boxes=self.boxes[self.boxes.levels == index])
            for index, level in enumerate(self.levels)
        ]

    def by_images(self) -> list["Head"]:
        (level,), parts = self.levels, []
        for start, stop in pairwise([0, self.images // 2, self.images]):
            boxes = self.boxes[(start <= self.boxes.images) & (self.boxes.images < stop)]
            levels = [replace(level, pixels=level.pixels[start:stop])]
            parts.append(replace(self, levels=levels, boxes=replace(boxes, images=boxes.images - start)))
        return parts

    def by_channels(self) -> list["Head"]:
        (level,), middle = self.levels, half_of_channels(self.target.shape[3], self.session.config)
        return [
            replace(self, levels=[replace(level, pixels=level.pixels[..., half])], target=self.target[..., half])
            for half in (slice(middle), slice(middle, None))
        ]

    def by_position(self) -> list["Head"]:
        """The boxes in two halves, along the coordinate in which they differ most."""
        coordinates = self.boxes.cells.reshape(-1, 4)
        order = coordinates[:, np.ptp(coordinates, axis=0).argmax()].argsort(kind="stable")
        return [replace(self, boxes=self.boxes[half]) for half in np.array_split(order, 2)]

    def cropped(self) -> "Head":
        """With only the rows and columns that the boxes reach. The job keeps the map's size, so no result changes."""
        (level,), cells = self.levels, self.boxes.cells.reshape(-1, 2)
        reach = np.floor([cells.min(0) - MARGIN, cells.max(0) + MARGIN]) - [level.left, level.top]
        last = np.subtract(level.pixels.shape[2:0:-1], 1)
        (left, top), (right, bottom) = reach.clip(0, last).astype(int).tolist()
        pixels = level.pixels[:, top : bottom + 1, left : right + 1]
        return replace(self, levels=[replace(level, pixels=pixels, top=level.top + top, left=level.left + left)])

    def split(self) -> list["Head"]:
        """Smaller heads. Only the last way, by position, can put a pixel in memory twice."""
        if len(self.levels) > 1:
            return self.by_levels()
        if self.images > 1:
            return self.by_images()
        if (cropped := self.cropped()).levels[0].pixels.shape != self.levels[0].pixels.shape:
            return [cropped]
        if half_of_channels(self.target.shape[3], self.session.config):
            return self.by_channels()
        if len(self.boxes) > 1:
            return self.by_position()
        _, rows, columns, _ = self.levels[0].pixels.shape
        raise InputError(
            f"boxes[{self.boxes.places[0]}] reaches {rows} × {columns} cells, which with its result do not fit the "
            f"device's memory even a few channels at a time; the limit is {self.session.capacity} bytes"
        )

    def parts(self) -> Iterator["Head"]:
        if not len(self.boxes):
            return
        if self.fits():
            yield self
        else:
            for part in self.split():
                yield from part.parts()

    def _resident_job(self, level: Level, boxes_address: int, target: Tensor) -> Job:
        """Upload a level's map. Its job's source address is where the map's first pixel would be."""
        tensor = self.session.reserve(level.pixels.shape)
        self.session.upload(tensor.address, level.pixels, stored(level.pixels.shape, self.session.config))
        source = planner.part_of(tensor, range(-level.top, 0), range(-level.left, 0), self.session.config)
        return box_job(level, source, target, boxes_address)

    def _box_bytes(self, boxes: BoxList) -> Bytes:
        words: NDArray[np.int64] = boxes.words.reshape(-1, 4)
        if self.images > 1:
            words = np.column_stack([boxes.images, words])
        return words.astype("<i4").reshape(-1).view(np.uint8)

    def _run_chain(self, jobs: list[Job], boxes: BoxList, cycles: float, advance: Advance) -> None:
        session, shape = self.session, self.result_shape(len(boxes))
        jobs = [tiling.for_boxes(replace(job, items=len(boxes)), session.config) for job in jobs]
        regions, shown = len(boxes) * ceil_div(self.words, jobs[0].tile), 0.0

        def watcher(begun: int) -> None:
            nonlocal shown
            done = cycles * min(begun / regions, 1)
            advance(max(done - shown, 0))
            shown = max(done, shown)

        session.backend.write(jobs[0].boxes.address, self._box_bytes(boxes))
        session.run(jobs, watcher if jobs[0].boxes.cached else None)
        self.target[boxes.places] = session.download(jobs[0].target.address, shape, stored(shape, session.config))
        watcher(regions)

    def run(self, advance: Advance) -> None:
        session, most = self.session, self.most_boxes
        session.release()
        boxes_address, target = session.allocate(most * BOX_BYTES), session.reserve(self.result_shape(most))
        jobs = [self._resident_job(level, boxes_address, target) for level in self.levels]
        # Boxes share pixels only within a job, so a build with a cache gets them all at once.
        longest = CACHED_CHAIN_CYCLES if session.config.pixel_cache_bytes else CHAIN_CYCLES
        spent = np.concatenate([[0], self.cycles().cumsum()])
        start = 0
        while start < len(self.boxes):
            stop = min(int(spent.searchsorted(spent[start] + longest)), start + most, len(self.boxes))
            self._run_chain(jobs, self.boxes[start:stop], spent[stop] - spent[start], advance)
            start = stop


def run(head: Head) -> None:
    parts = list(head.parts())  # all of them first, so that a refusal comes before any work
    with progress(sum(part.cycles().sum() for part in parts)) as advance:
        for part in parts:
            part.run(advance)
