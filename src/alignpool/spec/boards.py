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


def _whole_block(address_bits: int, *, halved_above: int = 16) -> Callable[[int], Config]:
    """With more lanes than `halved_above`, the block's own buffers take half of the board's RAM."""
    return lambda lanes: Config(lanes=lanes, address_bits=address_bits - (lanes > halved_above))


def _within_12f(lanes: int) -> Config:
    """Every operator, in what Lattice rates the 12F for. Windows longer than 3 cost more cycles."""
    return Config(lanes=lanes, taps=3, channel_bits=12, item_bits=10, pixel_stride_bits=12, address_bits=14)


BOARDS = {
    board.name: board
    for board in [
        Board(name="ulx3s-85f", clock_mhz=75, lanes=16, preset=_whole_block(18)),
        Board(name="ulx3s-45f", clock_mhz=75, lanes=8, preset=_whole_block(17, halved_above=8)),
        Board(name="ulx3s-25f", clock_mhz=75, lanes=4, preset=_whole_block(15)),
        Board(name="ulx3s-12f", clock_mhz=75, lanes=4, preset=_within_12f),
        Board(name="icebreaker", clock_mhz=24, lanes=4, preset=small, single_port=True),
    ]
}
