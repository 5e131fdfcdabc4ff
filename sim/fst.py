"""Writes GTKWave's FST format, which stores each variable's changes as one compressed run per block.

The binding of GTKWave's own writer has wheels for x86-64 Linux only, and takes one call per change.
"""

import gzip
import math
import struct
import zlib
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alignpool.sim.variables import Column, Variable, changes, hierarchy

_HEADER, _CHANGES, _GEOMETRY, _HIERARCHY = 0, 1, 3, 4
_VARIABLE_TYPES = {"integer": 1, "real": 3, "wire": 16, "string": 21}
_SCOPE, _UPSCOPE = b"\xfe\0", b"\xff"
_NANOSECONDS = -9


class FstWriter:
    def __init__(self, file: BinaryIO, variables: Sequence[Variable]) -> None:
        self._file, self._variables = file, variables
        self._starts: list[int] = []
        self._write_header(0)

    def write(self, first: int, columns: Sequence[Column]) -> None:
        """Append cycles from number `first` on, as a block that restates every value in its first cycle."""
        count, cycles = len(self._variables), len(columns[0])
        runs = [_run(variable, column) for variable, column in zip(self._variables, columns, strict=True)]
        packed = [_varints(len(run)) + zlib.compress(run, 1) for run in runs]
        offsets = _varints(2 * np.array([1, *map(len, packed[:-1])]) + 1)
        frame = b"".join(bytes(8) if v.kind == "real" else b"x" * v.size for v in self._variables)
        times = _varints(np.diff(np.arange(first, first + cycles), prepend=0))
        packed_frame, packed_times = _shorter(frame), _shorter(times)
        self._write_block(
            _CHANGES,
            struct.pack(">3Q", first, first + cycles - 1, sum(map(len, runs))),
            _varints([len(frame), len(packed_frame), count]) + packed_frame,
            _varints(count) + b"Z" + b"".join(packed),
            offsets + struct.pack(">Q", len(offsets)),
            packed_times + struct.pack(">3Q", len(times), len(packed_times), cycles),
        )
        self._starts.append(first)

    def finish(self, end: int) -> None:
        sizes = _varints([{"real": 0, "string": 0xFFFFFFFF}.get(v.kind, v.size) for v in self._variables])
        self._write_block(_GEOMETRY, struct.pack(">2Q", len(sizes), len(self._variables)), _shorter(sizes))
        names = b"".join(map(_declaration, hierarchy(self._variables)))
        self._write_block(_HIERARCHY, struct.pack(">Q", len(names)), gzip.compress(names, mtime=0))
        self._file.seek(0)
        self._write_header(end)

    def _write_header(self, end: int) -> None:
        count, scopes = len(self._variables), list(hierarchy(self._variables)).count(None)
        self._write_block(
            _HEADER,
            struct.pack(">2Q", min(self._starts, default=end), end),
            struct.pack("d", math.e),  # tells the byte order of reals
            struct.pack(
                ">5Qb128s119sBq", 0, scopes, count, count, len(self._starts), _NANOSECONDS, b"alignpool", b"", 0, 0
            ),
        )

    def _write_block(self, kind: int, *parts: bytes) -> None:
        self._file.writelines([struct.pack(">BQ", kind, 8 + sum(map(len, parts))), *parts])


def _declaration(entry: str | tuple[str, Variable] | None) -> bytes:
    if isinstance(entry, tuple):
        name, variable = entry
        size = 8 if variable.kind == "real" else variable.size
        return bytes([_VARIABLE_TYPES[variable.kind], 0, *name.encode(), 0, size, 0])
    return _SCOPE + entry.encode() + b"\0\0" if entry else _UPSCOPE


def _run(variable: Variable, column: Column) -> bytes:
    """Each change is the cycles since the last, shifted up past some flags, and then the value."""
    cycles = changes(column)
    gaps, values = np.diff(cycles, prepend=0), column[cycles]
    if variable.kind == "string":
        states = {value: variable.state(value).encode() for value in np.unique(values).tolist()}
        table = np.array([list((bytes([len(name)]) + name).ljust(128, b"\0")) for name in states.values()], np.uint8)
        texts = table[np.searchsorted(list(states), values), : 1 + max(map(len, states.values()))]
        return _varints(gaps << 1, texts, texts != 0)
    if variable.kind == "real":
        return _varints(gaps << 1 | 1, (values / 2**variable.fraction)[:, None].view(np.uint8))
    if variable.size == 1:
        return _varints(gaps << 2 | values << 1)
    left_aligned = (values << (64 - variable.size)).astype(">i8")[:, None].view(np.uint8)
    return _varints(gaps << 1, left_aligned[:, : -(-variable.size // 8)])


def _varints(numbers: ArrayLike, tails: NDArray[np.uint8] | None = None, used: ArrayLike = True) -> bytes:
    """Seven bits to a byte, lowest first. Each number is followed by the `used` bytes of its row of `tails`."""
    rest = np.reshape(numbers, (-1, 1)).astype(np.int64)
    rest = rest >> np.arange(0, max(int(rest.max()).bit_length(), 1), 7)
    digits, needed = (rest & 0x7F | (rest > 0x7F) << 7).astype(np.uint8), rest > 0
    needed[:, 0] = True
    if tails is not None:
        digits, needed = np.hstack([digits, tails]), np.hstack([needed, np.broadcast_to(used, tails.shape)])
    return digits[needed].tobytes()


def _shorter(data: bytes) -> bytes:
    """Readers take equal lengths to mean that the data is not compressed."""
    return min(data, zlib.compress(data), key=len)
