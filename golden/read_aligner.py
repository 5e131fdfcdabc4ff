"""The read aligner: the words that it makes of each run's beats."""

import numpy as np

from alignpool.golden.axis_walker import Indices
from alignpool.spec.backend import Bytes
from alignpool.spec.config import Config


def aligned_words(memory: Bytes, addresses: Indices, size: int, config: Config) -> Bytes:
    """Runs of `size` bytes, as runs × words × lanes. Past a run's end a lane is 0 here, and anything in the RTL."""
    runs = memory[addresses[:, None] + np.arange(size)]
    words = -(-size // config.lanes)
    return np.pad(runs, [(0, 0), (0, words * config.lanes - size)]).reshape(len(runs), words, config.lanes)
