"""A waveform file and the layouts beside it."""

import os
import shutil
import tempfile
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from alignpool.sim.fst import FstWriter
from alignpool.sim.layouts import write_layouts
from alignpool.sim.variables import Rows, Variable
from alignpool.sim.vcd import VcdWriter
from alignpool.spec.errors import InputError
from alignpool.support.files import destination, replacing

WRITERS: dict[str, type[VcdWriter | FstWriter]] = {".vcd": VcdWriter, ".fst": FstWriter}
EVERY_CYCLE = range(1 << 62)
_RESET_CYCLES = 1
_OPENS_AT = "across.input.valid"


def output_path(option: str, name: str | os.PathLike[str], suffixes: Collection[str]) -> Path:
    path = Path(name)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{option} is {os.fspath(name)!r}; its name must end in {' or '.join(suffixes)}")
    destination(path)
    return path.absolute()


def waveform_path(option: str, name: str | os.PathLike[str]) -> Path:
    return output_path(option, name, WRITERS)


def cycle_window(window: Sequence[int] | None) -> range:
    if window is None:
        return EVERY_CYCLE
    ends = np.asarray(window)
    if ends.shape == (2,) and ends.dtype.kind in "iu" and 0 <= ends[0] < ends[1]:
        return range(*ends)
    raise InputError(f"wave_window is {window!r}; it must be a first cycle and a later one to stop at")


class Waveform:
    """Takes the cycles in `window`, one to a nanosecond. `close` puts the file in place, unless nothing ran.

    Until then the cycles are in a file without a name, so a process that dies or forks has nothing to clear away.
    """

    def __init__(self, path: Path, variables: Sequence[Variable], window: range = EVERY_CYCLE) -> None:
        self.path, self.window = path, window
        self.marker: int | None = None
        """The cycle that the layouts open at; unless set, the first in which a pixel enters the datapath."""
        self._variables = variables
        self._file: BinaryIO | None = None
        self._torn = False
        """A write was cut short, so the file cannot be read."""
        self._writer: VcdWriter | FstWriter | None = None
        self._written, self._end = range(0), 0

    def add(self, first: int, rows: Rows) -> None:
        self._end = first + len(rows)
        start, stop = max(first, self.window.start), min(self._end, self.window.stop)
        if start >= stop or self._end <= _RESET_CYCLES or self._torn:
            return
        self._torn = True
        if not (self._file and self._writer):
            self._file = tempfile.TemporaryFile(dir=destination(self.path).parent)  # noqa: SIM115
            self._writer = WRITERS[self.path.suffix.lower()](self._file, self._variables)
            self._written = range(start, stop)
        rows = rows[start - first : stop - first]
        self._writer.write(start, [rows[variable.name].astype(np.int64) for variable in self._variables])
        self._file.flush()  # or a forked child would write its copy of the buffer too, on its way out
        self._written, self._torn = range(self._written.start, stop), False
        if self.marker is None and rows[_OPENS_AT].any():
            self.marker = start + int(rows[_OPENS_AT].argmax())

    def discard(self) -> None:
        if self._file:
            self._file.close()

    def close(self) -> None:
        if self._torn:
            self.discard()
            warnings.warn(f"{self.path} is not written: its recording was cut short", stacklevel=1)
        elif self._file and self._writer:
            with self._file, replacing(self.path) as scratch, scratch.open("wb") as named:
                self._writer.finish(self._written.stop)
                self._file.seek(0)
                shutil.copyfileobj(self._file, named)
            write_layouts(self.path, self._variables, self._written, self.marker or self._written.start)
        elif self._end > _RESET_CYCLES:
            warnings.warn(f"{self.path} is not written: the simulation ended at cycle {self._end}", stacklevel=1)
