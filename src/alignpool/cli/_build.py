"""The options that size a build, for every command that takes one."""

import argparse
from typing import Any

from alignpool.spec.config import CHOICES, LANE_COUNTS


def add_arguments(parser: argparse.ArgumentParser, default_lanes: str = "4") -> None:
    parser.add_argument("--lanes", type=int, choices=LANE_COUNTS, help=f"default: {default_lanes}")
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
