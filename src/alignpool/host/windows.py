"""The pooling windows along one axis, and how they are cut into pieces that are again such windows."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple


def ceil_div(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)


@dataclass(frozen=True, kw_only=True)
class Windows:
    """Window i starts at origin + i × stride and takes `kernel` cells, `dilation` apart.

    Uneven bins count origin, stride and kernel in 1 / `unit` of a cell, and take every cell that they touch.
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


def phases(windows: Windows) -> list[Piece]:
    """Undilated pieces. Windows that start a multiple of the dilation apart use the same sub-lattice of cells."""
    common = math.gcd(windows.stride, windows.dilation)
    count = windows.dilation // common
    pieces = []
    for phase in range(min(count, windows.outputs)):
        origin, offset = divmod(windows.origin + phase * windows.stride, windows.dilation)
        source, target = range(offset, windows.size, windows.dilation), range(phase, windows.outputs, count)
        padded = range(offset, windows.size + windows.padding_after, windows.dilation)
        undilated = replace(
            windows,
            size=len(source),
            outputs=len(target),
            stride=windows.stride // common,
            origin=origin,
            dilation=1,
            padding_after=len(padded) - len(source),
        )
        pieces.append(Piece(source, target, undilated))
    return pieces


def cut(piece: Piece, start: int, stop: int) -> Piece:
    """Some outputs of an undilated piece, with only the cells that they need."""
    windows = piece.windows
    first, last = windows.first(start), windows.last(stop - 1)
    low, high = max(first, 0), min(last + 1, windows.size)
    part = replace(
        windows,
        size=high - low,
        outputs=stop - start,
        origin=windows.origin + start * windows.stride - low * windows.unit,
        padding_after=min(windows.padding_after, last + 1 - high),
    )
    if part.outputs == 1:  # a lone bin is a plain window, and needs no stride
        part = replace(part, kernel=last + 1 - first, stride=1, origin=first - low, unit=1)
    return Piece(piece.source[low:high], piece.target[start:stop], part)


def halves(windows: Windows) -> list[Piece]:
    """Smaller pieces: the phases of dilated windows, else the first and second half of the outputs."""
    pieces = phases(windows)
    if windows.dilation > 1:
        return pieces
    middle = windows.outputs // 2
    return [cut(pieces[0], 0, middle), cut(pieces[0], middle, windows.outputs)] if middle else []
