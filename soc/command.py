"""What the two commands share: the options that choose the block's build, and errors in one line."""

import argparse
import sys
from collections.abc import Callable

from alignpool.spec.config import LANE_COUNTS
from alignpool.spec.errors import DeviceError, InputError


def run(parser: argparse.ArgumentParser, action: Callable[[argparse.Namespace], None]) -> None:
    parser.add_argument("--lanes", type=int, choices=LANE_COUNTS, default=8, help="default: 8")
    parser.add_argument("--pixel-cache", type=int, default=64, metavar="KIB", help="a power of two, or 0 (default: 64)")
    try:
        action(parser.parse_args())
    except (DeviceError, InputError) as error:
        sys.exit(f"error: {error}")
