"""Resize: small inputs on which other implementations have gone wrong, and long axes against exact fractions."""

from fractions import Fraction

import numpy as np
import pytest

from alignpool.golden import real
from alignpool.host.samples import COORDINATES
from tests.operators import draws

A = [10, 20, 30, 40]
NEAREST = {"mode": "nearest"}

CASES = {
    "a tie is not lost to floats": (range(20), {"output_size": (1, 6)} | NEAREST, [1, 5, 8, 11, 15, 18]),
    "cell -1 is clamped": (
        A,
        {"output_size": (1, 8), "nearest_rounding": "floor"} | NEAREST,
        [10, 10, 10, 20, 20, 30, 30, 40],
    ),
    "one output between corners": ([10, 20, 40], {"output_size": 1, "coordinates": "align_corners"}, [10]),
    "the given scale is kept": ([0, 30, 60, 90], {"scale_factor": (1, 0.6)}, [10, 60]),
    "a size gives its own scale": ([0, 30, 60, 90], {"output_size": (1, 2)}, [15, 75]),
    "rounded, not truncated": ([0, 1], {"output_size": (1, 4)}, [0, 0, 1, 1]),
    "asymmetric takes the floor": (A, {"output_size": (1, 3), "coordinates": "asymmetric"} | NEAREST, [10, 20, 30]),
    "half-pixel takes ties up": (A, {"output_size": (1, 2)} | NEAREST, [20, 40]),
    "a scale that keeps the size": (A, {"scale_factor": (1, 1.2), "coordinates": "asymmetric"}, [10, 18, 27, 35]),
    "rescaled and clipped": (
        A,
        {"scale_factor": (1, 0.5), "input_scale": 0.25, "output_scale": 0.125, "activation": "relu6"},
        [30, 48],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_case(device, name):
    row, keywords, expected = CASES[name]
    x = np.uint8(row)[None, None, :, None]
    assert device.resize(x, **{"coordinates": "half_pixel"} | keywords).ravel().tolist() == expected


def numbered(size):
    """A row whose two channels spell each cell's number."""
    return np.arange(size, dtype="<u2").view(np.uint8).reshape(1, 1, size, 2)


def long_axes(count):
    rng = np.random.default_rng(0)
    return [(4096, 4095), (4095, 4096), (1, 4096), (4096, 1), (14, 2), *rng.integers(1, 4097, (count, 2)).tolist()]


@pytest.mark.parametrize("coordinates", COORDINATES)
def test_the_nearest_cell_is_exact_on_long_axes(golden, coordinates):
    for size, outputs in long_axes(3):
        positions = real.resize_positions(size, outputs, coordinates)
        for rounding, cell in real.NEAREST_CELL.items():
            keywords = {"coordinates": coordinates, "nearest_rounding": rounding} | NEAREST
            result = golden.resize(numbered(size), (1, outputs), **keywords).view("<u2").ravel()
            assert np.array_equal(result, np.clip(list(map(cell, positions)), 0, size - 1)), (size, outputs, rounding)


@pytest.mark.parametrize("scale", [Fraction(3), Fraction(7, 4), Fraction(3, 8), Fraction(3, 5)])
def test_a_scale_factor_puts_a_position_on_its_threshold(golden, scale):
    positions = real.resize_positions(1365, int(1365 * scale), "half_pixel", scale)
    for rounding, cell in real.NEAREST_CELL.items():
        keywords = {"coordinates": "half_pixel", "nearest_rounding": rounding} | NEAREST
        result = golden.resize(numbered(1365), scale_factor=(1, float(scale)), **keywords).view("<u2").ravel()
        assert np.array_equal(result, np.clip(list(map(cell, positions)), 0, 1364)), rounding


@pytest.mark.parametrize("coordinates", COORDINATES)
def test_bilinear_keeps_its_bound_on_long_axes(device, coordinates):
    rng = np.random.default_rng(1)
    for size, outputs in long_axes(1):
        x = rng.choice(np.int8([-128, 127]), (1, 2, size, 4))
        rows, columns = real.resize_positions(2, 3, coordinates), real.resize_positions(size, outputs, coordinates)
        expected = real.resize(x.astype(float), rows, columns)
        assert np.abs(device.resize(x, (3, outputs), coordinates=coordinates) - expected).max() <= 0.6


def test_a_column_is_resized_as_a_row_is(golden):
    """The host may transpose such a map, so both passes must round it alike."""
    for rng in draws.seeded(10):
        x, outputs = draws.noise(rng, 1, 9, rng.integers(2, 40), 64), int(rng.integers(9, 90))
        row = golden.resize(x, (9, outputs), coordinates="half_pixel")
        assert np.array_equal(
            golden.resize(x.swapaxes(1, 2), (outputs, 9), coordinates="half_pixel"), row.swapaxes(1, 2)
        )
