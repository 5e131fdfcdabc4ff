"""The order of a cached job's boxes."""

import numpy as np

from alignpool.golden.box_scheduler import box_batches
from alignpool.golden.box_sorter import sorted_order
from alignpool.golden.coordinate_scaling_unit import BAD_BOX, Grid, Region
from alignpool.spec.descriptor import Job
from alignpool.spec.formats import SORT_BATCH
from tests.hdl.builds import CACHED

JOB = Job(tile=1)


def test_gray_codes_leave_the_sorter_in_the_order_of_their_numbers():
    numbers = np.random.default_rng(0).integers(1 << 10, size=SORT_BATCH)
    assert np.array_equal(numbers[sorted_order(numbers ^ numbers >> 1, 10)], np.sort(numbers))


def test_boxes_go_along_one_band_and_back_along_the_next_and_bad_ones_last():
    places = [(20, 0), (0, 50), (20, 50), (0, 0)]
    regions = [BAD_BOX, *(Region(Grid(centre=y), Grid(centre=x)) for y, x in places)]
    [batch] = box_batches(JOB, regions, CACHED)
    assert batch.boxes[batch.order].tolist() == [4, 2, 3, 1, 0]


def test_boxes_of_other_levels_take_no_place_in_a_batch():
    first, second = box_batches(JOB, [Region(), Region(skip=True)] * (SORT_BATCH + 1), CACHED)
    assert (first.surveyed, len(first.boxes)) == (range(2 * SORT_BATCH - 1), SORT_BATCH)
    assert (second.surveyed.stop, second.boxes.tolist()) == (2 * SORT_BATCH + 2, [2 * SORT_BATCH])
