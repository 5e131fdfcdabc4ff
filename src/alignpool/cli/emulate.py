"""Serve a simulated board on a pseudo-terminal, and print its path."""

import argparse
import sys
from contextlib import closing

from alignpool.cli import _build
from alignpool.spec.boards import BOARDS
from alignpool.support.tools import require_posix


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--board", choices=BOARDS, required=True)
    _build.add_arguments(parser, "the board's")


def run(args: argparse.Namespace) -> None:
    require_posix("the emulator")
    from alignpool.sim.board import SimulatedBoard, Terminal, build_board

    _build.check_board(args, BOARDS[args.board].config(args.lanes))
    board = SimulatedBoard(build_board(BOARDS[args.board], args.lanes))
    with closing(Terminal()) as terminal:
        print(terminal.path, flush=True)
        if sys.stderr.isatty():
            print(f"Try `alignpool selftest --device {terminal.path}`. Ctrl-C ends the emulator.", file=sys.stderr)
        terminal.serve(board)
