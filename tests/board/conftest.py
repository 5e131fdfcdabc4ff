import pytest

from alignpool.sim.board import build_board
from alignpool.spec.boards import BOARDS
from tests.board.emulator import Cable, serving


@pytest.fixture(scope="session")
def icebreaker():
    return build_board(BOARDS["icebreaker"])


@pytest.fixture
def cable(icebreaker):
    """A freshly powered iCEBreaker, served at `cable.path`."""
    cable = Cable(icebreaker)
    with serving(cable) as cable.path:
        yield cable
