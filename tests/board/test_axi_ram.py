import itertools
import random

import pytest

from alignpool.hdl.board.axi_ram import AxiRam
from alignpool.spec.config import Config
from tests.board.bench import get, pause, put, simulate

CONFIG = Config(address_bits=14, max_burst=8)
both_kinds = pytest.mark.parametrize("single_port", [False, True], ids=["dual port", "single port"])


def draw_bursts(rng, base):
    """(first word, beats) of bursts that fill 64 words."""
    cuts = sorted({*range(0, 65, CONFIG.max_burst), *rng.sample(range(64), 10)})
    return [(base + first, end - first) for first, end in itertools.pairwise(cuts)]


class Manager:
    """Testbenches for the five channels, which pause for up to `laziness` cycles between transfers."""

    def __init__(self, ram, rng, laziness):
        self.axi, self.rng, self.laziness = ram.axi, rng, laziness
        self.words = {}

    async def rest(self, ctx):
        await pause(ctx, self.rng.randint(0, self.laziness))

    def addresses(self, channel, bursts):
        async def testbench(ctx):
            for first, beats in bursts:
                await self.rest(ctx)
                await put(ctx, channel, {"addr": 4 * first, "len": beats - 1, "id": first % 2})

        return testbench

    def writes(self, bursts):
        async def beats(ctx):
            for first, count in bursts:
                for word in range(first, first + count):
                    data, strobes = self.rng.getrandbits(32), self.rng.getrandbits(4)
                    self.words[word] = data & sum(0xFF << 8 * lane for lane in range(4) if strobes >> lane & 1)
                    await self.rest(ctx)
                    await put(ctx, self.axi.w, {"data": data, "strb": strobes, "last": word == first + count - 1})

        async def responses(ctx):
            for first, _ in bursts:
                await self.rest(ctx)
                assert (await get(ctx, self.axi.b)).id == first % 2

        return [self.addresses(self.axi.aw, bursts), beats, responses]

    def reads(self, bursts):
        async def beats(ctx):
            for first, count in bursts:
                for word in range(first, first + count):
                    await self.rest(ctx)
                    beat = await get(ctx, self.axi.r)
                    assert (beat.data, beat.id, beat.last) == (self.words[word], first % 2, word == first + count - 1)

        return [self.addresses(self.axi.ar, bursts), beats]


def run_phases(ram, *phases):
    """Run each list of testbenches once the one before has ended. Returns the cycles that each list took."""
    running, cycles = [len(phase) for phase in phases], [0] * len(phases)

    def in_turn(number, testbench):
        async def wrapped(ctx):
            while any(running[:number]):
                await ctx.tick()
            await testbench(ctx)
            running[number] -= 1

        return wrapped

    async def count(ctx):
        while any(running):
            cycles[next(number for number, left in enumerate(running) if left)] += 1
            await ctx.tick()

    simulate(ram, *(in_turn(number, testbench) for number, phase in enumerate(phases) for testbench in phase), count)
    return cycles


@both_kinds
@pytest.mark.parametrize("laziness", [0, 1, 4])
def test_reads_return_what_was_written_while_other_writes_go_on(single_port, laziness):
    rng = random.Random(laziness)
    ram = AxiRam(CONFIG, single_port=single_port)
    manager = Manager(ram, rng, laziness)
    cycles = run_phases(
        ram,
        manager.writes(draw_bursts(rng, 0)),
        manager.reads(draw_bursts(rng, 0)) + manager.writes(draw_bursts(rng, 4032)),
        manager.reads(draw_bursts(rng, 4032)),
    )
    if not laziness:
        assert cycles == pytest.approx([64, 128 if single_port else 64, 64], abs=5)


@both_kinds
def test_the_host_and_the_bus_see_the_same_bytes(single_port):
    ram = AxiRam(CONFIG, single_port=single_port)
    manager = Manager(ram, random.Random(0), 0)
    manager.words = {10: 0x44332211, 11: 0x00000055}

    async def access(ctx, address, data=None):
        ctx.set(ram.host.address, address)
        ctx.set(ram.host.write, data is not None)
        ctx.set(ram.host.write_data, data or 0)
        ctx.set(ram.host.start, 1)
        await ctx.tick()
        ctx.set(ram.host.start, 0)
        return (await ctx.tick().sample(ram.host.read_data).until(ram.host.done))[0]

    async def host_writes(ctx):
        for offset in range(5):
            await access(ctx, 40 + offset, 0x11 * (offset + 1))

    async def host_reads(ctx):
        assert bytes([await access(ctx, 400 + lane) for lane in range(4)]) == manager.words[100].to_bytes(4, "little")

    run_phases(ram, [host_writes], manager.reads([(10, 2)]), manager.writes([(100, 1)]), [host_reads])
