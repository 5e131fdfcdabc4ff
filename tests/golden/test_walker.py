"""The order of the walk, on examples small enough to follow by hand."""

from dataclasses import replace

import numpy as np

from alignpool.golden.axis_walker import steps
from alignpool.golden.block import regions
from alignpool.golden.coordinate_scaling_unit import Grid, Region, window_grid
from alignpool.golden.sweep_sequencer import pixel_words, sweeps
from alignpool.golden.walker import walk_region
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Axis, Job, Kind, Tensor
from tests.hdl.jobs import random_job

CONFIG = Config()
THREE_WIDE = Axis(size=3, outputs=3, origin=-1 << 16, step=1 << 23, extent=2 << 14)


def story(walk):
    """A word for each step: its cell or `z` for padding, `-` if it negates, `*` if it emits, and brackets for a bin."""
    return " ".join(
        "[" * int(step.first & step.emit)
        + "-" * int(step.negate)
        + ("z" if step.padding else str(step.cell)) * int(step.load)
        + "*" * int(step.emit)
        + "]" * int(step.last)
        for step in walk
    )


def across(axis, **fields):
    job = Job(x=axis, average=True, **fields)
    return steps(job, "x", window_grid(job, "x"), CONFIG)


def test_a_window_that_does_not_slide_loads_all_its_cells():
    walk = across(THREE_WIDE)
    assert story(walk) == "[0* 1*] [0* 1* 2*] [1* 2*]"
    assert walk.count[walk.last].tolist() == [2, 3, 2]


def test_a_window_that_slides_loads_only_new_cells():
    assert story(across(replace(THREE_WIDE, slide=True))) == "0 [1*] [2*] [*]"


def test_counted_padding_is_loaded_and_windows_beyond_it_share_one_cell():
    axis = replace(THREE_WIDE, size=1, outputs=5, slide=True, padding_after=1)
    assert story(across(axis, count_padding=True)) == "z 0 [z*] [*] [*] [z*] [*]"


def test_a_running_sum_takes_off_the_cells_that_leave_and_walks_no_padding():
    axis = Axis(size=8, outputs=7, origin=-8 << 16, step=3 << 23, extent=5 << 14, padding_after=5, slide=True)
    walk = across(axis, count_padding=True)
    assert story(walk) == "[z*] [0*] 1* 2* 3*] -0* 4* 5* 6*] -1* -2* -3* 7*] -4* -5* -6* z*] [z*]"
    assert walk.count[walk.last].tolist() == [6, 6, 6, 6, 6, 6, 3]


def test_samples_share_their_neighbours():
    job = Job(kind=Kind.ROI_ALIGN, average=True, x=Axis(size=9, outputs=2))
    grid = Grid(origin=7 << 29, step=3 << 30, extent=(1 << 14) - 1, samples=2)  # from 0.875, every 0.75
    walk = steps(job, "x", grid, CONFIG)
    assert story(walk) == "0 [1* 2*] [3* 4*]"
    assert (walk.weight[walk.emit] / 2**14).tolist() == [0.125, 0.375, 0.625, 0.875]
    assert story(steps(replace(job, average=False), "x", grid, CONFIG, range(1, 2))) == "2 [3*] [4*]"


def test_tiles_go_inside_strips():
    target = Tensor(address=1000, pixel_stride=12, item_stride=100)
    job = Job(x=Axis(outputs=3), strip=2, tile=2, channels=9, target=target)
    assert [
        (s.bins, s.words, s.ends_pixel, s.source, s.target) for s in sweeps(job, Region(), 1, CONFIG, range(3))
    ] == [
        (range(2), range(2), False, 0, 1100),
        (range(2), range(2, 3), True, 8, 1108),
        (range(2, 3), range(2), False, 0, 1124),
        (range(2, 3), range(2, 3), True, 8, 1132),
    ]


def test_the_requests_agree_with_the_steps_and_write_each_byte_once():
    for seed in range(60):
        job, memory = random_job(np.random.default_rng(seed), CONFIG)
        for item, region in enumerate(regions(job, memory)):
            written = []
            for walk in walk_region(job, region, item, CONFIG, range(pixel_words(job, CONFIG))):
                pixels = walk.pixel_steps
                assert walk.reads.size == np.count_nonzero(pixels.load & ~pixels.padding)
                assert pixels.last.sum() == walk.row_steps.load.sum() * walk.sweep.columns
                written += (walk.writes[..., None] + np.arange(walk.sweep.size)).ravel().tolist()
            assert len(set(written)) == len(written) == job.y.outputs * job.x.outputs * job.channels
