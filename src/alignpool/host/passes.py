"""A long maximum as a chain of short ones: 9 × 9 is 5 × 5 twice, and 5 × 5 slides without reading a pixel again."""

from dataclasses import replace

from alignpool.host.windows import Windows, identity

JOB_CYCLES = 100

Pass = tuple[Windows, Windows]  # down, across


def _steps(windows: Windows, taps: int) -> int:
    separately = windows.outputs * min(windows.cells, windows.size)
    return max(min(separately, windows.size), windows.outputs) if windows.cells <= taps else separately


def estimate_cycles(passes: list[Pass], words: int, taps: int) -> int:
    """For choosing between plans and for progress; `words` counts a pixel's words in all images together."""
    return sum(JOB_CYCLES + _steps(rows, taps) * _steps(columns, taps) * words for rows, columns in passes)


def _rereads(windows: Windows, taps: int) -> bool:
    return windows.overlap and windows.kernel > taps > 1 and windows.unit == windows.dilation == 1


def _peel(windows: Windows, taps: int) -> tuple[Windows, Windows]:
    """A pass that slides, and what is left to do on its result."""
    if not _rereads(windows, taps):
        return windows, identity(windows.outputs)
    kernel = windows.kernel - taps + 1
    # The fewest short windows that cover the map and leave none of the remaining windows empty.
    first = min(0, windows.origin + kernel - 1)
    last = max(windows.size - taps, windows.first(windows.outputs - 1), first)
    short = Windows(size=windows.size, outputs=last - first + 1, kernel=taps, origin=first)
    return short, replace(windows, size=short.outputs, kernel=kernel, origin=windows.origin - first)


def max_passes(rows: Windows, columns: Windows, words: int, taps: int) -> list[Pass]:
    """The cheapest chain of passes that gives the maximum over these windows."""
    plans, done = [[(rows, columns)]], []
    while _rereads(rows, taps) or _rereads(columns, taps):
        (short_rows, rows), (short_columns, columns) = _peel(rows, taps), _peel(columns, taps)
        done.append((short_rows, short_columns))
        plans.append([*done, (rows, columns)])
    return min(plans, key=lambda plan: estimate_cycles(plan, words, taps))
