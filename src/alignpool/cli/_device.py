"""The options that choose a device, for every command that runs operators."""

import argparse

import alignpool
from alignpool.cli import _tracing
from alignpool.sim.dram import MEMORIES
from alignpool.spec.config import LANE_COUNTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="sim", help="sim (default), golden, or a board's serial port")
    parser.add_argument("--lanes", type=int, choices=LANE_COUNTS, help="default: 4, or the board's")
    parser.add_argument("--memory", choices=MEMORIES, help="behind the simulator's bus (default: ideal)")
    _tracing.add_arguments(parser)


def open_device(args: argparse.Namespace, title: str) -> alignpool.Device:
    memory = {"memory": args.memory} if args.memory else {}
    return alignpool.open(args.device, lanes=args.lanes, **memory, **_tracing.options(args, title))
