"""Three runs of three bytes, from address 1 on a bus of four."""

import numpy as np

from alignpool.golden.beat_finder import NO_RUN, read_beats, write_beats
from alignpool.golden.read_aligner import aligned_words
from alignpool.golden.write_aligner import WriteAligner
from alignpool.spec.config import Config

CONFIG = Config()
ADDRESSES = np.array([1, 4, 7])
MEMORY = np.arange(12, dtype=np.uint8)


def test_dense_runs_read_each_beat_once():
    beats = read_beats(ADDRESSES, 3, NO_RUN, CONFIG)
    assert (beats.first.tolist(), beats.number.tolist()) == ([0, 1, 2], [1, 1, 1])
    assert read_beats(ADDRESSES, 3, 0, CONFIG).number.tolist() == [0, 1, 1]
    assert aligned_words(MEMORY, ADDRESSES, 3, CONFIG).tolist() == [[[1, 2, 3, 0]], [[4, 5, 6, 0]], [[7, 8, 9, 0]]]


def test_a_beat_that_two_runs_share_is_written_with_the_later():
    aligner, runs = WriteAligner(CONFIG), MEMORY[1:10].reshape(3, 3)
    early = aligner.place(ADDRESSES[:2], runs[:2], write_beats(ADDRESSES[:2], 3, 7, CONFIG))
    late = aligner.place(ADDRESSES[2:], runs[2:], write_beats(ADDRESSES[2:], 3, NO_RUN, CONFIG))
    assert (early.data.tolist(), late.data.tolist()) == ([[0, 1, 2, 3]], [[4, 5, 6, 7], [8, 9, 0, 0]])
    assert np.flatnonzero(np.vstack([early.strobes, late.strobes])).tolist() == list(range(1, 10))
