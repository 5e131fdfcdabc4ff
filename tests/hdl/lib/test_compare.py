import itertools

import pytest
from amaranth.hdl import Const, Module, signed, unsigned
from amaranth.sim import Simulator

from alignpool.hdl.lib.compare import less_than

VALUES = {unsigned(2): range(4), unsigned(3): range(8), signed(3): range(-4, 4)}


@pytest.mark.parametrize("shapes", list(itertools.product(VALUES, repeat=2)), ids=str)
def test_every_pair_compares_as_integers_do_whatever_their_shapes(shapes):
    async def bench(ctx):
        for a, b in itertools.product(*map(VALUES.get, shapes)):
            assert ctx.get(less_than(*map(Const, (a, b), shapes))) == (a < b)

    simulator = Simulator(Module())
    simulator.add_testbench(bench)
    simulator.run()
