import pytest

import alignpool


@pytest.fixture(scope="session")
def golden():
    with alignpool.open("golden") as opened:
        yield opened


@pytest.fixture(scope="session", params=[("golden", 8), ("sim", 4), ("sim", 16)], ids="{0[0]}{0[1]}".format)
def device(request):
    name, lanes = request.param
    with alignpool.open(name, lanes=lanes) as opened:
        yield opened
