"""Write C for the layers of a .onnx or .tflite model that the block runs: ready descriptors and a self-test."""

import argparse
import json
from pathlib import Path

from alignpool.cli import _device, _models, _values


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _models.add_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder to write")
    parser.add_argument(
        "--prefix", type=_values.text, metavar="NAME", help="starts every C name (default: the model's file name)"
    )


def run(args: argparse.Namespace) -> None:
    from alignpool.compiler import folder, names, program
    from alignpool.model.report import printable
    from alignpool.support.folders import check_folders, write_folder

    check_folders([args.output])
    found = _models.read(args)
    program.refuse_open_shapes(found)
    with _device.open_device(args, args.file.name) as device:
        report, config = _models.judge(args, found, device), device.config
    _models.conclude(found, report)
    compiled = program.build(report, config, names.prefix(args.prefix or args.file.stem))
    files = write_folder(args.output, folder.contents(compiled), folder.MANIFEST)
    if args.json:
        print(json.dumps(folder.as_json(compiled)))
        return
    print(report.as_text(), end="\n\n")
    for finding, reason in compiled.left_out:
        print(printable(f"Left out: {finding.name}: {reason}."))
    print(f"Compiled {len(compiled.layers)} of {len(report.layers)} layers:", *files, sep="\n")
