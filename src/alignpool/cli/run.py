"""Run one operator on tensors from .npy or .npz files."""

import argparse
import inspect
import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from alignpool import Device, InputError
from alignpool.cli import _arrays, _box_files, _device, _values
from alignpool.cli._arrays import Array
from alignpool.cli._tensor_files import TensorFiles, write_result
from alignpool.host import arguments, levels, samples
from alignpool.host.boxes import Reals
from alignpool.host.numerics import ACTIVATIONS, ROUNDINGS, Common
from alignpool.support.files import replacing

OPERATORS = (
    "roi_align",
    "multiscale_roi_align",
    "roi_pool",
    "max_pool",
    "avg_pool",
    "adaptive_max_pool",
    "adaptive_avg_pool",
    "resize",
    "clip",
)


def _padding(text: str) -> object:
    return text.lower() if text.isalpha() else _values.numbers(text)


def _sizes(text: str) -> object:
    return _values.numbers(text, lambda part: None if part.strip() == "none" else _values.number(part))


def _several(text: str) -> list[object]:
    return [_values.numbers(part) for part in text.split(",")]


_NUMBERS = {"type": _values.numbers, "metavar": "N"}
_KEYWORDS: dict[str, dict[str, Any]] = {
    "boxes": {"type": Path, "metavar": "FILE", "help": ".npy, .npz, CSV, JSON or COCO annotations"},
    "output_size": {"type": _sizes, "metavar": "N", "help": "N or Y,X; in an adaptive pool, none keeps an axis"},
    "spatial_scale": _NUMBERS | {"help": "cells per image pixel, such as 1/16 (default: the .npz's, or 1)"},
    "spatial_scales": {"type": _several, "metavar": "S,S,...", "help": "one for each map of a pyramid"},
    "sampling_ratio": _NUMBERS | {"help": "samples per bin and axis (default: 0, adaptive)"},
    "aligned": {"action": argparse.BooleanOptionalAction, "help": "take half a cell off the corners, or not"},
    "mode": {"choices": ["avg", "max", *samples.MODES], "help": "of RoiAlign (default: avg) or resize (bilinear)"},
    "scale_factor": _NUMBERS | {"help": "of resize, in place of --output-size"},
    "coordinates": {"choices": samples.COORDINATES, "help": "where resize's outputs lie on the input"},
    "nearest_rounding": {"choices": list(samples.NEAREST_ROUNDINGS), "help": "default: half_up; floor if asymmetric"},
    "canonical_size": _NUMBERS | {"help": "default: 224"},
    "canonical_level": _NUMBERS | {"help": "default: 4"},
    "kernel": _NUMBERS | {"help": "N or Y,X"},
    "stride": _NUMBERS | {"help": "default: the kernel"},
    "padding": {"type": _padding, "metavar": "P", "help": "N, Y,X, TOP,LEFT,BOTTOM,RIGHT, valid or same"},
    "dilation": _NUMBERS | {"help": "default: 1"},
    "ceil_mode": {"action": "store_true", "help": "keep a last window that overhangs"},
    "count_include_pad": {"action": "store_true", "help": "count padding in an average"},
    "rounding": {"choices": list(ROUNDINGS), "help": "of an average (default: half_away)"},
    "input_scale": _NUMBERS | {"help": "default: the .npz's `scale`"},
    "input_zero_point": _NUMBERS | {"help": "default: the .npz's `zero_point`, or 0"},
    "output_scale": _NUMBERS | {"help": "default: the input's"},
    "output_zero_point": _NUMBERS | {"help": "default: the input's"},
    "activation": {"choices": list(ACTIVATIONS), "help": "fused, in real units"},
    "clip": {"type": _values.numbers, "metavar": "LO,HI", "help": "in output codes"},
    "layout": {"type": str.upper, "choices": arguments.LAYOUTS, "help": "default: the .npz's, or NHWC"},
}


def _option(keyword: str) -> str:
    return "--aligned/--no-aligned" if keyword == "aligned" else "--" + keyword.replace("_", "-")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser._negative_number_matcher = re.compile(r"-\d")  # so that `--clip -5,5` parses
    parser.add_argument("operator", metavar="OP", type=lambda text: text.replace("-", "_"), choices=OPERATORS,
                        help=", ".join(OPERATORS))  # fmt: skip
    parser.add_argument("inputs", metavar="INPUT", type=Path, nargs="+", help="a .npy or .npz; several for a pyramid")
    parser.add_argument("-o", "--output", metavar="OUT", type=Path, required=True, help="a .npy or .npz")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    group = parser.add_argument_group("the operator's arguments")
    for keyword, settings in _KEYWORDS.items():
        group.add_argument(_option(keyword).partition("/")[0], default=None, **settings)
    _box_files.add_arguments(parser)
    _device.add_arguments(parser)


def _extent(tensors: list[Array], keywords: dict[str, Any]) -> Reals:
    """The height and width that the largest map covers, in image pixels."""
    scales = [keywords.get("spatial_scale", 1)]
    if "spatial_scales" in keywords:
        scales = levels.per_level("spatial_scales", keywords["spatial_scales"], len(tensors))
    sizes = [arguments.tensor("input", tensor, keywords["layout"]).shape[1:3] for tensor in tensors]
    finest = sizes.index(max(sizes))
    return np.divide(sizes[finest], levels.spatial_scale(scales[finest]))


def _call(args: argparse.Namespace) -> tuple[Array | list[Array], dict[str, Any]]:
    """The operator's first argument, and its keywords: the options, and where one is not given, the input file's."""
    parameters = inspect.signature(getattr(Device, args.operator)).parameters
    taken = [keyword for keyword in _KEYWORDS if keyword in parameters or keyword in Common.__annotations__]
    given = {keyword: getattr(args, keyword) for keyword in _KEYWORDS if getattr(args, keyword) is not None}
    if extra := [keyword for keyword in given if keyword not in taken]:
        raise InputError(f"{args.operator} takes no {_option(extra[0])}")
    files, pyramid = TensorFiles(args.inputs), "inputs" in parameters
    if len(files) > 1 and not pyramid:
        raise InputError(f"{args.operator} takes one tensor, not {len(files)}; in a .npz, name it 'input'")
    keywords = files.settings(taken - given.keys()) | given | {"layout": files.layout(args.layout)}
    box_file = (args.boxes or files.box_file()) if "boxes" in taken else None
    box_options = _box_files.BoxOptions.of(args, has_file=bool(box_file))
    if box_file:
        keywords["boxes"] = box_file
    required = [name for name in taken if name in parameters and parameters[name].default is inspect.Parameter.empty]
    if missing := [_option(name) for name in required if name not in keywords]:
        raise InputError(f"{args.operator} needs {' and '.join(missing)}")
    boxes = _box_files.read_boxes(box_file, box_options) if box_file else None
    tensors = files.tensors()
    if boxes:
        keywords["boxes"] = boxes.in_pixels(_extent(tensors, keywords))
    return tensors if pyramid else tensors[0], keywords


def run(args: argparse.Namespace) -> None:
    suffix = args.output.suffix.lower()
    if suffix not in _arrays.SUFFIXES:
        raise InputError(f"the output is {args.output}; its name must end in .npy or .npz")
    _device.protect_files(args, *args.inputs, args.boxes, output=args.output)
    operand, keywords = _call(args)
    with replacing(args.output) as scratch, scratch.open("wb") as file:
        with _device.open_device(args, args.operator) as device:
            result = getattr(device, args.operator)(operand, **keywords)
        write_result(file, suffix, result, keywords)
    stats = device.stats
    if args.json:
        print(json.dumps({"shape": result.shape, "dtype": str(result.dtype)} | asdict(stats)))
    else:
        counts = f", {stats.cycles:,} cycles, {stats.bytes_read:,} bytes read, {stats.bytes_written:,} written"
        print(f"{args.output}: {' × '.join(map(str, result.shape))} {result.dtype}{counts if stats.cycles else ''}")
