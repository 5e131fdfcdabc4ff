"""List the pools, resizes and RoI layers of a .onnx or .tflite model: how exactly the block runs each, and how fast."""

import argparse
import json

from alignpool.cli import _device, _models

add_arguments = _models.add_arguments


def run(args: argparse.Namespace) -> None:
    found = _models.read(args)
    with _device.open_device(args, args.file.name) as device:
        report = _models.judge(args, found, device)
    print(json.dumps(report.as_json()) if args.json else report.as_text())
    _models.conclude(found, report)
