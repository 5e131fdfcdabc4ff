from collections import deque

import numpy as np
import pytest

from alignpool.golden import box_scheduler as golden
from alignpool.golden.coordinate_scaling_unit import BAD_BOX, Grid, Region
from alignpool.golden.sweep_sequencer import pixel_words, runs
from alignpool.hdl.boxes.box_scheduler import BoxScheduler
from alignpool.spec import formats
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Boxes, Job, Kind, Tensor
from tests.hdl.bench import drive, drive_job, simulate_jobs
from tests.hdl.jobs import between, chance
from tests.hdl.streams import Level, Neighbour, Source, Trace, Watch, at_random, exchange, following, like

BATCH = 8  # in place of a thousand boxes
SCALING_CYCLES = 8  # far fewer than a box really takes
STRIDE, ITEM_STRIDE = 24, 0x2345679
OTHER_LEVEL = Region(skip=True)


class ReaderAndScaler(Neighbour):
    """Holds two boxes at most, and gives each back scaled. It must be fetched for those that are `left`, in order."""

    def __init__(self, unit, regions, fetched):
        super().__init__(unit, fetched)
        self.regions, self.held, self.age = regions, deque(), 0

    def drive(self, ctx):
        ctx.set(self.port.fetch.ready, len(self.held) < 2)
        ctx.set(self.port.reader_idle, not self.held)
        ctx.set(self.port.scaled.valid, self.age >= SCALING_CYCLES)
        if self.age == SCALING_CYCLES:
            region = self.regions[self.held[0]]
            centre = {"y": region.y.centre, "x": region.x.centre, "image": region.image}
            if region.blank:
                centre = dict.fromkeys(centre, self.held[0])  # it may hold anything
            drive(ctx, self.port.scaled.payload, centre=centre, blank=region.blank, bad=region.bad, skip=region.skip)

    def transfers(self, ctx):
        self.age += bool(self.held)
        if ctx.get(self.port.scaled.valid & self.port.scaled.ready):
            self.age, _ = 0, self.held.popleft()
        if ctx.get(self.port.fetch.valid & self.port.fetch.ready):
            index, is_replay = self.left.popleft()
            assert (4 * ctx.get(self.port.fetch.payload), ctx.get(self.port.level_known)) == (index * STRIDE, is_replay)
            self.held.append(index)


def random_region(rng):
    if chance(rng, 0.3):
        return [OTHER_LEVEL, OTHER_LEVEL, BAD_BOX, Region(blank=True)][between(rng, 0, 3)]
    return Region(*(Grid(centre=between(rng, -3, 40)) for _ in "yx"), image=int(rng.choice([0, 0, 0, 1, 33])))


def schedule(job, regions, config):
    """The model's fetches, each with whether it is a replay, and the placement of each region."""
    fetched, placements = [], []
    for batch in golden.box_batches(job, regions, config):
        fetched += [(index, False) for index in batch.surveyed]
        for words in runs(pixel_words(job, config), job.tile):
            for index in batch.boxes[batch.order].tolist():
                fetched.append((index, True))
                place = {"target_offset": index * ITEM_STRIDE % 2**32, "bad": regions[index].bad}
                placements.append(place | {"words": {"first": words[0], "last": words[-1]}})
    return fetched, placements


@pytest.mark.parametrize("cache_bytes", [2048, 32768])
def test_each_batch_is_surveyed_and_then_replayed_for_each_tile_in_the_models_order(cache_bytes, monkeypatch):
    for module in (formats, golden):
        monkeypatch.setattr(module, "SORT_BATCH", BATCH)
    config = Config(pixel_cache_bytes=cache_bytes)
    rng, unit = np.random.default_rng(cache_bytes), BoxScheduler(config)

    async def run(ctx, case):
        regions, tile, channels = case
        boxes, target = Boxes(cached=True, stride=STRIDE), Tensor(item_stride=ITEM_STRIDE)
        job = Job(kind=Kind.ROI_ALIGN, tile=tile, channels=channels, boxes=boxes, target=target)
        drive_job(ctx, unit.job, job, config)
        fetched, placements = schedule(job, regions, config)
        in_order = Source(unit.in_order, [index * STRIDE // 4 for index in range(len(regions))])
        exhausted, scaler = (
            Level(unit.exhausted, following(lambda: not in_order.left)),
            ReaderAndScaler(unit, regions, fetched),
        )
        walker, taken = Level(unit.takes_region, at_random(rng, 0.5)), Watch(unit.is_region & unit.takes_region)
        placement, done = Trace(unit.placement), Watch(unit.done)
        await exchange(ctx, in_order, exhausted, scaler, walker, taken, placement, done, linger=6 * SCALING_CYCLES)
        found = zip(taken.cycles, placements, strict=True)
        assert [like(placement.values[cycle], expected) for cycle, expected in found] == placements
        assert done.cycles and done.cycles[0] > max(taken.cycles, default=-1)

    cases = [
        ([random_region(rng) for _ in range(count)], *shape) for count, *shape in [(22, 1, 4), (14, 3, 21), (1, 2, 16)]
    ]
    full_batch = [Region(Grid(centre=5 * index), Grid(centre=index * 11 % 17)) for index in range(BATCH)]
    cases += [([*full_batch, OTHER_LEVEL], 16, 64), ([OTHER_LEVEL] * 2, 1, 1), ([], 1, 1)]
    simulate_jobs(unit, run, cases)
