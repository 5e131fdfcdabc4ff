from contextlib import closing

import pytest

from alignpool.sim.backend import SimBackend
from alignpool.spec.config import Config


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    """For the waveform that `check=True` leaves when it fails."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=[(16, 0), (2, 0.4)], ids=["steady", "stalling"])
def sim(request):
    latency, stall = request.param
    with closing(SimBackend(Config(), latency=latency, stall=stall, patience=20_000)) as backend:
        yield backend
