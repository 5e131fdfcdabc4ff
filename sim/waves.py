"""A waveform file and the layouts beside it."""

import os
import warnings
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from pathlib import Path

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
    """Takes the cycles in `window`, one to a nanosecond. `close` puts the file in place, unless nothing ran."""

    def __init__(self, path: Path, variables: Sequence[Variable], window: range = EVERY_CYCLE) -> None:
        self.path, self.window = path, window
        self.marker: int | None = None
        """The cycle that the layouts open at; unless set, the first in which a pixel enters the datapath."""
        self._variables = variables
        self._files = ExitStack()
        self._writer: VcdWriter | FstWriter | None = None
        self._written, self._end = range(0), 0

    def add(self, first: int, rows: Rows) -> None:
        self._end = first + len(rows)
        start, stop = max(first, self.window.start), min(self._end, self.window.stop)
        if start >= stop or self._end <= _RESET_CYCLES:
            return
        if not self._writer:
            file = self._files.enter_context(self._files.enter_context(replacing(self.path)).open("wb"))
            self._writer, self._written = WRITERS[self.path.suffix.lower()](file, self._variables), range(start, stop)
        rows = rows[start - first : stop - first]
        self._writer.write(start, [rows[variable.name].astype(np.int64) for variable in self._variables])
        self._written = range(self._written.start, stop)
        if self.marker is None and rows[_OPENS_AT].any():
            self.marker = start + int(rows[_OPENS_AT].argmax())

    def close(self) -> None:
        if self._writer:
            with self._files:
                self._writer.finish(self._written.stop)
            write_layouts(self.path, self._variables, self._written, self.marker or self._written.start)
        elif self._end > _RESET_CYCLES:
            warnings.warn(f"{self.path} is not written: the simulation ended at cycle {self._end}", stacklevel=1)
