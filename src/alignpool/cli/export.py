"""Write the block as drop-in IP: Verilog, a FuseSoC core and a C driver."""

import argparse
import dataclasses
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from alignpool.cli import _build
from alignpool.spec import config
from alignpool.spec.config import Config
from alignpool.synth.export.names import DEFAULT_PREFIX

PRESETS: dict[str, Callable[..., Config]] = {"block": Config, "pool": config.pooling_engine, "small": config.small}
OPTIONS = {
    "address_bits": f"width of a bus address, 14 to 64 (default: {Config.address_bits})",
    "max_burst": f"most beats in a burst, a power of two up to 256 (default: {Config.max_burst})",
    "cache": f"AxCACHE of every burst (default: {Config.cache:#06b})",
    "prot": f"AxPROT of every burst (default: {Config.prot:#05b})",
}


def number(text: str) -> int:
    if (value := int(text, 0)).bit_length() > 64:
        raise ValueError
    return value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder to write")
    _build.add_arguments(parser)
    parser.add_argument(
        "--family", choices=["ecp5"], help="instantiate that FPGA's primitives, for a faster clock (default: none)"
    )
    parser.add_argument(
        "--preset",
        choices=PRESETS,
        default="block",
        help="every operator (the default), pooling only, or pooling cut down to small maps, addresses and bursts",
    )
    parser.add_argument(
        "--prefix",
        default=DEFAULT_PREFIX,
        metavar="NAME",
        help="the top module's name, which starts the name of every module, macro and file (default: %(default)s)",
    )
    for name, text in OPTIONS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=number, metavar="N", help=text)


def run(args: argparse.Namespace) -> None:
    from alignpool.synth.export.folder import export

    chosen = {name: getattr(args, name) for name in OPTIONS if getattr(args, name) is not None}
    build = dataclasses.replace(PRESETS[args.preset](), **_build.chosen(args), **chosen)
    files = export(build, args.output, args.prefix, args.family)
    print(*(path for path in files if path.parent == args.output), sep="\n")
    for folder, count in Counter(path.parent for path in files if path.parent != args.output).items():
        print(f"{folder}/ ({count} files)")
