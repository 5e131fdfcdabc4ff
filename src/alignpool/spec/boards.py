"""The supported boards, and the build of the block that each holds."""

from collections.abc import Callable
from dataclasses import dataclass

from alignpool.spec import link
from alignpool.spec.config import Config, small


@dataclass(frozen=True, kw_only=True)
class Board:
    name: str
    clock_mhz: int
    lanes: int
    """The default."""
    preset: Callable[[int], Config]
    """The block for a lane count. The RAM fills its address space."""
    single_port: bool = False
    """The RAM reads or writes in a cycle, not both."""

    @property
    def divisor(self) -> int:
        """Clock cycles in a bit on the serial line."""
        return self.clock_mhz * 1_000_000 // link.BAUD

    def config(self, lanes: int | None = None) -> Config:
        return self.preset(lanes or self.lanes)


def _whole_block(address_bits: int) -> Callable[[int], Config]:
    # Above 16 lanes the block's own buffers take block RAM from the board's memory.
    return lambda lanes: Config(lanes=lanes, address_bits=address_bits - (lanes > 16))


BOARDS = {
    board.name: board
    for board in [
        Board(name="ulx3s-85f", clock_mhz=75, lanes=16, preset=_whole_block(18)),
        Board(name="ulx3s-25f", clock_mhz=75, lanes=4, preset=_whole_block(16)),
        Board(name="icebreaker", clock_mhz=24, lanes=4, preset=small, single_port=True),
    ]
}
