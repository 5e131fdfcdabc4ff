"""The options that choose a device, for every command that runs operators."""

import argparse
from contextlib import ExitStack
from pathlib import Path

import alignpool
from alignpool.cli import _build, _tracing
from alignpool.sim.dram import MEMORIES
from alignpool.support.files import keep_apart


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="sim", help="sim (default), golden, or a board's serial port")
    _build.add_arguments(parser, default_lanes="4, or the board's")
    parser.add_argument("--memory", choices=MEMORIES, help="behind the simulator's bus (default: ideal)")
    _tracing.add_arguments(parser)


def protect_files(args: argparse.Namespace, *inputs: Path | None, output: Path | None = None) -> None:
    """Refuse a command whose `output`, waveform or report would replace one of its inputs, or each other."""
    keep_apart(filter(None, inputs), ({"-o": output} if output else {}) | _tracing.outputs(args))


def open_device(args: argparse.Namespace, title: str) -> alignpool.Device:
    options = ({"memory": args.memory} if args.memory else {}) | _tracing.options(args, title)
    if args.device in ("sim", "golden"):
        return alignpool.open(args.device, config=alignpool.Config(**_build.chosen(args)), **options)
    with ExitStack() as on_refusal:
        board = on_refusal.enter_context(alignpool.open(args.device, lanes=args.lanes, **options))
        _build.check_board(args, board.config)
        on_refusal.pop_all()
    return board
