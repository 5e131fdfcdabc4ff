import itertools

import pytest
from alignpool.hdl.lib.compare import less_than
from amaranth.hdl import Const, Module, signed, unsigned

from alignpool.hdl.lib.pipeline import delay
from tests.hdl.bench import simulate

VALUES = {unsigned(2): range(4), unsigned(3): range(8), signed(3): range(-4, 4)}


@pytest.mark.parametrize("shapes", list(itertools.product(VALUES, repeat=2)), ids=str)
def test_every_pair_compares_as_integers_do_whatever_their_shapes(shapes):
    async def bench(ctx):
        for a, b in itertools.product(*map(VALUES.get, shapes)):
            assert ctx.get(less_than(*map(Const, (a, b), shapes))) == (a < b)

    delay(m := Module(), Const(0), name="clocked")
    simulate(m, bench)
