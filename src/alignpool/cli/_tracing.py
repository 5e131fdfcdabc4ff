"""The options that look inside a simulation, for every command that runs one."""

import argparse
from pathlib import Path
from typing import Any

_NAMES = ("waves", "wave_window", "wave_signals", "report", "report_box", "check")


def _window(text: str) -> tuple[int, int]:
    first, colon, stop = (part.replace(",", "") for part in text.partition(":"))
    try:
        if colon:
            return int(first or 0), int(stop or 1 << 62)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not FIRST:STOP, such as 1000:3000")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("looking inside the simulation")
    add = group.add_argument
    add("--waves", metavar="FILE", help="write a .vcd or .fst waveform, with layouts for GTKWave and Surfer beside it")
    add("--wave-window", metavar="FIRST:STOP", type=_window, help="keep only these cycles in the waveform")
    add("--wave-signals", choices=["flow", "all"], help="the streams between the units (default), or every signal too")
    add("--report", metavar="FILE.html", help="write a page that says where the cycles went")
    add("--report-box", metavar="N", type=int, help="the box that the report draws (default: 0)")
    add("--check", action="store_true", default=None, help="stop at the first word that differs from the golden model")


def outputs(args: argparse.Namespace) -> dict[str, Path]:
    """The files that these options may write, by option."""
    files = {f"--{name}": Path(getattr(args, name)) for name in ("waves", "report") if getattr(args, name)}
    if args.check:
        from alignpool.backends.traced import MISMATCH_WAVES

        files["--check"] = Path(MISMATCH_WAVES)
    return files


def options(args: argparse.Namespace, title: str) -> dict[str, Any]:
    """Keywords for `alignpool.open`."""
    given = {name: getattr(args, name) for name in _NAMES if getattr(args, name) is not None}
    return given | {"report_title": title} if args.report else given
