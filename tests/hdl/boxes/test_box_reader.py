import itertools

import numpy as np
import pytest

from alignpool.hdl.boxes.box_reader import BoxReader, BoxWord
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Boxes, Job
from tests.hdl.bench import drive_job, simulate_jobs
from tests.hdl.boxes.box_memory import box_memory
from tests.hdl.streams import Level, Neighbour, Source, Trace, Watch, after, at_random, exchange

ADDRESS, COUNT_ADDRESS = 68, 12


class Scaler(Neighbour):
    """Checks each box as it releases it, by when later ones may have arrived."""

    def drive(self, ctx):
        ctx.set(self.port.release, next(self.pace) and ctx.get(self.port.valid))

    def transfers(self, ctx):
        if not ctx.get(self.port.release):
            return False
        for index, word in zip(reversed(BoxWord), reversed(self.left.popleft()), strict=False):
            ctx.set(self.port.index, index)
            assert ctx.get(self.port.word) == word
        return True


@pytest.mark.parametrize("bus_bytes", [4, 8, 32])
def test_boxes_at_any_place_in_a_beat_arrive_whole_and_in_order(bus_bytes):
    config = Config(lanes=8, bus_bytes=bus_bytes)
    rng, unit = np.random.default_rng(0), BoxReader(config)
    memory = rng.integers(256, size=256, dtype=np.uint8)

    async def run(ctx, case):
        indexed, scaler_stall = case
        drive_job(ctx, unit.job, Job(boxes=Boxes(address=ADDRESS, indexed=indexed)), config)
        ctx.set(unit.enabled, 1)
        offsets = rng.permutation(8).tolist()
        boxes = [memory[ADDRESS:].view("<u4")[offset:][: 4 + indexed].tolist() for offset in offsets]
        fetch, scaler = (
            Source(unit.fetch, offsets, at_random(rng, 0.3)),
            Scaler(unit.box, boxes, at_random(rng, scaler_stall)),
        )
        reads, data = box_memory(unit.bus, memory, config, at_random(rng, 0.3))
        await exchange(ctx, fetch, reads, data, scaler, idle := Watch(unit.idle))
        assert len(reads.payloads) == len(offsets) * (4 + indexed)
        busy = {cycle + 1 for stay in zip(fetch.cycles, scaler.cycles, strict=True) for cycle in range(*stay)}
        assert set(idle.cycles) == set(range(idle.cycles[-1] + 1)) - busy

    simulate_jobs(unit, run, itertools.product([False, True], [0, 0.95]))


def test_the_count_is_read_once_the_job_is_legal_and_before_any_box():
    config = Config(bus_bytes=8)
    unit, memory, no_limit = BoxReader(config), np.zeros(128, np.uint8), 1 << config.item_bits

    async def run(ctx, count):
        memory[COUNT_ADDRESS:].view("<u4")[0] = count or 0
        boxes = Boxes(address=ADDRESS, count_address=COUNT_ADDRESS * (count is not None))
        drive_job(ctx, unit.job, Job(boxes=boxes), config)
        fetch, (reads, data), seen = Source(unit.fetch, [0]), box_memory(unit.bus, memory, config), Trace(unit.count)
        await exchange(ctx, Level(unit.enabled, after(5)), fetch, reads, data, Scaler(unit.box, [[0] * 4]), seen)
        ctx.set(unit.enabled, 0)
        assert reads.cycles[0] > 5 and len(reads.cycles) == 4 + (count is not None)
        assert min(seen.values[fetch.cycles[0] - 1], no_limit) == min(no_limit if count is None else count, no_limit)

    simulate_jobs(unit, run, [3, None, 0, no_limit - 1, no_limit, 2**31 + 2])
