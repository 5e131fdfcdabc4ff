"""A maximum as a chain of cheaper ones: 9 × 9 is 5 × 5 twice, and 5 × 5 slides without reading a pixel again.

An average cannot be chained, because each pass would round.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from alignpool.host import estimate, plans
from alignpool.host.layout import dense, stored, whole_words
from alignpool.host.views import View
from alignpool.host.windows import Windows, identity
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job
from alignpool.spec.formats import MAX_LONG_WINDOW

WIDE_PIXEL_KERNEL = 3  # a wide pixel is read again for each cell across, and threes make a long window in the fewest

Pass = tuple[Windows, Windows]  # down, across


def _is_long(windows: Windows, most: int) -> bool:
    """On a map shorter than the dilation, some of the shorter windows would be empty."""
    whole_cells = windows.unit == 1 and windows.dilation <= windows.size
    return windows.overlap and whole_cells and 1 < most < windows.kernel <= MAX_LONG_WINDOW


def _factors(windows: Windows, most: int) -> tuple[Windows, Windows]:
    """Shorter windows at every cell, and then windows of `most` of those, as far apart as leaves no gap."""
    if not _is_long(windows, most):
        return windows, identity(windows.outputs)
    dilation, share = windows.dilation, windows.kernel // most
    kernel, spacing = windows.kernel - (most - 1) * share, share * dilation
    reach, last_start = (most - 1) * spacing, windows.first(windows.outputs - 1)
    # The fewest short windows that cover the map and leave none of the long ones empty.
    first = min(dilation - spacing, windows.origin + reach)
    last = max(windows.size - 1 - kernel * dilation + spacing, last_start, first + spacing - 1)
    first, last = max(first, windows.origin), min(last, last_start + reach)
    short = Windows(size=windows.size, outputs=last - first + 1, kernel=kernel, origin=first, dilation=dilation)
    return short, replace(windows, size=short.outputs, kernel=most, dilation=spacing, origin=windows.origin - first)


def _ends_in_pairs(columns: Windows) -> bool:
    """Whether each window, at stride 2, is two that are a cell shorter and both on the map."""
    on_map = columns.last(0) > 0 and columns.first(columns.outputs - 1) < columns.size - 1
    return columns.kernel > 2 and (columns.stride, columns.dilation, columns.unit) == (2, 1, 1) and on_map


def _chains(view: View, config: Config) -> Iterator[list[Pass]]:
    yield [(view.rows, view.columns)]
    if view.job.average or (plans.fits_taps(view, config) and plans.is_plain(view, config)):
        return
    for most_across in dict.fromkeys([config.taps, min(config.taps, WIDE_PIXEL_KERNEL)]):
        rows, columns = view.rows, view.columns
        later: list[Pass] = []
        while _is_long(rows, config.taps) or _is_long(columns, most_across):
            (rows, last_rows), (columns, last_columns) = _factors(rows, config.taps), _factors(columns, most_across)
            later = [(last_rows, last_columns), *later]
            yield [(rows, columns), *later]
    if view.rows.outputs * plans.LEAST_SHRINKAGE <= view.rows.size:
        yield [(view.rows, identity(view.columns.size)), (identity(view.rows.outputs), view.columns)]
    if view.channels == 1 and _ends_in_pairs(view.columns):  # a wide pixel, and then the packed mode
        outputs = view.columns.outputs
        shorter = replace(view.columns, outputs=2 * outputs, kernel=view.columns.kernel - 1, stride=1)
        pairs = Windows(size=2 * outputs, outputs=outputs, kernel=2, stride=2)
        yield [(view.rows, shorter), (identity(view.rows.outputs), pairs)]


def _chain(view: View, passes: list[Pass], scratch: int, config: Config) -> plans.Plan | None:
    shapes = [stored((view.items, y.outputs, x.outputs, view.channels), config) for y, x in passes[:-1]]
    # The results between the passes go to and fro between two buffers.
    sizes = [whole_words(max(map(math.prod, shapes[parity::2]), default=0), config) for parity in (0, 1)]
    between = [dense(scratch + index % 2 * sizes[0], shape) for index, shape in enumerate(shapes)]
    plain = Job(unsigned=True, high=0xFF) if view.job.unsigned else Job(low=0x80, high=0x7F)
    jobs, tensors = [*[plain] * len(between), view.job], pairwise([view.source, *between, view.target])
    plan = plans.joined(
        plans.one_pass(View(job, source, target, view.items, view.channels, rows, columns), config)
        for job, (source, target), (rows, columns) in zip(jobs, tensors, passes, strict=True)
    )
    return plan._replace(scratch_bytes=sum(sizes)) if plan else None


def plan(view: View, scratch: int, scratch_bytes: int, config: Config) -> plans.Plan | None:
    """The cheapest way to the view's result. The results between passes may use the memory at `scratch`."""
    chains = (_chain(view, passes, scratch, config) for passes in _chains(view, config))
    fitting = (chain for chain in chains if chain and chain.scratch_bytes <= scratch_bytes)
    return plans.cheapest(fitting, estimate.floor(view, config))
