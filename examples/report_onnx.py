"""Export a network to ONNX, quantise it, and ask `alignpool model` about it. Needs torch, onnxscript and timm."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import networks
import numpy as np
import torch
from onnxruntime import quantization

from alignpool import cli

SMALL = {"segmenter": networks.Segmenter, "neck": networks.Neck}
FORMATS = {"qdq": quantization.QuantFormat.QDQ, "qoperator": quantization.QuantFormat.QOperator}
TYPES = {"int8": quantization.QuantType.QInt8, "uint8": quantization.QuantType.QUInt8}


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, image):
        self.feeds = iter([{"image": image}])

    def get_next(self):
        return next(self.feeds, None)


def export(network, folder):
    """Write float.onnx, with a free image size for Mask R-CNN, and an input for it, image.npy."""
    options = {"verbose": False}
    if network == "mask_rcnn":  # only the TorchScript exporter takes its control flow
        model, image = networks.mask_rcnn()
        example = [image]
        options = {"dynamo": False, "opset_version": 17, "dynamic_axes": {"image": {1: "height", 2: "width"}}}
    else:
        model, photos = networks.resnet18() if network == "resnet18" else networks.on_a_photo(SMALL[network])
        image = example = photos[:1]
    np.save(folder / "image.npy", image.numpy())
    torch.onnx.export(model, (example,), folder / "float.onnx", input_names=["image"], **options)


def quantise(folder, form, dtype):
    path = folder / f"{form}-{dtype}.onnx"
    quantization.quantize_static(
        folder / "float.onnx",
        path,
        Calibration(np.load(folder / "image.npy")),
        quant_format=FORMATS[form],
        activation_type=TYPES[dtype],
    )
    return path


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=["resnet18", "mask_rcnn", *SMALL])
    parser.add_argument("--format", choices=FORMATS, default="qdq")
    parser.add_argument("--type", choices=TYPES, default="int8")
    parser.add_argument("--save", type=Path, metavar="FILE", help="keep the quantised model as this .onnx file")
    args = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        export(args.network, folder)
        model = quantise(folder, args.format, args.type)
        if args.save:
            shutil.copy(model, args.save)
        return cli.main(["model", str(model), "--input", str(folder / "image.npy"), "--lanes", "16"])


if __name__ == "__main__":
    sys.exit(main())
