"""The multiply-shifts that stand in for divisions, checked against integer division over their whole ranges."""

import numpy as np
import pytest

from alignpool.golden.axis_walker import spans
from alignpool.golden.bin_accumulator import count_shift
from alignpool.golden.coordinate_scaling_unit import CELL, cells_per_bin, pool_grid, window_grid
from alignpool.golden.requantiser import estimate_mean, requantise
from alignpool.spec import formats
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Axis, Extension, Job, Kind, Rounding
from tests.hdl.jobs import wide_axis, with_axes

CONFIG = Config()
BINS = range(1, formats.MAX_BINS + 1)
LONGEST_SIDE = 2 * formats.MAX_COORDINATE + 3  # of a box, with the cell of grace at each corner
COUNTS = np.arange(1, formats.MAX_SAMPLES + 1)
LONG_COUNTS = np.arange(1, formats.MAX_LONG_WINDOW + 1)
EXACT = [Rounding.HALF_AWAY, Rounding.HALF_EVEN, Rounding.FLOOR]


def test_the_ceiling_is_exact_on_both_sides_of_every_multiple():
    # It never falls as the side grows, so these two sides settle all those between them.
    for bins in BINS:
        for count in range(min(formats.MAX_LONG_WINDOW, LONGEST_SIDE // bins) + 1):
            multiple = count * bins * CELL
            assert cells_per_bin(multiple + (CELL >> 14), bins) == count
            assert cells_per_bin(multiple + (CELL >> 12) - (CELL >> 14), bins) == count + 1


def check_roi_pool_edges(bins, sides):
    job, edges = Job(kind=Kind.ROI_POOL, x=Axis(size=LONGEST_SIDE, outputs=bins)), np.arange(bins + 1)
    for side in sides:
        walk = spans(job, "x", pool_grid(0, (side - 1) * CELL, bins), CONFIG)
        assert (walk.low == edges[:-1] * side // bins).all()
        assert (walk.high + 1 == -(-edges[1:] * side // bins)).all()


def all_sides(bins):
    return range(1, min(bins * formats.MAX_LONG_WINDOW, LONGEST_SIDE) + 1)


@pytest.mark.parametrize("every", [1009, pytest.param(1, marks=pytest.mark.slow)])
def test_roi_pool_has_exact_bin_edges(every):
    for bins in BINS:
        check_roi_pool_edges(bins, all_sides(bins)[::-every])


@pytest.mark.parametrize("bins", BINS[-6:])
def test_roi_pool_has_exact_bin_edges_where_they_are_closest_to_a_cell_boundary(bins):
    check_roi_pool_edges(bins, [*all_sides(bins)[:bins], *all_sides(bins)[-bins:]])


def test_a_roi_pool_bin_has_its_most_cells_and_no_more():
    assert pool_grid(0, (3 * formats.MAX_LONG_WINDOW - 1) * CELL, 3)
    assert pool_grid(0, 3 * formats.MAX_LONG_WINDOW * CELL, 3) is None


def totals(job, sums, count_x):
    if job.extension.long_bins:
        return sums << (formats.LONG_VALUE_FRACTION - count_shift(count_x))
    return (sums << (formats.VALUE_FRACTION - count_shift(count_x))).astype(np.int32)


def check_thresholds(rounding, halves, count_y, count_x, long_bins):
    """Sums on and beside the means `halves` / 2."""
    job = Job(rounding=rounding, input_zero_point=5, low=0x80, high=0x7F, extension=Extension(long_bins=long_bins))
    cells = count_y * count_x
    sums = (halves * cells // 2 + [-1, 0, 1]).clip(0, 255 * cells)
    signed = sums - 128 * cells
    if rounding == Rounding.HALF_AWAY:
        expected = np.sign(signed) * ((2 * abs(signed) + cells) // (2 * cells))
    elif rounding == Rounding.HALF_EVEN:
        expected = np.rint((signed - 5 * cells) / cells) + 5
    else:
        expected = signed // cells
    assert (requantise(job, totals(job, sums, count_x), count_y, count_x).view(np.int8) == expected).all()


@pytest.mark.parametrize("rounding", EXACT)
@pytest.mark.parametrize("every", [17, pytest.param(1, marks=pytest.mark.slow)])
def test_the_average_is_exact_around_every_threshold_of_every_window(rounding, every):
    for count_y in COUNTS[::-every]:
        check_thresholds(rounding, np.arange(511)[:, None, None], count_y, COUNTS[:, None], long_bins=False)


@pytest.mark.parametrize("rounding", EXACT)
@pytest.mark.parametrize("every", [17, pytest.param(1, marks=pytest.mark.slow)])
def test_the_average_is_exact_around_the_thresholds_of_every_long_count(rounding, every):
    counts, rng = LONG_COUNTS[:, None], np.random.default_rng(0)
    for halves in range(510, -1, -every):
        for other in (counts, rng.permutation(counts), 1, formats.MAX_LONG_WINDOW):
            check_thresholds(rounding, halves, counts, other, long_bins=True)
            check_thresholds(rounding, halves, other, counts, long_bins=True)


def test_the_estimated_mean_is_within_its_share_of_the_error_bound():
    count_y, count_x = COUNTS[:, None, None], COUNTS[:, None]
    cells = count_y * count_x
    sums = (255 * cells - np.random.default_rng(0).integers(0, cells, (256, 256, 16))).astype(np.int64)
    mean = estimate_mean(Job(), totals(Job(), sums, count_x), count_y, count_x) / 2**formats.MEAN_FRACTION
    assert np.abs(mean - sums / cells).max() < 0.038


def test_the_estimate_leaves_two_candidates_for_every_pair_of_long_counts():
    # Two candidates need an error below a half. It is largest for the largest sums.
    job, rng = Job(extension=Extension(long_bins=True)), np.random.default_rng(0)
    for count_y in LONG_COUNTS.reshape(-1, 64, 1):
        cells = count_y * LONG_COUNTS
        sums = 255 * cells - (rng.random(cells.shape) * cells).astype(np.int64)
        mean = estimate_mean(job, totals(job, sums, LONG_COUNTS), count_y, LONG_COUNTS) / 2**formats.MEAN_FRACTION
        assert np.abs(mean - sums / cells).max() < 0.065


def test_every_mantissa_of_the_third_factor_is_close_and_fits_a_multiplier():
    mantissas = np.array([formats.count_mantissa(count) for count in LONG_COUNTS.tolist()])
    errors = np.abs(mantissas * LONG_COUNTS / 2.0 ** (formats.COUNT_RECIPROCAL_FRACTION + count_shift(LONG_COUNTS)) - 1)
    assert errors[: formats.MAX_SAMPLES].max() <= 2**-17 and errors.max() < 2**-14
    assert mantissas.max() < 1 << formats.MULTIPLIER_BITS


def resize_spans(size, outputs, **grid):
    axis = wide_axis(size=size, outputs=outputs, **grid)
    job = with_axes(Job(extension=Extension(interpolate=True)), axis, axis)
    return spans(job, "x", window_grid(job, "x"), CONFIG)


@pytest.mark.parametrize("end", [1, 2, 4095, 4096])
def test_a_resize_places_every_sample_between_any_size_and_an_end_of_the_range(end):
    for size, outputs in [pair for other in range(4096, 0, -7) for pair in ((end, other), (other, end))]:
        # Pixel centres: output i lies at `twice[i] / (2 * outputs)` cells.
        twice, step = (2 * np.arange(outputs) + 1) * size, -(-(size << 32) // outputs)
        nearest = resize_spans(size, outputs, origin=-(-(size << 15) // outputs), step=step)
        assert np.array_equal(nearest.low, twice // (2 * outputs)) and np.array_equal(nearest.low, nearest.high)

        origin = round((size / outputs - 1) * 2**15) + 2  # with half of a weight's LSB
        linear = resize_spans(size, outputs, origin=origin, step=step, extent=2**14 - 1)
        placed = linear.high - (linear.high - linear.low) * linear.weight / 2**14
        assert np.abs(placed - (twice / (2 * outputs) - 0.5).clip(0, size - 1)).max() < 1.29 * 2**-15
