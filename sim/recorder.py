"""Gathers the bench's probes into long runs of cycles, for waveforms, checks and reports to work on with numpy."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from alignpool.sim.variables import Rows, Variable, row_type

_RUN = 1 << 13


class Listener(Protocol):
    def add(self, first: int, rows: Rows) -> None:
        """Take the next cycles, from number `first` on."""

    def close(self) -> None:
        """No more cycles will come."""


class Recorder:
    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = variables
        self.listeners: list[Listener] = []
        self._row = row_type(variables)
        self._held: list[NDArray[np.uint32]] = []
        self._words = self._cycles = 0

    def add(self, words: NDArray[np.uint32]) -> None:
        self._held.append(words)
        self._words += len(words)
        if self._words * 4 >= _RUN * self._row.itemsize:
            self.flush()

    def flush(self) -> None:
        if self._words:
            first, rows = self._cycles, np.concatenate(self._held).view(self._row)
            self._held, self._words, self._cycles = [], 0, first + len(rows)
            for listener in self.listeners:
                listener.add(first, rows)

    def remove(self, listener: Listener) -> None:
        """Close one listener early, unless all are closed."""
        self.flush()
        if listener in self.listeners:
            self.listeners.remove(listener)
            listener.close()

    def close(self) -> None:
        with ExitStack() as stack:
            stack.callback(self.listeners.clear)
            for listener in self.listeners:
                stack.callback(listener.close)
            self.flush()
