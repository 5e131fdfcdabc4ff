import pytest

from alignpool.hdl.board.byte_bus import RegisterPort
from alignpool.spec import registers
from tests.board.bench import get, pause, put, simulate
from tests.hdl.bench import drive


def access(port, subordinate, **fields):
    """Runs one access of the host against that testbench. Returns the byte that comes with `done`."""
    answers = []

    async def host(ctx):
        drive(ctx, port.host, start=1, **fields)
        await ctx.tick()
        ctx.set(port.host.start, 0)
        answers.extend(await ctx.tick().sample(port.host.read_data).until(port.host.done))
        assert not ctx.get(port.axi.aw.valid | port.axi.w.valid | port.axi.ar.valid)

    simulate(port, host, subordinate)
    return answers[0]


@pytest.mark.parametrize("lane", range(4))
def test_a_read_picks_its_byte_of_the_register(lane):
    port = RegisterPort()

    async def subordinate(ctx):
        await pause(ctx, 3)
        assert (await get(ctx, port.axi.ar)).addr == registers.WORDS_READ.offset
        await put(ctx, port.axi.r, {"data": 0x1312_1110})

    assert access(port, subordinate, address=registers.WORDS_READ.offset + lane) == 0x10 + lane


@pytest.mark.parametrize(
    ("register", "reached"),
    [(registers.DESCRIPTOR, registers.DESCRIPTOR), (registers.WINDOW_FIRST, registers.IDENTITY)],
)
def test_a_write_strobes_one_byte_and_cannot_reach_the_window(register, reached):
    port = RegisterPort()

    async def subordinate(ctx):
        beat = await get(ctx, port.axi.w)
        assert (beat.strb, beat.data >> 16 & 0xFF) == (0b0100, 0x5A)
        assert (await get(ctx, port.axi.aw)).addr == reached.offset
        await put(ctx, port.axi.b, {})

    access(port, subordinate, address=register.offset + 2, write=1, write_data=0x5A)
