"""The pixel cache: which reads of a cached job hit. It is direct-mapped, and a miss always takes its line."""

import numpy as np

from alignpool.golden.axis_walker import Flags, Indices
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job

_EMPTY = -1


def slot_bits(job: Job, config: Config) -> int:
    """The cache holds 2**slot_bits tiles of this job. A slot is a line, or as many as a tile needs."""
    return config.cache_index_bits - ((job.tile - 1) // config.cache_line_words).bit_length()


class PixelCache:
    """The tags during one job, which starts with none."""

    def __init__(self, job: Job, config: Config) -> None:
        self._bits = slot_bits(job, config)
        self._tags = np.full(1 << self._bits, _EMPTY)

    def lines(self, rows: Indices, columns: Indices) -> Indices:
        """For each pixel, as rows × columns: the low bits of its column and row, interleaved."""
        lines = np.zeros((len(rows), len(columns)), np.int64)
        for bit in range(self._bits):
            lines |= ((rows[:, None] if bit % 2 else columns) >> bit // 2 & 1) << bit
        return lines

    def look_up(self, lines: Indices, addresses: Indices, ends_pixel: bool) -> Flags:
        """Whether each of a series of runs finds its own tag, which only the last run on its line can have left."""
        order = lines.argsort(axis=None, kind="stable")
        line, tags = lines.flat[order], 2 * addresses.flat[order] + ends_pixel
        is_first, is_last = np.diff(line, prepend=-1) != 0, np.diff(line, append=-1) != 0
        hits = np.empty(lines.shape, np.bool_)
        hits.flat[order] = tags == np.where(is_first, self._tags[line], np.roll(tags, 1))
        self._tags[line[is_last]] = tags[is_last]
        return hits
