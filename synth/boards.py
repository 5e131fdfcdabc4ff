"""Bitstreams for the boards, and loading them."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from amaranth import Elaboratable
from amaranth_boards.icebreaker import ICEBreakerPlatform
from amaranth_boards.ulx3s import ULX3S_25F_Platform, ULX3S_85F_Platform

from alignpool.spec.boards import Board
from alignpool.spec.errors import DeviceError
from alignpool.support.tools import BuildError
from alignpool.synth import flow
from alignpool.synth.families import ECP5, ICE40, Family


@dataclass(frozen=True)
class Target:
    platform: type
    family: Family
    part: tuple[str, ...]
    """nextpnr's options."""
    programmer: tuple[str, ...]


_ULX3S_PACKAGE = ("--package", "CABGA381", "--speed", "6")
_ULX3S_PROGRAMMER = ("openFPGALoader", "--board", "ulx3s")
TARGETS = {
    "ulx3s-85f": Target(ULX3S_85F_Platform, ECP5, ("--85k", *_ULX3S_PACKAGE), _ULX3S_PROGRAMMER),
    "ulx3s-25f": Target(ULX3S_25F_Platform, ECP5, ("--25k", *_ULX3S_PACKAGE), _ULX3S_PROGRAMMER),
    "icebreaker": Target(ICEBreakerPlatform, ICE40, ("--up5k", "--package", "sg48"), ("iceprog",)),
}


class BoardBuild:
    """A design on its way to a board's bitstream. Making one synthesises it."""

    def __init__(self, board: Board, top: Elaboratable) -> None:
        self.board, self.target = board, TARGETS[board.name]
        files = self.target.platform().prepare(top, emit_src=False).files
        self.pins = files[f"top.{self.target.family.pins}"]
        self.netlist = flow.synthesise(files["top.il"], self.target.family)

    def finish(self, seed: int = 1) -> tuple[flow.Layout, Path]:
        """The layout and its bitstream. There is no bitstream unless the design fits and meets the board's clock."""
        mhz = self.board.clock_mhz
        layout = flow.place_and_route(self.netlist, [*self.target.part, "--freq", str(mhz)], seed=seed, pins=self.pins)
        timing = layout.timing
        if timing.fmax_mhz < mhz:
            raise BuildError(
                f"the design misses timing: {timing.fmax_mhz} of {mhz} MHz, on the path from {timing.path_from} "
                f"to {timing.path_to}; another --seed may meet it (see {layout.folder})"
            )
        return layout, flow.pack(layout, self.target.family)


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
