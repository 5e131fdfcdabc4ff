"""A tiny quantised model, which `alignpool compile` turns into a self-test for the firmware."""

from pathlib import Path

import onnx

from alignpool import cli
from alignpool.spec.config import Config
from alignpool.support.tools import BuildError

MODEL = """
<ir_version: 9, opset_import: ["" : 19]>
tiny (int8[1, 6, 12, 12] image, float[K, 4] boxes, int64[K] images) => (int8[K, 6, 3, 3] heads)
<float step = {0.05}, float finer = {0.03}, int8 zero = {-7}, float[4] scales = {1, 1, 1.5, 2}>
{
  pooled = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (image)
  coarse = DequantizeLinear (pooled, step, zero)
  fine = Resize <mode = "linear"> (coarse, , scales)
  codes = QuantizeLinear (fine, finer, zero)
  map = DequantizeLinear (codes, finer, zero)
  aligned = RoiAlign <output_height = 3, output_width = 3, spatial_scale = 0.25> (map, boxes, images)
  heads = QuantizeLinear (aligned, step, zero)
}
"""


def write_sources(folder: Path, config: Config) -> None:
    """tiny_layers.h, tiny_layers.c and tiny_self_test.c, for that build."""
    onnx.save(onnx.parser.parse_model(MODEL), path := folder / "tiny.onnx")
    build = ["--lanes", config.lanes, "--pixel-cache", config.pixel_cache_bytes // 1024]
    if cli.main(list(map(str, ["compile", path, "-o", folder, "--device", "golden", *build]))):
        raise BuildError(f"{path} could not be compiled")
