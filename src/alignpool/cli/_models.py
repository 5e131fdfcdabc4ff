"""The options and the report that `model` and `compile` share."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING

from alignpool.cli import _arrays, _box_files, _device, _values
from alignpool.spec.errors import DeviceError, InputError

if TYPE_CHECKING:
    from alignpool import Device
    from alignpool.model.report import Report
    from alignpool.model.survey import Survey

MIN_MHZ, MAX_MHZ = 0.001, 100_000


def _shape(text: str) -> tuple[str | None, tuple[int, ...]]:
    name, _, sizes = _values.text(text).rpartition("=")
    parts = re.split(r"\s*[xX×,]\s*", sizes.strip("()[] "))
    if not all(part.isdecimal() and 0 < int(part) < 1 << 31 for part in parts):
        raise argparse.ArgumentTypeError(f"{text!r} is not a shape such as 1x3x224x224 or NAME=1x3x224x224")
    return name or None, tuple(map(int, parts))


def _megahertz(text: str) -> float:
    if not MIN_MHZ <= (clock := _values.number(text.lower().removesuffix("mhz"))) <= MAX_MHZ:
        raise argparse.ArgumentTypeError(f"{text!r} is not from {MIN_MHZ} to {MAX_MHZ:,} MHz")
    return float(clock)


def _count_or_file(text: str) -> int | Path:
    return int(_values.number(text)) if text.isdecimal() else Path(text)


def _input(path: Path | None) -> _arrays.Arrays | Path | None:
    if not path or path.suffix.lower() not in _arrays.SUFFIXES:
        return path
    arrays = _arrays.Arrays(path)
    if arrays.names == ["output", "layout"]:  # a result of `run`, which holds one tensor
        arrays.names.pop()
    return arrays


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument(
        "--input",
        type=Path,
        metavar="FILE",
        help="run the model once on this .npy, .npz or photo, for real shapes and boxes, and check each layer's result",
    )
    parser.add_argument(
        "--shape",
        type=_shape,
        action="append",
        default=[],
        metavar="[NAME=]SHAPE",
        help="the shape of the model's input, or of a named input or layer, such as 1x3x224x224; may be repeated",
    )
    parser.add_argument(
        "--boxes",
        type=_count_or_file,
        action="append",
        default=[],
        metavar="FILE|COUNT",
        help="boxes from .npy, CSV or JSON, or so many random ones; repeat it for each head in turn (default: 100)",
    )
    parser.add_argument("--clock", type=_megahertz, default=100.0, metavar="MHZ", help="for the total (default: 100)")
    _box_files.add_arguments(parser)
    _device.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def read(args: argparse.Namespace) -> "Survey":
    from alignpool.model.report import printable
    from alignpool.model.survey import survey

    files = [each for each in args.boxes if isinstance(each, Path)]
    _device.protect_files(args, args.file, args.input, *files)
    options = _box_files.BoxOptions.of(args, has_file=bool(files))
    boxes = [each if isinstance(each, int) else _box_files.read_boxes(each, options).in_pixels for each in args.boxes]
    try:
        return survey(args.file, _input(args.input), dict(args.shape), boxes)
    except InputError as error:
        raise InputError(printable(str(error))) from error  # it may quote the model's names


def judge(args: argparse.Namespace, found: "Survey", device: "Device") -> "Report":
    from tqdm import tqdm

    from alignpool.model.judge import Judge
    from alignpool.model.report import Report

    layers = tqdm(found.layers, unit="layer", disable=None, delay=1, leave=False)
    return Report(
        runtime=found.runtime,
        lanes=device.config.lanes,
        clock_mhz=args.clock,
        timed=args.device != "golden",
        assumptions=found.notes,
        layers=list(map(Judge(device, found.runtime, found.terms).judge, layers)),
    )


def conclude(found: "Survey", report: "Report") -> None:
    """Fail if the check that `--input` asks for could not be made, or did not pass."""
    from alignpool.model.report import printable

    if found.failure:
        raise InputError(printable(found.failure))
    for layer in report.layers:
        if layer.disagrees:
            difference = f"{layer.error:g} LSB from {found.runtime}'s, past the {layer.bound:g} of its verdict"
            raise DeviceError(f"the result of {printable(layer.name)} is {difference}")
