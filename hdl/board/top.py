"""The system on a board's pins."""

from amaranth.build import Platform
from amaranth.hdl import ClockDomain, Elaboratable, Module
from amaranth.lib import io

from alignpool.hdl.board.clocking import drive_clock
from alignpool.hdl.board.esp32 import Esp32PullUps
from alignpool.hdl.board.system import System
from alignpool.spec.boards import Board


class Top(Elaboratable):
    """The top level of a bitstream, for an amaranth-boards platform."""

    def __init__(self, board: Board, lanes: int | None = None) -> None:
        self.board, self.lanes = board, lanes

    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        board = self.board
        m.domains.sync = sync = ClockDomain()
        drive_clock(m, platform, sync, board.clock_mhz)
        m.submodules.system = system = System(
            board.config(self.lanes), divisor=board.divisor, single_port=board.single_port
        )

        uart = platform.request("uart", dir="-")
        m.submodules.rx = rx = io.Buffer("i", uart.rx)
        m.submodules.tx = tx = io.Buffer("o", uart.tx)
        m.d.comb += [system.rx.eq(rx.i), tx.o.eq(system.tx)]
        for number, state in enumerate([system.busy, system.connected, system.damaged]):
            if ("led", number) in platform.resources:
                m.submodules[f"led{number}"] = led = io.Buffer("o", platform.request("led", number, dir="-"))
                m.d.comb += led.o.eq(state)
        if ("esp32", 0) in platform.resources:
            m.submodules.esp32 = Esp32PullUps()
        return m
