"""The compiled simulator against Amaranth's own, on the operators that native/shortcuts.h takes over."""

import operator
import random
from pathlib import Path

import pytest
from amaranth import Cat, Module, Shape, Signal
from amaranth.lib import memory, wiring
from amaranth.sim import Simulator

from alignpool.hdl.memory.axi import block_signature
from alignpool.sim import variables
from alignpool.sim.bench import Bench, build_bench
from alignpool.sim.netlist import leaves, write_netlist
from alignpool.spec.config import Config

CYCLES = 60
WIDTHS = [1, 7, 31, 32, 33, 63, 64, 65, 97]
OPERATORS = [
    getattr(operator, name) for name in ["add", "sub", "mul", "and_", "or_", "xor", "eq", "ne", "lt", "le", "gt", "ge"]
]


class Medley(wiring.Component):
    """Random expressions of a register that scrambles itself. With `feedback`, words depend on their own bits."""

    def __init__(self, feedback):
        super().__init__(block_signature(Config()))
        draw = random.Random(0)
        self.m = m = Module()
        state = Signal(200, init=draw.getrandbits(200))
        m.d.sync += state.eq(state.rotate_left(37) + (state >> 3) + 1)

        def part(width):
            start = draw.randrange(len(state) - width + 1)
            return state[start : start + width]

        def operand(signed):
            return part(draw.choice(WIDTHS)).as_signed() if signed else part(draw.choice(WIDTHS))

        m.submodules.ram = ram = memory.Memory(shape=72, depth=4, init=[])
        write, read = ram.write_port(granularity=36), ram.read_port(domain="comb")
        m.d.comb += [write.en.eq(part(2)), write.addr.eq(part(2)), write.data.eq(part(72)), read.addr.eq(part(2))]
        values = [read.data, *(Cat(operand(False) for _ in range(parts)) for parts in (2, 3, 4, 9))]
        if feedback:
            values = [chain := Signal(40)]
            m.d.comb += chain.eq(Cat(state[0], chain[:-1]) ^ part(40))
        else:
            values += [op(operand(signed), operand(signed)) for op in OPERATORS for signed in (False, True) * 3]
        self.results = [Signal(Shape(len(value) + 3, value.shape().signed)) for value in values]
        m.d.sync += [result.eq(value) for result, value in zip(self.results, values, strict=True)]

    def elaborate(self, platform):
        return self.m

    def probes(self, design=None):
        return [probe for index, result in enumerate(self.results) for probe in leaves(f"r{index}", result)]


@pytest.mark.parametrize("feedback", [False, True])
def test_results_equal_amaranths(feedback):
    def design(folder):
        medley = Medley(feedback)
        return write_netlist(medley, folder, medley.probes)

    bench = Bench(Config(), build=build_bench([Path(__file__), feedback], design, 4))
    bench.step(CYCLES)
    rows = bench.recording().view(variables.row_type(variables.load(bench.build)))
    assert len(rows) == CYCLES

    medley = Medley(feedback)

    async def compare(context):
        probes = medley.probes()
        for row in rows:
            assert row.tolist() == tuple(context.get(value) for _, value in probes)
            await context.tick()

    simulator = Simulator(medley)
    simulator.add_clock(1e-8)
    simulator.add_testbench(compare)
    simulator.run()
