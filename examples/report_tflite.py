"""Write a small quantised .tflite model without TensorFlow, and ask `alignpool model` about it."""

import argparse
import sys
import tempfile
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from alignpool import cli
from alignpool.data import PHOTO


class Builder:
    """A model, operator by operator. A tensor goes by its index in the newest subgraph."""

    def __init__(self):
        self.model = schema.ModelT(version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()])
        self.subgraph()

    def subgraph(self):
        self.graph = schema.SubGraphT(tensors=[], operators=[], inputs=[0], outputs=[])
        self.model.subgraphs.append(self.graph)

    def tensor(self, name, shape, dtype, scale=None, zero_point=0, data=None):
        tensor = schema.TensorT(name=name, shape=list(shape), type=getattr(schema.TensorType, dtype.upper()))
        if scale is not None:
            tensor.quantization = schema.QuantizationParametersT(scale=[scale], zeroPoint=[zero_point])
        if data is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT(data=np.asarray(data, dtype).ravel().view(np.uint8)))
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def operator(self, name, inputs, output, options=None):
        code = getattr(schema.BuiltinOperator, name)
        node = schema.OperatorT(opcodeIndex=len(self.model.operatorCodes), inputs=inputs, outputs=[output])
        if options:
            node.builtinOptions = options
            node.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        self.model.operatorCodes.append(schema.OperatorCodeT(builtinCode=code, deprecatedBuiltinCode=min(code, 127)))
        self.graph.operators.append(node)
        self.graph.outputs = [output]
        return output

    def pool(self, name, x, y, kernel, stride, padding="VALID", activation="NONE"):
        options = schema.Pool2DOptionsT(padding=getattr(schema.Padding, padding))
        (options.filterHeight, options.filterWidth), (options.strideH, options.strideW) = kernel, stride
        options.fusedActivationFunction = getattr(schema.ActivationFunctionType, activation)
        return self.operator(name, [x], y, options)

    def reduce(self, name, x, y, axes, keep=False):
        constant = self.tensor("axes", [len(axes)], "int32", data=axes)
        return self.operator(name, [x, constant], y, schema.ReducerOptionsT(keepDims=keep))

    def resize(self, name, x, y, size, corners=False, centres=False):
        kind = schema.ResizeBilinearOptionsT if name == "RESIZE_BILINEAR" else schema.ResizeNearestNeighborOptionsT
        constant = self.tensor("size", [2], "int32", data=size)
        return self.operator(name, [x, constant], y, kind(alignCorners=corners, halfPixelCenters=centres))

    def convolve(self, name, x, channels, codes):
        """A 3 × 3 convolution with random weights. `codes` is the result's type, scale and zero point."""
        source, middle = self.graph.tensors[x], 128 * (codes[0] == "uint8")
        weights = np.random.default_rng(0).integers(-127, 128, (channels, 3, 3, source.shape[3])) + middle
        step = 3 / source.shape[3] / 128
        operands = [
            x,
            self.tensor(f"{name}/weights", weights.shape, codes[0], step, middle, weights),
            self.tensor(f"{name}/bias", [channels], "int32", step * source.quantization.scale[0], data=[0] * channels),
        ]
        y = self.tensor(name, [*source.shape[:3], channels], *codes)
        return self.operator("CONV_2D", operands, y, schema.Conv2DOptionsT(strideH=1, strideW=1))

    def save(self, path):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        path.write_bytes(builder.Output())
        return path


def classifier(dtype):
    """A convolution with random weights, a max pool, an average pool and a global mean."""
    middle = 128 * (dtype == "uint8")
    net = Builder()
    codes = dtype, 0.05, middle - 20
    x = net.convolve("conv", net.tensor("image", [1, 64, 64, 3], dtype, 1 / 128, middle), 16, codes)
    x = net.pool("MAX_POOL_2D", x, net.tensor("stem", [1, 32, 32, 16], *codes), (3, 3), (2, 2), "SAME", "RELU6")
    x = net.pool("AVERAGE_POOL_2D", x, net.tensor("transition", [1, 16, 16, 16], *codes), (2, 2), (2, 2))
    net.reduce("MEAN", x, net.tensor("head", [1, 16], dtype, 0.02, middle - 128), [1, 2])
    return net


def unet(dtype):
    """Two max pools down, and two resizes up, each joined by the map of its size."""
    middle = 128 * (dtype == "uint8")
    net, codes, skipped = Builder(), (dtype, 0.05, middle - 20), []
    x = net.tensor("image", [1, 48, 48, 3], dtype, 1 / 128, middle)
    for side, channels in [(24, 6), (12, 12)]:
        skipped.append(net.convolve(f"encode_{side}", x, channels, codes))
        y = net.tensor(f"down_{side}", [1, side, side, channels], *codes)
        x = net.pool("MAX_POOL_2D", skipped[-1], y, (2, 2), (2, 2))
    for side, channels, resize in [(24, 12, "RESIZE_NEAREST_NEIGHBOR"), (48, 6, "RESIZE_BILINEAR")]:
        y = net.tensor(f"up_{side}", [1, side, side, channels], *codes)
        x = net.resize(resize, x, y, (side, side), centres=True)
        y = net.tensor(f"join_{side}", [1, side, side, 2 * channels], *codes)
        x = net.operator("CONCATENATION", [x, skipped.pop()], y, schema.ConcatenationOptionsT(axis=3))
        x = net.convolve(f"decode_{side}", x, channels // 2, codes)
    return net


NETWORKS = {"classifier": classifier, "unet": unet}


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=NETWORKS, nargs="?", default="classifier")
    parser.add_argument("--type", choices=["int8", "uint8"], default="int8")
    parser.add_argument("--save", type=Path, metavar="FILE", help="keep the model as this .tflite file")
    args = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder:
        model = NETWORKS[args.network](args.type).save(args.save or Path(folder, "model.tflite"))
        return cli.main(["model", str(model), "--input", str(PHOTO)])


if __name__ == "__main__":
    sys.exit(main())
