"""The command line. Each public module here is a command, with `add_arguments(parser)` and `run(args)`."""

import argparse
import importlib
import io
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from alignpool.spec.errors import DeviceError, InputError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def _tell(message: object, *_origin: object, **_details: object) -> None:
    print(f"alignpool: {' '.join(str(message).splitlines())}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # an ASCII locale has no ×
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
    parser = _Parser(prog="alignpool", description="int8 RoiAlign and pooling in hardware.")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(__path__):
        if not found.name.startswith("_"):
            module = importlib.import_module(f"{__name__}.{found.name}")
            command = commands.add_parser(found.name, help=module.__doc__, description=module.__doc__)
            module.add_arguments(command)
            command.set_defaults(command=module.run)
    args = parser.parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _tell
            args.command(args)
    except (InputError, DeviceError, OSError) as error:
        _tell(error)
        return 1
    except MemoryError:
        _tell("the job does not fit this computer's memory")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
