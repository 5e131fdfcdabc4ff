"""Bitstreams for the boards, and loading them."""

import shutil
import subprocess
import sys
from dataclasses import astuple, dataclass
from pathlib import Path

from amaranth import Elaboratable
from amaranth_boards.icebreaker import ICEBreakerPlatform
from amaranth_boards.ulx3s import ULX3S_12F_Platform, ULX3S_25F_Platform, ULX3S_45F_Platform, ULX3S_85F_Platform

from alignpool.spec.boards import Board
from alignpool.spec.errors import DeviceError
from alignpool.support.tools import BuildError
from alignpool.synth import flow
from alignpool.synth.families import ECP5, ICE40, Family
from alignpool.synth.report import Area


@dataclass(frozen=True)
class Target:
    platform: type
    family: Family
    part: tuple[str, ...]
    """nextpnr's options."""
    programmer: tuple[str, ...]
    rated: Area | None = None
    """What the maker guarantees, where nextpnr would use more."""


_ULX3S_PACKAGE = ("--package", "CABGA381", "--speed", "6")
_ULX3S_PROGRAMMER = ("openFPGALoader", "--board", "ulx3s")
_RATED_12F = Area(luts=12_000, ffs=12_000, dsps=28, brams=32)  # its die is the 25F's, and nextpnr offers all of that
TARGETS = {
    "ulx3s-85f": Target(ULX3S_85F_Platform, ECP5, ("--85k", *_ULX3S_PACKAGE), _ULX3S_PROGRAMMER),
    "ulx3s-45f": Target(ULX3S_45F_Platform, ECP5, ("--45k", *_ULX3S_PACKAGE), _ULX3S_PROGRAMMER),
    "ulx3s-25f": Target(ULX3S_25F_Platform, ECP5, ("--25k", *_ULX3S_PACKAGE), _ULX3S_PROGRAMMER),
    "ulx3s-12f": Target(ULX3S_12F_Platform, ECP5, ("--12k", *_ULX3S_PACKAGE), _ULX3S_PROGRAMMER, _RATED_12F),
    "icebreaker": Target(ICEBreakerPlatform, ICE40, ("--up5k", "--package", "sg48"), ("iceprog",)),
}


def route_and_pack(netlist: flow.Netlist, target: Target, pins: str, mhz: float, seed: int) -> tuple[flow.Layout, Path]:
    """The layout and its bitstream. There is no bitstream unless the design meets that clock."""
    layout = flow.place_and_route(netlist, [*target.part, "--freq", str(mhz)], seed=seed, pins=pins)
    timing = layout.timing
    if timing.fmax_mhz < mhz:
        raise BuildError(
            f"the design misses timing: {timing.fmax_mhz} of {mhz} MHz, on the path from {timing.path_from} "
            f"to {timing.path_to}; another --seed may meet it (see {layout.folder})"
        )
    return layout, flow.pack(layout, target.family)


class BoardBuild:
    """A design on its way to a board's bitstream. Making one synthesises it."""

    def __init__(self, board: Board, top: Elaboratable) -> None:
        self.board, self.target = board, TARGETS[board.name]
        files = self.target.platform().prepare(top, emit_src=False).files
        self.pins = files[f"top.{self.target.family.router.pins}"]
        self.netlist = flow.synthesise({"design.il": files["top.il"]}, self.target.family)

    def finish(self, seed: int = 1) -> tuple[flow.Layout, Path]:
        """The layout and its bitstream. There is no bitstream unless the design fits and meets the board's clock."""
        self._require_within_rating()
        return route_and_pack(self.netlist, self.target, self.pins, self.board.clock_mhz, seed)

    def _require_within_rating(self) -> None:
        if rated := self.target.rated:
            names = "LUT4s", "flip-flops", "multipliers", "block RAMs"
            for name, needed, limit in zip(names, astuple(self.netlist.area), astuple(rated), strict=True):
                if needed > limit:
                    raise BuildError(f"the design does not fit: it needs {needed:,} of {limit:,} {name}")


def find_programmer(board: Board) -> list[str]:
    """The command that loads a bitstream, given its path."""
    name, *options = TARGETS[board.name].programmer
    if path := shutil.which(name):
        return [path, *options]
    raise DeviceError(f"programming the {board.name} needs {name}, which is not on the PATH")


def program(programmer: list[str], bitstream: Path) -> None:
    # Its chatter stays off standard output, which holds the figures.
    if status := subprocess.run([*programmer, bitstream], stdout=sys.__stderr__).returncode:
        raise DeviceError(f"{Path(programmer[0]).name} failed with status {status}; is the board plugged in?")
