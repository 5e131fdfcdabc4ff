"""How exactly the block runs a layer: what it promises, and what a check against the runtime finds."""

import math
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from alignpool import InputError
from alignpool.host import numerics
from alignpool.model import calls, definitions
from alignpool.model.layers import Layer, Quantization, Sample
from alignpool.model.operations import Array, Call
from alignpool.model.pools import Adaptive, Global, Window
from alignpool.model.regions import Regions
from alignpool.model.resizes import Resize

ROUNDING_ERROR = 0.5  # LSB, of any quantisation
# In LSB of the coarser of the input and the output. A pool has none of the terms of docs/theory.md that sampling adds.
SAMPLING_ERROR, POOLING_ERROR = 0.1, 0.05


class Errors(NamedTuple):
    """In LSB. Where the runtime is wrong, both are from the definition; otherwise the block's is from the runtime."""

    block: float
    runtime: float | None = None


def verdict(layer: Layer) -> tuple[str, float]:
    """The verdict, and the bound on the error that it stands for."""
    operation, sources, target = layer.operation, calls.sources(layer), layer.output.quantization
    samples = isinstance(operation, Regions | Resize) and operation.interpolates
    rounds = samples or (isinstance(operation, Window | Adaptive | Global) and operation.average)
    arithmetic = SAMPLING_ERROR if samples else POOLING_ERROR
    if not sources or target is None:
        return "float in this model", ((not sources) + rounds) * ROUNDING_ERROR + arithmetic
    if set(sources) == {target} and (layer.same_rounding or not rounds):
        return "exact", 0
    # The block and the runtime each round once, and whole codes differ by a whole number.
    ratio = max(source.scale or 1 for source in sources) / (target.scale or 1)
    bound = math.floor(2 * ROUNDING_ERROR + arithmetic * min(max(1, ratio), 256))
    return f"within {bound} LSB", bound


def _distance(steps: Array, others: Array) -> float:
    """The largest difference in LSB. Results of different sizes differ by all that 8 bits can."""
    if steps.size != others.size:
        return 255
    return round(float(np.abs(np.subtract(steps.ravel(), others.ravel(), dtype=np.float64)).max()), 3)


def _steps(values: Array, codes: Quantization) -> Array:
    return np.asarray(np.divide(values, codes.scale or 1, dtype=np.float64) + codes.zero_point)


def _outputs(layer: Layer, reals: Array, target: Quantization) -> Array:
    """What a faultless runtime would make of a real result, in steps of the output."""
    low, high = numerics.bounds(np.dtype(target.dtype), target.scale, target.zero_point, layer.activation, layer.clip)
    steps = _steps(reals, target).clip(low, high)
    return np.rint(steps) if layer.output.quantization else steps


def _error_but_for_ties(result: Array, theirs: Array, readings: Iterable[Array], bound: float) -> float | None:
    """The block's error, if each of its outputs and each of the runtime's is near that of one of these readings."""
    both, distances = np.stack([result.ravel(), theirs.ravel()]), np.full((2, 1), np.inf)
    for reading in readings:
        distances = np.minimum(distances, np.abs(both - reading.ravel()))
        if distances.max() <= bound:
            return round(float(distances[0].max()), 3)
    return None


def check(layer: Layer, call: Call, sample: Sample, result: Array, target: Quantization) -> Errors | None:
    """Compare the block's result with the runtime's. Only a known fault of the runtime calls in the definition."""
    if sample.expected is None or not result.size:
        return None
    theirs = sample.expected if layer.output.quantization else _steps(sample.expected, target)
    error, (_, bound) = _distance(result, theirs), verdict(layer)
    same_size = result.size == theirs.size
    if error > bound and (fault := layer.runtime_fault):
        maps = [
            tensor.quantization.real(x) if tensor.quantization else x.astype(np.float64)
            for tensor, x in zip(layer.maps, sample.maps, strict=True)
        ]
        boxes = np.asarray(sample.operand, np.float64)
        exact = _outputs(layer, definitions.meaning(call, maps, boxes), target)
        own: float | None = _distance(result, exact)
        if fault.at_ties:
            near = (_outputs(layer, reals, target) for reals in definitions.near_meanings(call, maps, boxes))
            own = _error_but_for_ties(result, theirs, chain([exact], near), bound) if same_size else None
        if own is not None and own <= bound:
            return Errors(own, _distance(theirs, exact))
    if not same_size:
        raise InputError(f"its result has shape {result.shape} by its definition, but {theirs.shape} at run time")
    return Errors(error)
