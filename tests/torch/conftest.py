from pathlib import Path

import pytest


def pytest_ignore_collect(collection_path, config):
    """These modules import torch, which a run that leaves them out need not have."""
    return "not torch" in config.option.markexpr or None


@pytest.fixture(scope="package", autouse=True)
def one_thread():
    import torch

    torch.set_num_threads(1)


@pytest.fixture(scope="module")
def examples():
    """Puts the examples on the path, where they are when one is run as a script."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "examples")
        yield
