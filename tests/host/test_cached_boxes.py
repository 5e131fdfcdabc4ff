"""A build with a pixel cache gets all boxes of a call in one chain, and tells how far it has come."""

from contextlib import contextmanager

import numpy as np
import pytest

import alignpool
from alignpool import Config, Device
from alignpool.backends.golden import GoldenBackend
from alignpool.host import regions
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Job
from tests.operators import draws

CACHED = Config(lanes=8, bus_bytes=4, pixel_cache_bytes=16 * 1024)
X = draws.noise(np.random.default_rng(0), 1, 24, 24, 40)
BOXES = draws.boxes(np.random.default_rng(1), 1, 24, 24, 40)


def first_job(device):
    return Job.from_bytes(device.backend.read(0, DESCRIPTOR_BYTES).tobytes())


def watch_progress(monkeypatch, advance):
    totals = []

    @contextmanager
    def progress(total):
        totals.append(total)
        yield advance

    monkeypatch.setattr(regions, "progress", progress)
    return totals


def test_one_job_takes_all_boxes_on_a_backend_that_cannot_be_watched(monkeypatch):
    monkeypatch.setattr(regions, "CHAIN_CYCLES", 1000)
    cached, plain = Device(GoldenBackend(CACHED)), Device(GoldenBackend(Config()))
    assert np.array_equal(cached.roi_pool(X, BOXES, 3), plain.roi_pool(X, BOXES, 3))
    assert cached.stats.jobs == 1 < plain.stats.jobs
    assert first_job(cached).boxes.cached and not first_job(plain).boxes.cached
    cached.roi_pool(X, BOXES[:1], 3)
    assert not first_job(cached).boxes.cached


def test_progress_moves_within_the_chain(monkeypatch):
    steps = []
    totals = watch_progress(monkeypatch, steps.append)
    with alignpool.open("sim", config=CACHED) as sim:
        sim.roi_align(X, BOXES, 7, 1, 2, aligned=True)
    assert sim.stats.jobs == 1 and min(steps) >= 0 and max(steps) < totals[0] / 2
    assert sum(steps) == pytest.approx(totals[0])


def test_ctrl_c_within_the_chain_leaves_the_device_usable(golden, monkeypatch):
    def interrupt(amount):
        raise KeyboardInterrupt

    with alignpool.open("sim", config=CACHED) as sim:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            watch_progress(patch, interrupt)
            sim.roi_align(X, BOXES, 7, 1, 2, aligned=True)
        assert sim.stats.jobs == 0
        assert np.array_equal(sim.max_pool(X, 9, 1), golden.max_pool(X, 9, 1))
