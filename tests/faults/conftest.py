from contextlib import closing

import pytest

from alignpool.sim.backend import SimBackend
from tests.hdl.builds import BUILDS


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    """For the waveform that `check=True` leaves when it fails."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def build():
    """The name of the `sim`'s build. `on_builds` overrides it."""
    return "4"


@pytest.fixture(params=[(16, 0), (2, 0.4)], ids=["steady", "stalling"])
def sim(request, build):
    latency, stall = request.param
    with closing(SimBackend(BUILDS[build], latency=latency, stall=stall, patience=20_000)) as backend:
        yield backend
