"""From a layer to its `Finding`, by running it on a device."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import alignpool
from alignpool import Device, InputError
from alignpool.host.session import Stats
from alignpool.model import assumptions, calls, verdicts
from alignpool.model.findings import VARIES, Finding
from alignpool.model.layers import Layer, Sample, Shape
from alignpool.model.operations import Array, Call, Sizes
from alignpool.model.regions import Regions
from alignpool.spec.formats import MAX_COORDINATE

# The device's arguments, in the words of any model. A format adds its own.
TERMS = {
    "input_scale": "the input's scale",
    "output_scale": "the output's scale",
    "input_zero_point": "the input's zero point",
    "output_zero_point": "the output's zero point",
    "output_size": "the output's size",
    "scale_factor": "the scale",
    "spatial_scales": "spatial_scale",
}


class _Run(NamedTuple):
    call: Call
    shape: Sizes
    stats: Stats
    errors: verdicts.Errors | None


def _total(counts: Sequence[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))


def _sized(finding: Finding, layer: Layer) -> None:
    """Shapes and bytes from the layer's tensors alone, in the model's own types."""
    runs = [[*layer.maps, layer.output]]
    if layer.samples is not None:
        runs = [
            [replace(tensor, shape=np.shape(x)) for tensor, x in zip(runs[0], [*maps, np.asarray(y)], strict=True)]
            for maps, _, y in layer.samples
        ]
    if runs:
        finding.input_shape, finding.output_shape = runs[0][0].shape, runs[0][-1].shape
    finding.bytes_read = _total([x.bytes for run in runs for x in run[:-1]])
    finding.bytes_written = _total([run[-1].bytes for run in runs])


def _good_boxes(finding: Finding, operation: Regions, sample: Sample) -> Sample:
    """The Python API refuses a box that the block would flag, but one such box must not hide the whole layer."""
    maps, boxes, expected = sample
    if boxes is None:
        raise InputError(f"its input has {maps[0].ndim} axes; it must have four")
    good = (np.abs(boxes[:, 1:]) * max(1, *operation.spatial_scales) <= MAX_COORDINATE).all(1)
    if operation.aligned or operation.canonical:
        good &= (boxes[:, 3:] >= boxes[:, 1:3]).all(1)
    if not good.all():
        finding.notes.append(
            f"it leaves out {np.sum(~good)} of {len(boxes)} boxes for being inverted or past ±{MAX_COORDINATE:,}, "
            f"such as box {good.argmin()}; the block flags such a box"
        )
    return Sample(maps, boxes[good], None if expected is None else expected[good])


def _blank_maps(layer: Layer, shapes: Iterable[Shape | None]) -> list[Array]:
    """Codes of zero. Counts do not depend on the values."""
    return [assumptions.blank(shape, layer.maps[0].dtype if calls.sources(layer) else "int8") for shape in shapes]


def _samples(finding: Finding, layer: Layer) -> list[Sample] | None:
    if (samples := layer.samples) is None:
        if not layer.is_sized:
            remedy = "--input" if layer.varies else "--input or --shape"
            finding.notes.append(f"its size is unknown, so it has no cycles; give {remedy}")
            return None
        samples = [Sample(_blank_maps(layer, [x.shape for x in layer.maps]), layer.operand)]
        if layer.route:
            finding.notes.append("it lies in a subgraph, and is counted once")
    elif len(samples) != 1:
        finding.notes.append(f"it ran {len(samples)} times on this input")
    if not all(np.isfinite(x).all() for sample in layer.samples or () for x in sample.maps):
        finding.notes.append("it is not checked, as its input holds an infinity or a NaN, which no code stands for")
        samples = [Sample(_blank_maps(layer, [x.shape for x in maps]), operand) for maps, operand, _ in samples]
    if isinstance(layer.operation, Regions):
        return [_good_boxes(finding, layer.operation, sample) for sample in samples]
    return samples


class Judge:
    """Runs layers on a device. Counts do not depend on the values, so a repeat runs on the golden model instead."""

    def __init__(self, device: Device, runtime: str, terms: Mapping[str, str]) -> None:
        self._device, self._runtime, self._terms = device, runtime, {**TERMS, **terms}
        self._golden = alignpool.open("golden", config=device.config)
        self._stats: dict[Hashable, Stats] = {}

    def _run(self, layer: Layer, sample: Sample) -> _Run:
        maps, codes = sample.maps, calls.sources(layer)
        shapes = tuple(x.shape for x in maps)
        reported = calls.call_of(layer, shapes, sample.operand, codes)
        if not codes:
            codes = [calls.spanning(maps)] * len(maps)
        if maps[0].dtype.kind == "f":
            maps = [alignpool.quantize(x, codes[0].scale, codes[0].zero_point)[0] for x in maps]
        call, target = calls.call_of(layer, shapes, sample.operand, codes), calls.target(layer, codes)
        key = repr(layer.operation), shapes, set(codes) == {target}, np.asarray(sample.operand, np.float64).tobytes()
        device = self._golden if key in self._stats else self._device
        result = call.run(device, maps, sample.operand)
        stats = self._stats.setdefault(key, device.stats)
        if not stats.cycles:  # the golden model has no bus, so the codes' own sizes stand in
            stats = replace(stats, bytes_read=sum(x.size for x in maps), bytes_written=result.size)
        return _Run(reported, result.shape, stats, verdicts.check(layer, call, sample, result, target))

    def _measure(self, finding: Finding, layer: Layer, samples: Sequence[Sample]) -> None:
        runs = [self._run(layer, sample) for sample in samples]
        finding.runs, finding.cycles = len(runs), sum(run.stats.cycles for run in runs)
        finding.bytes_read = sum(run.stats.bytes_read for run in runs)
        finding.bytes_written = sum(run.stats.bytes_written for run in runs)
        if isinstance(layer.operation, Regions):
            finding.boxes = sum(run.shape[0] for run in runs)
        errors = [run.errors for run in runs if run.errors]
        finding.error = max((each.block for each in errors), default=None)
        finding.runtime_error = max((each.runtime for each in errors if each.runtime is not None), default=None)
        if finding.runtime_error is not None and layer.runtime_fault:
            finding.notes.append(
                f"{self._runtime} is {finding.runtime_error:.3g} LSB from the operator's definition, as "
                f"{layer.runtime_fault.cause}; the error shown is the block's from that definition"
            )
        if runs:
            finding.call, finding.output_shape = replace(runs[0].call, output_shape=runs[0].shape), runs[0].shape
            finding.varies |= any(run.call != runs[0].call for run in runs)
        elif layer.is_sized:  # in a branch that this input did not take
            shapes = [tuple(filter(None, x.shape or ())) for x in layer.maps]
            finding.call = calls.call_of(layer, shapes, layer.operand, calls.sources(layer))

    def judge(self, layer: Layer) -> Finding:
        finding = Finding(
            name=layer.name,
            operator=layer.operator,
            operation=str(layer.operation) if layer.operation else None,
            inputs=[each.name for each in layer.maps + layer.operands * isinstance(layer.operation, Regions)],
            output=layer.output.name,
            input_shape=layer.maps[0].shape,
            output_shape=layer.output.shape,
            dtype=layer.maps[0].dtype,
            reason=layer.unsupported,
            varies=layer.varies,
            notes=list(layer.notes),
        )
        _sized(finding, layer)
        if layer.operation:
            try:
                verdict = verdicts.verdict(layer)
                if (samples := _samples(finding, layer)) is not None:
                    self._measure(finding, layer, samples)
                finding.verdict, finding.bound = verdict
                if finding.varies:
                    finding.notes.append(f"{VARIES}; `alignpool compile` leaves it out")
            except InputError as error:
                named = r"\b(\w+_\w+|\w+(?= is | makes | [(\d]))"  # an argument's name, and not the same word in prose
                finding.reason = re.sub(named, lambda word: self._terms.get(word[0], word[0]), str(error))
        return finding
