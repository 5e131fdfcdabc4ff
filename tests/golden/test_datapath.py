import tracemalloc

import numpy as np

from alignpool.golden import datapath
from alignpool.golden.block import run_chain
from alignpool.spec.config import Config
from tests.hdl.jobs import DESCRIPTOR, random_job


def test_a_region_in_parts_equals_the_whole(monkeypatch):
    for seed in range(40):
        whole = random_job(np.random.default_rng(seed), Config())[1]
        in_parts = whole.copy()
        run_chain(Config(), whole, DESCRIPTOR)
        with monkeypatch.context() as patch:
            patch.setattr(datapath, "MOST_VALUES", 100)
            run_chain(Config(), in_parts, DESCRIPTOR)
        assert np.array_equal(in_parts, whole)


def test_memory_does_not_grow_with_the_samples_of_a_box(golden):
    x = np.full((1, 8, 8, 4), 7, np.int8)
    tracemalloc.start()
    y = golden.roi_align(x, [[0, 0, 8, 8]], 16, sampling_ratio=128, aligned=True, mode="max")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (y == 7).all()
    assert peak < 64 << 20
