"""Build a board's bitstream, or measure the area and Fmax of the block or the pooling engine alone."""

import argparse
import dataclasses
import json
from typing import Any

from alignpool.cli import _build
from alignpool.spec import config
from alignpool.spec.boards import BOARDS
from alignpool.spec.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--board", choices=BOARDS, help="build a bitstream")
    what.add_argument(
        "--core", choices=["block", "pool", "pool-with-walker"], help="place and route it alone on an ECP5-85F"
    )
    _build.add_arguments(parser, default_lanes="the board's, or 4")
    parser.add_argument(
        "--family", choices=["ecp5", "xc7"], help="a core's FPGA (default: ecp5); xc7, Xilinx 7-series, gives area only"
    )
    parser.add_argument("--portable", action="store_true", help="measure a core without the family's primitives")
    parser.add_argument("--seed", type=int, default=1, help="the placer's seed (default: 1)")
    then = parser.add_mutually_exclusive_group()
    then.add_argument("--area-only", action="store_true", help="stop after synthesis")
    then.add_argument("--program", action="store_true", help="load the bitstream into the board")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def _figures(netlist: Any, layout: Any = None) -> dict[str, Any]:
    figures = dataclasses.asdict(netlist.area) | {"synthesis_logs": str(netlist.folder)}
    if layout:
        figures |= dataclasses.asdict(layout.timing) | {"use": layout.use, "routing_logs": str(layout.folder)}
    return figures


def _core(args: argparse.Namespace) -> dict[str, Any]:
    from alignpool.hdl.core import Core
    from alignpool.hdl.datapath.datapath import Datapath
    from alignpool.synth import cores
    from alignpool.synth.families import ECP5, XC7

    if args.program:
        raise InputError("--program needs --board: a core alone has no bitstream")
    family = XC7 if args.family == XC7.name else ECP5
    build = dataclasses.replace(config.Config(roi=args.core == "block"), **_build.chosen(args))
    if args.core == "block":
        netlist = cores.synthesise_export(build, family, portable=args.portable)
    else:
        netlist = cores.synthesise((Datapath if args.core == "pool" else Core)(build), family, portable=args.portable)
    routes = family.tools and not args.area_only
    return _figures(netlist, cores.place_and_route(netlist, args.seed) if routes else None)


def _board(args: argparse.Namespace) -> dict[str, Any]:
    from alignpool.hdl.board.top import Top
    from alignpool.synth import boards

    for option in ("family", "portable"):
        if getattr(args, option):
            raise InputError(f"--{option.replace('_', '-')} needs --core: a board has a build of its own")
    board = BOARDS[args.board]
    _build.check_board(args, board.config(args.lanes))
    programmer = boards.find_programmer(board) if args.program else None
    build = boards.BoardBuild(board, Top(board, args.lanes))
    if args.area_only:
        return _figures(build.netlist)
    layout, bitstream = build.finish(args.seed)
    if programmer:
        boards.program(programmer, bitstream)
    return _figures(build.netlist, layout) | {"clock_mhz": board.clock_mhz, "bitstream": str(bitstream)}


def run(args: argparse.Namespace) -> None:
    figures = _board(args) if args.board else _core(args)
    if args.json:
        print(json.dumps(figures))
        return
    if use := figures.get("use"):
        figures["use"] = ", ".join(f"{used:,} of {total:,} {name}" for name, (used, total) in use.items())
    print("\n".join(f"{name:15} {value}" for name, value in figures.items()))
