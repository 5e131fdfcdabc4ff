"""A waveform file and the layouts beside it."""

import os
import tempfile
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from vcd.gtkw import GTKWSave

from alignpool.sim.fst import FstWriter
from alignpool.sim.variables import Rows, Variable
from alignpool.sim.vcd import VcdWriter
from alignpool.spec.errors import InputError

WRITERS: dict[str, type[VcdWriter | FstWriter]] = {".vcd": VcdWriter, ".fst": FstWriter}
EVERY_CYCLE = range(1 << 62)
_FIRST_SCREEN = 60
"""Cycles that GTKWave shows at first, few enough to read the numbers."""


def waveform_path(path: str | os.PathLike[str]) -> Path:
    if Path(path).suffix.lower() not in WRITERS:
        raise InputError(f"waves is {os.fspath(path)!r}; its name must end in {' or '.join(WRITERS)}")
    return output_path("waves", path)


def output_path(option: str, path: str | os.PathLike[str]) -> Path:
    """Refuses before a long simulation what would fail after it."""
    if Path(path).is_dir() or not Path(path).parent.is_dir():
        raise InputError(f"{option} is {os.fspath(path)!r}; it must name a file in a folder that exists")
    return Path(path).absolute()


class Waveform:
    """Takes the cycles in `window`, one to a nanosecond. `close` puts the file in place, if any cycle came."""

    def __init__(self, path: Path, variables: Sequence[Variable], window: range = EVERY_CYCLE) -> None:
        self.path, self.window = path, window
        self.marker: int | None = None
        """The cycle that the layouts open at; the first in which data is read, unless set."""
        self._variables = variables
        self._scratch = tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.")
        self._file = Path(self._scratch.name, path.name).open("wb")  # noqa: SIM115
        self._writer = WRITERS[path.suffix.lower()](self._file, variables)
        self._written = range(0)

    def add(self, first: int, rows: Rows) -> None:
        start, stop = max(first, self.window.start), min(first + len(rows), self.window.stop)
        if start < stop:
            rows = rows[start - first : stop - first]
            self._writer.write(start, [rows[variable.name].astype(np.int64) for variable in self._variables])
            self._written = range(self._written.start if self._written else start, stop)

    def close(self) -> None:
        with self._scratch:
            with self._file:
                self._writer.finish(self._written.stop)
            if self._written:
                Path(self._file.name).replace(self.path)
                self._write_layouts()

    def _write_layouts(self) -> None:
        shown = [v for v in self._variables if not v.name.startswith("rtl.")]
        groups = [(unit, list(members)) for unit, members in groupby(shown, lambda v: v.name.split(".")[0])]
        marker = self._written.start if self.marker is None else self.marker
        with self.path.with_suffix(".gtkw").open("w") as file:
            layout = GTKWSave(file)
            layout.timestart(max(marker - _FIRST_SCREEN // 2, self._written.start))
            layout.size(1800, 1000)
            layout.zoom_markers(-3.0, marker)
            layout.signals_width(330)
            layout.sst_expanded(False)
            for unit, members in groups:
                with layout.group(unit):
                    for variable in members:
                        layout.trace(
                            variable.name,
                            variable.name.split(".", 1)[1],
                            datafmt="signed" if variable.signed else "dec",
                        )
        commands = []
        for unit, members in groups:
            commands += [f"divider_add {unit}", *(f"variable_add {variable.name}" for variable in members)]
        self.path.with_suffix(".sucl").write_text("\n".join(commands) + "\n")
