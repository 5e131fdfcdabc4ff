"""The known answers of the self-test: made-up inputs, and the Python API's result on the golden model."""

import math
import zlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import alignpool
from alignpool import Config
from alignpool.compiler.planning import Plan
from alignpool.host.layout import Shape
from alignpool.host.windows import ceil_div
from alignpool.model.operations import Array, Call
from alignpool.spec.descriptor import DESCRIPTOR_BYTES

# Boxes as shares of the image. They halve in size, so that a pyramid's levels take turns, and one hangs over an edge.
_BOXES = np.array([[1, 2, 63, 61], [-2, 30, 29, 63], [40, 7, 57, 21], [21, 33, 29, 42], [50, 50, 54, 53]]) / 64


class Answer(NamedTuple):
    """`boxes` are the words that the block reads, a row for each box. `memory_bytes` is what the test needs."""

    crc: int
    boxes: Array
    memory_bytes: int


def _scrambled(numbers: Array) -> Array:
    numbers = numbers * np.uint32(0x9E3779B1)
    return (numbers ^ numbers >> 15) * np.uint32(0x85EBCA6B) >> 25


def made_up(shape: Shape, seed: int) -> Array:
    """The bytes that the driver's alignpool_answers.c fills an NHWC input with."""
    noise = _scrambled(np.arange(math.prod(shape), dtype=np.uint32) + np.uint32(seed << 28)).reshape(shape)
    return (noise + _scrambled(~np.arange(shape[3], dtype=np.uint32))).astype(np.uint8)


def _boxes(call: Call, plan: Plan) -> Array:
    """K × 5, with corners that a box's words hold exactly."""
    images, rows, columns, _ = plan.input_shapes[0]
    # No bin may take more samples than the block allows, however large the map.
    sides = np.minimum([columns, rows], np.multiply(plan.output_shape[2:0:-1], 32)) / max(call.spatial_scales)
    corners = np.ldexp(np.rint(np.ldexp(_BOXES * np.tile(sides, 2), plan.box_fraction_bits)), -plan.box_fraction_bits)
    return np.column_stack([np.arange(len(corners)) % images, corners])


def answer(call: Call, plan: Plan, dtype: str, config: Config) -> Answer:
    maps = [made_up(shape, seed).view(dtype) for seed, shape in enumerate(plan.input_shapes)]
    boxes = _boxes(call, plan) if plan.box_bytes else np.empty((0, 5))
    with alignpool.open("golden", config=config) as device:
        in_memory = replace(call.updated(layout="NHWC"), input_shapes=plan.input_shapes)
        result = in_memory.on(device, maps, boxes)
    words = np.ldexp(boxes, [0, *[plan.box_fraction_bits] * 4]).astype(np.int32)[:, -plan.box_bytes // 4 :]
    sizes = [*(x.size for x in maps), result.size, plan.scratch_bytes, words.nbytes]
    slots = len(plan.jobs) + sum(ceil_div(size, DESCRIPTOR_BYTES) for size in sizes)
    return Answer(zlib.crc32(result.tobytes()), words, slots * DESCRIPTOR_BYTES)
