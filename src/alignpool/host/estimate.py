"""About how many cycles a view takes: for choosing between plans, and for showing progress."""

from typing import NamedTuple

from alignpool.host import planner, tiling
from alignpool.host.views import View
from alignpool.host.windows import Windows, ceil_div, phase, phase_count
from alignpool.spec.config import Config

JOB_CYCLES = 100
SWEEP_CYCLES = 20  # the walker drains after each strip, tile and image


class Walk(NamedTuple):
    """Along one axis, the cells that are read, and the steps: each reads a cell, ends a window, or both."""

    reads: int
    steps: int


def _walk(windows: Windows, starts: int, slide: bool, long_average: bool) -> Walk:
    """`starts` counts the windows that have none before them to build on."""
    cells = min(windows.cells, windows.size)
    reads = windows.outputs * cells
    if slide or windows.sampled:
        leaving = max(windows.first(windows.outputs - 1), 0) if long_average else 0
        reads = min(reads, windows.size + leaving + (starts - 1) * cells)
    return Walk(reads, max(reads, windows.outputs))


def is_legal(view: View, config: Config) -> bool:
    """Whether the build's descriptors hold the view."""
    source, target, columns = view.source, view.target, view.columns
    stride = max(source.pixel_stride * columns.dilation, target.pixel_stride * phase(columns, 0).target.step)
    if stride >> min(config.lane_bits + config.pixel_stride_bits, config.offset_bits):
        return False
    if view.job.packed and view.job.average and 2 * columns.cells > 1 << config.long_count_bits:
        return False
    places = [*vars(source).values(), *vars(target).values()]
    return config.byte_addresses or not any(place % config.lanes for place in places)


def _pixel_cycles(size: int, config: Config) -> int:
    """To read or write that many bytes."""
    return ceil_div(size, config.chunk_bytes)


def cycles(view: View, config: Config) -> int | None:
    """None if the build's descriptors cannot hold the view. The first phase of a dilation stands for all."""
    if not is_legal(view, config):
        return None
    job, rows, columns = view.job, phase(view.rows, 0).windows, phase(view.columns, 0).windows
    jobs_down, jobs_across = (ceil_div(w.outputs, planner.most_outputs(w, config)) for w in (rows, columns))
    tile, strip = tiling.for_windows(view.channels, columns, job.packed, config)
    words = ceil_div(view.channels, config.lanes)
    strips, tiles = max(ceil_div(columns.outputs, strip), jobs_across), ceil_div(words, tile)

    long_average = planner.is_long_average(job, rows, columns, config)
    y = _walk(rows, jobs_down, planner.slides(rows, long_average, config), long_average)
    x = _walk(columns, strips, planner.slides(columns, long_average, config) and not job.packed, long_average)
    slowest = max(
        y.reads * x.reads * _pixel_cycles(view.channels << job.packed, config),
        y.reads * x.steps * words,
        y.steps * max(columns.outputs * words, strips * tiles * tiling.LEAST_ROW_CYCLES),
        rows.outputs * columns.outputs * _pixel_cycles(view.channels, config),
    )
    image = slowest + jobs_down * strips * tiles * SWEEP_CYCLES
    each_phase = jobs_down * jobs_across * JOB_CYCLES + view.items * image
    return phase_count(view.rows) * phase_count(view.columns) * each_phase


def floor(view: View, config: Config) -> int:
    """The cycles of one job that reads the source and writes the target, each once and with no lane idle."""
    pixels = max(view.rows.size * view.columns.size, view.rows.outputs * view.columns.outputs)
    return JOB_CYCLES + SWEEP_CYCLES + _pixel_cycles(view.items * pixels * view.channels, config)
