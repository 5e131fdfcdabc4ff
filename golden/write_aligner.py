"""The write aligner: the data and the strobes of each beat."""

from typing import NamedTuple

import numpy as np

from alignpool.golden.axis_walker import Flags, Indices
from alignpool.golden.beat_finder import Beats
from alignpool.spec.backend import Bytes
from alignpool.spec.config import Config


class WrittenBeats(NamedTuple):
    data: Bytes
    """As beats × the bytes of the bus."""
    strobes: Flags
    run: Indices
    """The run that asks for each beat."""
    byte: Indices
    """The first byte of that run that the beat holds."""


class WriteAligner:
    """During one job. It keeps the bytes of a beat that is not complete yet."""

    def __init__(self, config: Config) -> None:
        self._width = int(config.bus_bytes)
        self._data, self._strobes = np.zeros(self._width, np.uint8), np.zeros(self._width, np.bool_)

    def place(self, addresses: Indices, runs: Bytes, beats: Beats) -> WrittenBeats:
        """`runs` holds a row of bytes for each address."""
        total, width = int(beats.number.sum()), self._width
        data, strobes = np.pad(self._data, (0, total * width)), np.pad(self._strobes, (0, total * width))
        starts = (beats.number.cumsum() - beats.number) * width + addresses % width
        places = starts[:, None] + np.arange(runs.shape[1])
        data[places], strobes[places] = runs, True
        self._data, self._strobes = data[-width:], strobes[-width:]
        run = np.repeat(np.arange(len(runs)), beats.number)
        byte = np.maximum(np.arange(total) * width - starts[run], 0)
        return WrittenBeats(data[:-width].reshape(-1, width), strobes[:-width].reshape(-1, width), run, byte)
