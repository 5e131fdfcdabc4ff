"""Gathers the bench's probes into long runs of cycles, for waveforms, checks and reports to work on with numpy."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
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


class Output(Listener, Protocol):
    def discard(self) -> None:
        """Instead of `close`: write nothing."""


class Recorder:
    """`outputs` are the listeners that write a file when they are closed, by its path.

    `failure` is what cut the run short, if anything did. After Ctrl-C no output is written. After an error, which they
    may help to explain, only those that would replace nothing are.
    """

    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = variables
        self.listeners: list[Listener] = []
        self.outputs: dict[Path, Output] = {}
        self.failure: type[BaseException] | None = None
        self._row = row_type(variables)
        self._held: list[NDArray[np.uint32]] = []
        self._words = self._cycles = 0

    def add_output(self, path: Path, output: Output) -> None:
        self.outputs[path] = output
        self.listeners.append(output)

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
        for path, output in self.outputs.items() if self.failure else ():
            if self.failure is KeyboardInterrupt or path.exists():
                self.listeners.remove(output)
                output.discard()
        with ExitStack() as stack:
            stack.callback(self.listeners.clear)
            for listener in self.listeners:
                stack.callback(listener.close)
            self.flush()
