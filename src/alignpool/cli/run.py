"""Run one operator on tensors from .npy or .npz files."""

import argparse
import inspect
import json
import re
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from alignpool import Device, InputError
from alignpool.cli import _device
from alignpool.cli._boxes import read_boxes
from alignpool.cli._files import read_arrays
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
    "clip",
)


def _numbers(text: str) -> Any:
    """One number, such as 7 or 1/16, or several, such as 3,5 or 3x5."""
    try:
        exact = [Fraction(part) for part in re.split("[,x×]", text.lower())]
        values = [int(value) if value.denominator == 1 else float(value) for value in exact]
    except (ValueError, ArithmeticError):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number such as 7 or 1/16, or a list such as 3,5") from None
    return values if len(values) > 1 else values[0]


def _padding(text: str) -> Any:
    return text.lower() if text.isalpha() else _numbers(text)


def _several(text: str) -> list[Any]:
    return [_numbers(part) for part in text.split(",")]


_NUMBERS = {"type": _numbers, "metavar": "N"}
_KEYWORDS: dict[str, dict[str, Any]] = {
    "boxes": {"type": Path, "metavar": "FILE", "help": ".npy, .npz, CSV, JSON or COCO annotations"},
    "output_size": _NUMBERS | {"help": "bins of a box or an adaptive pool: N or Y,X"},
    "spatial_scale": _NUMBERS | {"help": "cells per image pixel, such as 1/16 (default: the .npz's, or 1)"},
    "spatial_scales": {"type": _several, "metavar": "S,S,...", "help": "one for each map of a pyramid"},
    "sampling_ratio": _NUMBERS | {"help": "samples per bin and axis (default: 0, adaptive)"},
    "aligned": {"action": argparse.BooleanOptionalAction, "help": "take half a cell off the corners, or not"},
    "mode": {"choices": ["avg", "max"], "help": "of RoiAlign (default: avg)"},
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
    "clip": {"type": _numbers, "metavar": "LO,HI", "help": "in output codes"},
    "layout": {"type": str.upper, "choices": ["NHWC", "NCHW"], "help": "default: NHWC"},
}
# What a .npz may hold beside its tensor, and the keyword that each stands in for.
_STORED = {name: name for name in ("input_scale", "input_zero_point", "spatial_scale", "spatial_scales", "boxes")}
_STORED |= {"scale": "input_scale", "zero_point": "input_zero_point"}


def _option(keyword: str) -> str:
    return "--aligned/--no-aligned" if keyword == "aligned" else "--" + keyword.replace("_", "-")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser._negative_number_matcher = re.compile(r"-\d")  # so that `--clip -5,5` parses
    parser.add_argument("operator", metavar="OP", type=lambda text: text.replace("-", "_"), choices=OPERATORS,
                        help=", ".join(OPERATORS))  # fmt: skip
    parser.add_argument("inputs", metavar="INPUT", type=Path, nargs="+", help="a .npy or .npz; several for a pyramid")
    parser.add_argument("-o", "--output", metavar="OUT", type=Path, required=True, help="a .npy or .npz")
    parser.add_argument("--image-id", metavar="ID", nargs="+", default=[], help="the box file's images, in batch order")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    group = parser.add_argument_group("the operator's arguments")
    for keyword, settings in _KEYWORDS.items():
        group.add_argument(_option(keyword).partition("/")[0], default=None, **settings)
    _device.add_arguments(parser)


def _read_inputs(paths: list[Path]) -> tuple[list[Any], dict[str, Any]]:
    """The files' tensors, and the keywords stored beside them."""
    tensors: list[Any] = []
    stored: list[dict[str, Any]] = []
    for path in paths:
        arrays = read_arrays(path)
        maps = [array for array in arrays.values() if array.ndim == 4 or len(arrays) == 1]
        if "input" in arrays:
            maps = [arrays["input"]]
        if not maps:
            raise InputError(f"{path} holds {list(arrays)}, but no array with four axes")
        tensors += maps
        stored.append({_STORED[name]: array for name, array in arrays.items() if name in _STORED and len(arrays) > 1})
    if len(paths) == 1:
        return tensors, stored[0]
    per_map = {"input_scale": "input_scale", "input_zero_point": "input_zero_point", "spatial_scale": "spatial_scales"}
    found = {name: keyword for name, keyword in per_map.items() if any(name in each for each in stored)}
    stored = [{"input_zero_point": 0} | each for each in stored]
    return tensors, {keyword: [each.get(name) for each in stored] for name, keyword in found.items()}


def _call(args: argparse.Namespace) -> tuple[Any, dict[str, Any]]:
    parameters = inspect.signature(getattr(Device, args.operator)).parameters
    taken = [keyword for keyword in _KEYWORDS if keyword in parameters or keyword in Common.__annotations__]
    given = {keyword: getattr(args, keyword) for keyword in _KEYWORDS if getattr(args, keyword) is not None}
    if extra := [keyword for keyword in given if keyword not in taken]:
        raise InputError(f"{args.operator} takes no {_option(extra[0])}")
    if args.image_id and not args.boxes:
        raise InputError("--image-id needs --boxes, the file to choose from")
    tensors, stored = _read_inputs(args.inputs)
    if "boxes" in given:
        given["boxes"] = read_boxes(args.boxes, args.image_id)
    keywords = {keyword: value for keyword, value in stored.items() if keyword in taken} | given
    required = [name for name in taken if name in parameters and parameters[name].default is inspect.Parameter.empty]
    if missing := [_option(name) for name in required if name not in keywords]:
        raise InputError(f"{args.operator} needs {' and '.join(missing)}")
    if "inputs" in parameters:
        return tensors, keywords
    if len(tensors) > 1:
        raise InputError(f"{args.operator} takes one tensor, not {len(tensors)}; in a .npz, name it 'input'")
    return tensors[0], keywords


def _quantisation(keywords: dict[str, Any]) -> dict[str, Any]:
    """The result's scale and zero point, under the names that let it be the next command's input."""
    found = {name: keywords.get(f"output_{name}", keywords.get(f"input_{name}")) for name in ("scale", "zero_point")}
    return {name: np.ravel(value)[0] for name, value in found.items() if value is not None}


def run(args: argparse.Namespace) -> None:
    suffix = args.output.suffix.lower()
    if suffix not in (".npy", ".npz"):
        raise InputError(f"the output is {args.output}; its name must end in .npy or .npz")
    operand, keywords = _call(args)
    with replacing(args.output) as scratch, scratch.open("wb") as file:
        with _device.open_device(args, args.operator) as device:
            result = getattr(device, args.operator)(operand, **keywords)
        if suffix == ".npz":
            np.savez(file, output=result, **_quantisation(keywords))
        else:
            np.save(file, result)
    stats = device.stats
    if args.json:
        print(json.dumps({"shape": result.shape, "dtype": str(result.dtype)} | asdict(stats)))
    else:
        counts = f", {stats.cycles:,} cycles, {stats.words_read:,} words read, {stats.words_written:,} written"
        print(f"{args.output}: {' × '.join(map(str, result.shape))} {result.dtype}{counts if stats.cycles else ''}")
