"""The options that size a build, for every command that takes one."""

import argparse
from typing import Any

from alignpool.spec.config import CHOICES, LANE_COUNTS, Config
from alignpool.spec.errors import InputError


def add_arguments(parser: argparse.ArgumentParser, default_lanes: str = "4") -> None:
    parser.add_argument("--lanes", type=int, choices=LANE_COUNTS, help=f"default: {default_lanes}")
    add_memory_arguments(parser)


def add_memory_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--bus-bytes", type=int, choices=CHOICES["bus_bytes"], help="width of the memory bus (default: the lanes)"
    )
    parser.add_argument(
        "--pixel-cache",
        type=int,
        choices=[size // 1024 for size in CHOICES["pixel_cache_bytes"]],
        metavar="KIB",
        help="on-chip memory in which boxes share pixels, a power of two (default: none)",
    )


def chosen(args: argparse.Namespace) -> dict[str, Any]:
    """The fields of `Config` that the command line sets."""
    cache_bytes = args.pixel_cache and args.pixel_cache * 1024
    fields = {"lanes": args.lanes, "bus_bytes": args.bus_bytes, "pixel_cache_bytes": cache_bytes}
    return {name: value for name, value in fields.items() if value is not None}


def check_board(args: argparse.Namespace, config: Config) -> None:
    """A board's RAM is on the chip and a word wide, so its build leaves no choice of bus or cache."""
    for option, given, held in [
        ("--bus-bytes", args.bus_bytes, config.bus_bytes),
        ("--pixel-cache", args.pixel_cache, config.pixel_cache_bytes // 1024),
    ]:
        if given not in (None, held):
            raise InputError(f"{option} is {given}, but the board's build with {config.lanes} lanes has {held:d}")
