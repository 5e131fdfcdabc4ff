"""A board's design, compiled and driven through its UART pins, and a pseudo-terminal that serves it."""

import ctypes
import os
import select
import tty
import weakref
from collections.abc import Callable
from ctypes import c_bool, c_char_p, c_size_t, c_uint, c_void_p
from pathlib import Path

from alignpool.sim import compiler
from alignpool.spec.boards import Board
from alignpool.support import cache

DIVISOR = 1
"""Cycles in a bit of the emulated line. The board's own divisor would only make the emulator slower."""
_SLICE = 1 << 11
"""Cycles between looks at the terminal."""
_BACKLOG = 1 << 12
"""Bytes taken from the terminal ahead of the line."""


def build_line(key: list[object], design: Callable[[Path], str], divisor: int) -> Path:
    """The serial line around any design with the pins `rx`, `tx` and `busy`. See `compiler.build`."""
    return compiler.build(key, design, compiler.NATIVE / "board.cc", defines={"DIVISOR": divisor})


def build_board(board: Board, lanes: int | None = None) -> Path:
    config = board.config(lanes)

    def design(folder: Path) -> str:
        from amaranth.back import rtlil

        from alignpool.hdl.board.system import System

        system = System(config, divisor=DIVISOR, single_port=board.single_port)
        (folder / "design.il").write_text(rtlil.convert(system, emit_src=False))
        return "read_rtlil design.il"

    key = [cache.design_key(), Path(__file__), config, board.single_port]
    return build_line(key, design, DIVISOR)


class SimulatedBoard:
    """A result of `build_line`, powered up. Its clock runs only inside `run`."""

    def __init__(self, build: Path, *, settle_cycles: int = 4) -> None:
        self._library = library = ctypes.CDLL(str(build / compiler.LIBRARY))
        library.board_open.restype, library.board_resting.restype = c_void_p, c_bool
        library.board_run.restype = library.board_backlog.restype = c_size_t
        library.board_send.argtypes = [c_void_p, c_char_p, c_size_t]
        self._handle = c_void_p(library.board_open(c_uint(settle_cycles)))
        self._received = ctypes.create_string_buffer(_SLICE)
        weakref.finalize(self, library.board_close, self._handle)

    @property
    def resting(self) -> bool:
        """Nothing will happen until a byte is sent."""
        return bool(self._library.board_resting(self._handle))

    @property
    def backlog(self) -> int:
        """Bytes that wait for the line."""
        return int(self._library.board_backlog(self._handle))

    def send(self, data: bytes) -> None:
        self._library.board_send(self._handle, data, len(data))

    def run(self) -> bytes:
        """Run for a while, and return what the board sent meanwhile."""
        size = self._library.board_run(self._handle, c_uint(_SLICE), self._received)
        return self._received.raw[:size]


class Terminal:
    """A pseudo-terminal at `path`. Hosts may come and go, as they do on a serial port."""

    def __init__(self) -> None:
        # Holding the host's end open too keeps the terminal alive between hosts.
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self.path = os.ttyname(self._far)
        self._stopped = False

    def serve(self, board: SimulatedBoard) -> None:
        """Connect the board to the terminal until `stop`. A resting board costs no processor time."""
        while not self._stopped:
            if board.backlog < _BACKLOG and select.select([self._near], [], [], 0.1 * board.resting)[0]:
                board.send(os.read(self._near, _BACKLOG))
            # As on a wire, what no host has room for is lost.
            if (reply := board.run()) and select.select([], [self._near], [], 0)[1]:
                os.write(self._near, reply)

    def stop(self) -> None:
        self._stopped = True

    def close(self) -> None:
        os.close(self._near)
        os.close(self._far)
