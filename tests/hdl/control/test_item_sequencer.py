from dataclasses import replace

import numpy as np
import pytest

from alignpool.hdl.control.item_sequencer import ItemSequencer
from alignpool.spec import modes
from alignpool.spec.descriptor import Axis, Boxes, Job, Kind, Tensor
from tests.hdl import payloads
from tests.hdl.bench import drive_job, simulate, simulate_jobs
from tests.hdl.boxes.box_memory import box_memory
from tests.hdl.cases import FULL, NARROW, SMALL, Case, short_cases
from tests.hdl.jobs import BOXES, store, wide_axis, with_axes
from tests.hdl.streams import Level, Sink, Watch, after, at_random, exchange

VALID_FROM = 4


class Walker(Sink):
    """Like the real one, it takes no two regions within a few cycles, and no second before the job is valid."""

    rest = 0

    def drive(self, ctx):
        self.rest -= 1
        ctx.set(self.port.ready, self.rest < 0 and next(self.pace))

    def transfers(self, ctx):
        if taken := super().transfers(ctx):
            self.rest = VALID_FROM + 2
        return taken


def expected_region(job, visit, config):
    """A blank box has no grids and no image, but one span a bin."""
    region = payloads.region(job, visit, config)
    if not visit.region.blank:
        return region
    del region["source_offset"]
    return region | {name: {"samples_minus_1": 0} for name in modes.AXES}


def check(config, cases):
    rng, unit = np.random.default_rng(0), ItemSequencer(config)

    async def run(ctx, case):
        job = case.job
        walker = Walker(unit.o, [expected_region(job, visit, config) for visit in case.visits], at_random(rng, 0.5))
        done, bad_box = Watch(unit.done), Watch(unit.bad_box)
        bus = box_memory(unit.boxes, case.memory, config, at_random(rng, 0.2))
        await exchange(
            ctx, Level(unit.job_valid, after(VALID_FROM)), *bus, walker, done, bad_box, linger=2 * VALID_FROM
        )
        assert not done.cycles or done.cycles[0] > max(walker.cycles, default=-1)
        while not ctx.get(unit.done):  # boxes of other levels may be left
            await exchange(ctx, *bus, walker, linger=20)
            assert len(bus[0].cycles) <= 5 * (len(case.regions) + len(case.visits)) + 1
        assert bool(bad_box.cycles) == any(region.bad for region in case.regions)
        ctx.set(unit.job_valid, 0)

    simulate_jobs(unit, run, cases, before=lambda ctx, case: drive_job(ctx, unit.job, case.job, config))


def box_case(config, boxes, **fields):
    """RoiAlign on boxes in whole cells."""
    memory, axis = np.zeros(1024, np.uint8), Axis(size=20, outputs=1)
    store(memory, BOXES, np.int32(boxes).tobytes())
    listed = Boxes(address=BOXES, stride=16, shift=16, x_scale=1 << 31, y_scale=1 << 31, **fields)
    job = Job(kind=Kind.ROI_ALIGN, y=axis, x=axis, tile=1, strip=1, channels=1, items=len(boxes), boxes=listed)
    return Case.of(job, memory, config)


@pytest.mark.parametrize("config", [FULL, SMALL], ids=["full", "small"])
def test_each_image_gets_the_descriptors_grids_and_its_own_place(config):
    cases = short_cases(config, "items", *["resize"] * config.resizes)
    cases = [Case.of(replace(case.job, items=items), case.memory, config) for case in cases for items in (3, 0, 1)]
    if config.long_windows:
        axis = wide_axis(size=9, outputs=1, step=(4095 << 32) + 0x155, extent=4000 << 14)
        cases.append(Case.of(with_axes(replace(cases[0].job, packed=False), axis, axis), cases[0].memory, config))
    check(config, cases)


def test_boxes_come_in_their_order_without_those_of_other_levels_or_past_the_count():
    check(FULL, short_cases(FULL, "other level", "count in memory", "bad box", "second image"))


def test_a_cached_job_goes_through_its_sorted_boxes_for_each_tile():
    # Only the survey measures a box, and so only it finds that the first is inverted.
    level = {"levelled": True, "area_limit": 50 << 16}
    surveyed = box_case(NARROW, [[5, 5, 4, 9], [0, 0, 10, 10], [1, 1, 4, 4]], cached=True, **level)
    assert [visit.item for visit in surveyed.visits] == [2, 0]
    check(NARROW, [*short_cases(NARROW, "cached tiles"), surveyed, box_case(NARROW, [[9, 9, 12, 12], [0, 0, 2, 2]])])


def test_the_first_image_may_go_before_the_strides_have_arrived():
    unit, job = ItemSequencer(SMALL), Job(items=2)
    strides = {"source": Tensor(item_stride=40), "target": Tensor(item_stride=12)}

    async def bench(ctx):
        drive_job(ctx, unit.job, replace(job, source=strides["target"], target=strides["source"]), SMALL)
        await exchange(ctx, Walker(unit.o, [{"source_offset": 0, "target_offset": 0}]))
        drive_job(ctx, unit.job, replace(job, **strides), SMALL)
        ctx.set(unit.job_valid, 1)
        await exchange(ctx, Walker(unit.o, [{"source_offset": 10, "target_offset": 3}], after(1)))

    simulate(unit, bench)
