"""How exactly and how fast the block runs a layer."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

import alignpool
from alignpool import Device, InputError
from alignpool.model import assumptions
from alignpool.model.layers import Layer, Quantization, Sample, known
from alignpool.model.operations import Array, Regions

ROUNDING_ERROR = 0.5  # LSB, of any quantisation
# In LSB of the coarser of the input and the output. A pool has none of the terms of docs/theory.md that sampling adds.
SAMPLING_ERROR, POOLING_ERROR = 0.1, 0.05


@dataclass(kw_only=True)
class Finding:
    """A layer's line of the report. `bound` is what the verdict promises, and `error` what a check found, in LSB."""

    name: str
    operator: str
    operation: str | None
    input_shape: tuple[int | None, ...] | None
    dtype: str | None
    verdict: str
    bound: float | None = None
    reason: str | None = None
    output_shape: tuple[int, ...] | None = None
    boxes: int | None = None
    runs: int | None = None
    cycles: int | None = None
    error: float | None = None
    notes: list[str]

    @property
    def disagrees(self) -> bool:
        return self.error is not None and self.bound is not None and self.error > self.bound


def _verdict(layer: Layer) -> tuple[str, float]:
    assert layer.operation
    source, target = layer.input, layer.output
    arithmetic = SAMPLING_ERROR if isinstance(layer.operation, Regions) else POOLING_ERROR
    if source is None or target is None:
        roundings = (source is None) + layer.operation.average  # of the input, and of the result
        return "float in this model", roundings * ROUNDING_ERROR + arithmetic
    if source.dtype != target.dtype:
        raise InputError(f"its input is {source.dtype} and its output {target.dtype}; the block keeps the type")
    if source == target and (layer.same_rounding or not layer.operation.average):
        return "exact", 0
    # The block and the runtime each round once, and whole codes differ by a whole number.
    ratio = source.scale / target.scale if source.scale and target.scale else 1
    bound = math.floor(2 * ROUNDING_ERROR + arithmetic * min(max(1, ratio), 256))
    return f"within {bound} LSB", bound


def _codes(layer: Layer, x: Array) -> tuple[Array, Quantization]:
    if layer.input:
        return x, layer.input
    codes, scale, zero_point = alignpool.quantize(x)
    return codes, Quantization("int8", scale, zero_point)


def _error(y: Array, expected: Array, real: Quantization | None) -> float:
    """The largest difference in LSB. If the runtime's result is float, `real` is the quantisation of `y`."""
    if y.size != expected.size:
        raise InputError(
            f"its result has shape {y.shape} by the operator's definition, but {expected.shape} at run time"
        )
    steps = expected / real.scale + real.zero_point if real and real.scale else expected
    return round(float(np.abs(np.subtract(y.ravel(), steps.ravel(), dtype=np.float64)).max()), 3)


class Judge:
    """Runs layers on a device. Cycles do not depend on the values, so a repeat runs on the golden model instead."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._golden = alignpool.open("golden", config=device.config)
        self._cycles: dict[Hashable, int] = {}

    def _run(self, layer: Layer, sample: Sample) -> tuple[Array, int, float | None]:
        assert layer.operation
        x, source = _codes(layer, sample.input)
        target = layer.output or source
        common: dict[str, Any] = {
            "input_scale": source.scale,
            "input_zero_point": source.zero_point,
            "output_scale": target.scale,
            "output_zero_point": target.zero_point,
            "activation": layer.activation,
            "clip": layer.clip,
        }
        key = layer.operation, x.shape, source == target, None if sample.boxes is None else sample.boxes.tobytes()
        device = self._golden if key in self._cycles else self._device
        y = layer.operation.run(device, x, sample.boxes, **common)
        cycles = self._cycles.setdefault(key, device.stats.cycles)
        if sample.expected is None or not y.size:
            return y, cycles, None
        return y, cycles, _error(y, sample.expected, None if layer.output else target)

    def _measure(self, layer: Layer, finding: Finding) -> None:
        samples = layer.samples
        if samples is None:
            if not known(layer.shape) or (isinstance(layer.operation, Regions) and layer.boxes is None):
                finding.notes.append("its size is unknown, so it has no cycles; give --input or --shape")
                return
            samples = [Sample(assumptions.blank(layer.shape, finding.dtype), layer.boxes)]
            if layer.nested:
                finding.notes.append("it lies in a subgraph, and is counted once")
        elif len(samples) != 1:
            finding.notes.append(f"it ran {len(samples)} times on this input")
        runs = [self._run(layer, sample) for sample in samples]
        finding.runs, finding.cycles = len(runs), sum(cycles for _, cycles, _ in runs)
        finding.error = max((error for _, _, error in runs if error is not None), default=None)
        if runs:
            finding.input_shape, finding.output_shape = samples[0].input.shape, runs[0][0].shape
        if isinstance(layer.operation, Regions):
            finding.boxes = sum(len(y) for y, _, _ in runs)

    def judge(self, layer: Layer) -> Finding:
        finding = Finding(
            name=layer.name,
            operator=layer.operator,
            operation=str(layer.operation) if layer.operation else None,
            input_shape=layer.shape,
            dtype=layer.input.dtype if layer.input else "float32" if layer.operation else None,
            verdict="unsupported",
            reason=layer.unsupported,
            notes=list(layer.notes),
        )
        if layer.operation:
            try:
                verdict = _verdict(layer)
                self._measure(layer, finding)
                finding.verdict, finding.bound = verdict
            except InputError as error:
                finding.reason = str(error)
        return finding
