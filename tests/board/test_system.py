"""The system's own pins. `test_bridge.py` and `test_serial.py` run all of it in the compiled simulator."""

from dataclasses import replace

from alignpool.hdl.board.system import System
from alignpool.spec import link
from alignpool.spec.config import small
from tests.board.bench import simulate

CONNECT = link.encode(link.Header(connect=True).to_bytes())


def levels(frame):
    return "".join("0" + f"{byte:08b}"[::-1] + "1" for byte in frame)


def test_the_leds_show_a_damaged_frame_and_then_a_host_that_connects():
    system = System(replace(small(), address_bits=14), divisor=1, single_port=True)

    async def exchange(ctx, frame):
        """Returns the levels on `tx`, and each state of the LEDs `damaged`, `busy` and `connected`."""
        line, leds = "", []
        for level in levels(frame) + "1" * 2 * len(levels(frame)):
            ctx.set(system.rx, int(level))
            await ctx.tick()
            line += str(ctx.get(system.tx))
            leds.append((ctx.get(system.damaged), ctx.get(system.busy), ctx.get(system.connected)))
        return line, list(dict.fromkeys(leds))

    async def host(ctx):
        line, leds = await exchange(ctx, CONNECT[:3] + CONNECT[4:])
        assert "0" not in line and leds[-1] == (1, 0, 0)
        line, leds = await exchange(ctx, CONNECT)
        assert levels(CONNECT) in line
        assert leds == [(1, 0, 0), (0, 0, 0), (0, 1, 0), (0, 1, 1), (0, 0, 1)]

    simulate(system, host)
