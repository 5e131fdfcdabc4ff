"""Averages of long bins whose sums lie on a rounding threshold, or one to either side of it."""

from dataclasses import replace

import numpy as np

from alignpool.golden.block import tensor_view
from alignpool.spec.descriptor import Extension, Job, Rounding
from alignpool.spec.formats import MAX_LONG_WINDOW
from tests.faults.cases import Case
from tests.hdl.jobs import TENSORS, between, chance, place, up_to, wide_axis, with_axes

MOST_CELLS = 4096  # on the map
CHANNELS = 6


def _axis(rng, size, padded):
    """One window over the whole axis, and its cells. Counted padding makes it longer at no cost."""
    cells = min(size * up_to(rng, 12), MAX_LONG_WINDOW) if padded else size
    before = between(rng, 0, cells - size)
    grid = {"origin": -before << 16, "extent": (cells - 1) << 14, "padding_after": cells - size - before}
    return wide_axis(size=size, outputs=1, slide=chance(rng), **grid), cells


def tie_case(rng, config):
    long = between(rng, 100, MOST_CELLS) if chance(rng, 0.8) else int(rng.choice([256, 257, 1024, 1025, 4096]))
    sides, padded = rng.permutation([long, between(rng, 1, MOST_CELLS // long)]).tolist(), chance(rng)
    (y, rows), (x, columns) = (_axis(rng, side, padded) for side in sides)
    source, end = place(rng, config, TENSORS, (1, *sides, CHANNELS))
    target, end = place(rng, config, end, (1, 1, 1, CHANNELS))
    unsigned, zero = chance(rng), between(rng, 0, 255)
    flip = 0 if unsigned else 0x80
    job = Job(average=True, rounding=Rounding(between(rng, 0, 2)), unsigned=unsigned, count_padding=padded, tile=2)
    tensors = {"source": source, "target": target, "channels": CHANNELS, "items": 1, "strip": 1}
    codes = {"input_zero_point": zero ^ flip, "low": flip, "high": 255 ^ flip}
    job = with_axes(replace(job, extension=Extension(long_bins=True), **tensors, **codes), y, x)

    cells, on_map = rows * columns, sides[0] * sides[1]
    of_padding = zero * (cells - on_map)
    halves = 2 * (of_padding + rng.integers(0, 255 * on_map, CHANNELS)) // cells
    sums = (halves * cells // 2 + np.resize([-1, 0, 1], CHANNELS) - of_padding).clip(0, 255 * on_map)
    pixels = (sums + rng.permutation(on_map)[:, None]) // on_map  # these add up to `sums`
    memory = rng.integers(0, 256, end + 64, np.uint8)
    tensor_view(memory, source, (1, *sides, CHANNELS))[...] = pixels.reshape(*sides, CHANNELS) ^ flip
    return Case.of(config, job, Case.holding(memory, job))
