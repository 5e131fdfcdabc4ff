import pytest

from alignpool.hdl.board import uart
from alignpool.sim.board import DIVISOR
from alignpool.spec import link
from alignpool.spec.boards import BOARDS
from tests.board.bench import put, simulate

MESSAGE = [0x00, 0xFF, 0x55, 0xAA, 0x01, 0x80, 0x7E]
LEVELS = [level for byte in MESSAGE for level in [0, *(byte >> bit & 1 for bit in range(8)), 1]]
DIVISORS = sorted({board.divisor for board in BOARDS.values()})


@pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)
def test_every_clock_is_a_multiple_of_the_baud_rate(board):
    assert board.divisor * link.BAUD == board.clock_mhz * 10**6


@pytest.mark.parametrize("divisor", [DIVISOR, *DIVISORS])
def test_bytes_leave_back_to_back(divisor):
    dut = uart.Transmitter(divisor)

    async def source(ctx):
        for byte in MESSAGE:
            await put(ctx, dut.i, byte)

    async def line(ctx):
        seen = [(await ctx.tick().sample(dut.tx))[-1] for _ in range(len(LEVELS) * divisor + 3)]
        assert seen == [1, *(level for level in LEVELS for _ in range(divisor)), 1, 1]

    simulate(dut, source, line)


@pytest.mark.parametrize(
    ("divisor", "drift"), [(DIVISOR, 1), *((divisor, drift) for divisor in DIVISORS for drift in (0.97, 1, 1.03))]
)
def test_bytes_arrive_from_a_sender_whose_clock_is_off(divisor, drift):
    dut = uart.Receiver(divisor)
    received = []

    async def line(ctx):
        await ctx.delay(0.3e-6)
        for level in [*LEVELS, *[1] * 12]:
            ctx.set(dut.rx, level)
            await ctx.delay(divisor * drift * 1e-6)

    async def sink(ctx):
        while True:
            await ctx.tick()
            if ctx.get(dut.o.valid):
                received.append(ctx.get(dut.o.payload))

    simulate(dut, line, background=[sink])
    assert received == MESSAGE
