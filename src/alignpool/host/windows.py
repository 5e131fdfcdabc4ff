"""The pooling windows along one axis, and how they are cut into pieces that are again such windows."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from alignpool.spec.formats import POSITION_FRACTION

SAMPLE_UNIT = 1 << POSITION_FRACTION


def ceil_div(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)


@dataclass(frozen=True, kw_only=True)
class Windows:
    """Window i starts at origin + i × stride and takes `kernel` cells, `dilation` apart.

    Uneven bins count origin, stride and kernel in 1 / `unit` of a cell, and take every cell that they touch.
    So do the samples of a resize, whose unit is `SAMPLE_UNIT`. `padding_after` is 0 unless an average counts it.
    """

    size: int
    outputs: int
    kernel: int = 1
    stride: int = 1
    origin: int = 0
    dilation: int = 1
    padding_after: int = 0
    unit: int = 1

    def first(self, index: int) -> int:
        """A window's first cell, which may lie off the map."""
        return (self.origin + index * self.stride) // self.unit

    def last(self, index: int) -> int:
        return (self.origin + index * self.stride + (self.kernel - 1) * self.dilation) // self.unit

    @property
    def cells(self) -> int:
        """The most cells in a window."""
        return (self.unit - 1 + self.kernel - 1) // self.unit + 1

    @property
    def overlap(self) -> bool:
        return self.outputs > 1 and (self.kernel > self.stride or self.unit > 1)

    @property
    def is_identity(self) -> bool:
        return self.outputs == self.size and self.kernel == self.stride == self.unit == 1

    @property
    def sampled(self) -> bool:
        return self.unit == SAMPLE_UNIT

    @property
    def interpolates(self) -> bool:
        return self.sampled and self.kernel > 1


class Piece(NamedTuple):
    """`windows` over the cells in `source` give the outputs in `target`."""

    source: range
    target: range
    windows: Windows


def identity(size: int) -> Windows:
    return Windows(size=size, outputs=size)


def bins(size: int, outputs: int) -> Windows:
    """An adaptive pool's bins: bin i spans floor(i × size / outputs) to ceil((i + 1) × size / outputs)."""
    common = math.gcd(size, outputs)
    return Windows(size=size, outputs=outputs, kernel=size // common, stride=size // common, unit=outputs // common)


def _period(windows: Windows) -> int:
    """Windows whose numbers differ by this start a multiple of the dilation apart, so they share their cells."""
    return windows.dilation // math.gcd(windows.stride, windows.dilation)


def phase_count(windows: Windows) -> int:
    return min(_period(windows), windows.outputs)


def phase(windows: Windows, index: int) -> Piece:
    """Window `index` and those that share its cells, as undilated windows over those cells alone."""
    origin, offset = divmod(windows.origin + index * windows.stride, windows.dilation)
    source, target = range(offset, windows.size, windows.dilation), range(index, windows.outputs, _period(windows))
    if windows.dilation == 1:
        return Piece(source, target, windows)
    padded = range(offset, windows.size + windows.padding_after, windows.dilation)
    undilated = Windows(
        size=len(source),
        outputs=len(target),
        kernel=windows.kernel,
        stride=windows.stride * target.step // windows.dilation,
        origin=origin,
        padding_after=len(padded) - len(source),
    )
    return Piece(source, target, undilated)


def phases(windows: Windows) -> list[Piece]:
    return [phase(windows, index) for index in range(phase_count(windows))]


def cut(piece: Piece, start: int, stop: int) -> Piece:
    """Some outputs of a piece, with only the cells that they need. A sample off the map needs the cell at its edge."""
    windows = piece.windows
    first, last = windows.first(start), windows.last(stop - 1)
    low, high = min(max(first, 0), windows.size - 1), min(max(last + 1, 1), windows.size)
    part = replace(
        windows,
        size=high - low,
        outputs=stop - start,
        origin=windows.origin + start * windows.stride - low * windows.unit,
        padding_after=min(windows.padding_after, max(last + 1 - high, 0)),
    )
    if part.outputs == 1 and not windows.sampled:  # a lone bin is a plain window, and needs no stride
        kernel = windows.kernel if windows.unit == 1 else last + 1 - first
        part = replace(part, kernel=kernel, stride=1, origin=first - low, unit=1)
    return Piece(piece.source[low:high], piece.target[start:stop], part)


def _counted_cells(windows: Windows, count_padding: bool) -> range:
    return range(min(windows.origin, 0) if count_padding else 0, windows.size + windows.padding_after)


def most_covered(windows: Windows, count_padding: bool) -> int:
    """The most cells that count in any of these undilated windows."""
    if windows.unit > 1:
        return windows.cells
    counted = _counted_cells(windows, count_padding)
    # Windows grow until one starts on a cell that counts, and then only shrink.
    turn = (counted.start - windows.origin) // max(windows.stride, 1)
    indices = (min(max(index, 0), windows.outputs - 1) for index in (turn, turn + 1))
    return max(min(windows.last(i) + 1, counted.stop) - max(windows.first(i), counted.start) for i in indices)


def trimmed(piece: Piece, count_padding: bool) -> list[Piece]:
    """The same windows with the shortest kernel, for undilated ones that all hang over an end of the map.

    First come those that end on the map, then those that cover all of it, then those that start on it.
    """
    windows = piece.windows
    counted, kernel = _counted_cells(windows, count_padding), most_covered(windows, count_padding)
    whole = min(max(ceil_div(counted.stop - windows.kernel - windows.origin, windows.stride), 0), windows.outputs)
    after = min(max((counted.start - windows.origin) // windows.stride + 1, whole), windows.outputs)
    groups = [
        (piece.target[:whole], windows.origin + windows.kernel - kernel, windows.stride),
        (piece.target[whole:after], counted.start, 0),
        (piece.target[after:], windows.first(after), windows.stride),
    ]
    return [
        Piece(piece.source, target, replace(windows, outputs=len(target), kernel=kernel, origin=origin, stride=stride))
        for target, origin, stride in groups
        if target
    ]


def halves(windows: Windows) -> list[Piece]:
    """Smaller pieces: the phases of dilated windows, else the first and second half of the outputs."""
    pieces = phases(windows)
    if windows.dilation > 1:
        return pieces
    middle = windows.outputs // 2
    return [cut(pieces[0], 0, middle), cut(pieces[0], middle, windows.outputs)] if middle else []
