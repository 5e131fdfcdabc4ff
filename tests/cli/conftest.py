import numpy as np
import pytest

from tests.cli.commands import BOXES, X


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)
    np.save("boxes.npy", BOXES)
    return tmp_path
