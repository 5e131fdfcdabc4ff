"""The multiply-shifts that stand in for divisions, checked against integer division over their whole ranges."""

import numpy as np
import pytest

from alignpool.golden.axis_walker import spans
from alignpool.golden.bin_accumulator import count_shift
from alignpool.golden.coordinate_scaling_unit import CELL, cells_per_bin, pool_grid
from alignpool.golden.requantiser import estimate_mean, requantise
from alignpool.spec import formats
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Axis, Job, Kind, Rounding

BINS = range(1, formats.MAX_BINS + 1)
COUNTS = np.arange(1, formats.MAX_SAMPLES + 1)


def test_the_ceiling_is_exact_on_both_sides_of_every_multiple():
    # It never falls as the side grows, so these two sides settle all those between them.
    for bins in BINS:
        for count in range(formats.MAX_SAMPLES + 1):
            multiple = count * bins * CELL
            assert cells_per_bin(multiple + (CELL >> 14), bins) == count
            assert cells_per_bin(multiple + (CELL >> 12) - (CELL >> 14), bins) == count + 1


@pytest.mark.parametrize("every", [251, pytest.param(1, marks=pytest.mark.slow)])
def test_roi_pool_has_exact_bin_edges(every):
    for bins in BINS:
        axis, edges = Axis(size=bins * formats.MAX_WINDOW, outputs=bins), np.arange(bins + 1)
        for side in range(min(axis.size, 2 * formats.MAX_COORDINATE + 1), 0, -every):
            walk = spans(Job(kind=Kind.ROI_POOL, x=axis), "x", pool_grid(0, (side - 1) * CELL, bins), Config())
            assert (walk.low == edges[:-1] * side // bins).all()
            assert (walk.high + 1 == -(-edges[1:] * side // bins)).all()


def totals(sums, count_x):
    return (sums << (formats.VALUE_FRACTION - count_shift(count_x))).astype(np.int32)


@pytest.mark.parametrize("rounding", [Rounding.HALF_AWAY, Rounding.HALF_EVEN, Rounding.FLOOR])
@pytest.mark.parametrize("every", [17, pytest.param(1, marks=pytest.mark.slow)])
def test_the_average_is_exact_around_every_threshold_of_every_window(rounding, every):
    job = Job(rounding=rounding, input_zero_point=5, low=0x80, high=0x7F)
    halves, count_x = np.arange(511)[:, None, None], COUNTS[:, None]
    for count_y in COUNTS[::-every]:
        cells = count_y * count_x
        sums = (halves * cells // 2 + [-1, 0, 1]).clip(0, 255 * cells)
        signed = sums - 128 * cells
        expected = {
            Rounding.HALF_AWAY: np.sign(signed) * ((2 * abs(signed) + cells) // (2 * cells)),
            Rounding.HALF_EVEN: np.rint((signed - 5 * cells) / cells) + 5,
            Rounding.FLOOR: signed // cells,
        }[rounding]
        assert (requantise(job, totals(sums, count_x), count_y, count_x).view(np.int8) == expected).all()


def test_the_estimated_mean_is_within_its_share_of_the_error_bound():
    count_y, count_x = COUNTS[:, None, None], COUNTS[:, None]
    cells = count_y * count_x
    sums = (255 * cells - np.random.default_rng(0).integers(0, cells, (256, 256, 16))).astype(np.int64)
    mean = estimate_mean(Job(), totals(sums, count_x), count_y, count_x) / 2**formats.MEAN_FRACTION
    assert np.abs(mean - sums / cells).max() < 0.038
