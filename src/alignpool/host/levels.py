"""From a box operator's arguments to one job per feature map, and the boxes that they share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from alignpool.host import arguments, factors, numerics
from alignpool.host import boxes as box_lists
from alignpool.host.arguments import Codes
from alignpool.host.numerics import Common
from alignpool.spec import formats
from alignpool.spec.backend import Bytes
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Axis, Boxes, Job, Kind
from alignpool.spec.errors import InputError

MIN_SPATIAL_SCALE, MAX_SPATIAL_SCALE = 2**-8, 4096
MAX_CANONICAL_LEVEL = 32
MAX_SHORT_BINS = 64  # of a box, per axis: a build without long windows may be one that takes no more
_INPUT_DEFAULTS = {"input_scale": None, "input_zero_point": 0}


@dataclass(frozen=True)
class Level:
    """A feature map, and its job without addresses, counts or tiling. `pixels` starts at row `top`, column `left`."""

    job: Job
    pixels: Bytes
    scale: tuple[float, float]
    top: int = 0
    left: int = 0


def sampling(sampling_ratio: object, aligned: object) -> Boxes:
    """RoiAlign's fields of a job."""
    y, x = arguments.pair(arguments.integer, "sampling_ratio", sampling_ratio, -np.inf, formats.MAX_SAMPLES)
    return Boxes(y_samples=max(y, 0), x_samples=max(x, 0), aligned=arguments.flag("aligned", aligned))


def spatial_scale(scale: object) -> tuple[float, float]:
    return arguments.pair(arguments.real, "spatial_scale", scale, MIN_SPATIAL_SCALE, MAX_SPATIAL_SCALE)


def level(
    config: Config, input: Codes, kind: Kind, average: bool, output_size: object, scale: object, common: Common
) -> Level:
    if not config.roi:
        raise InputError("this build has the pooling engine only, without RoiAlign and RoiPool")
    _, height, width, _ = input.shape
    if max(height, width) > config.max_size:
        raise InputError(f"input is {height} × {width}; the limit for boxes is {config.max_size} each way")
    rows, columns = arguments.pair(arguments.integer, "output_size", output_size, 1, formats.MAX_BINS)
    if max(rows, columns) > MAX_SHORT_BINS and not config.long_windows:
        arguments.refuse("output_size", output_size, f"at most {MAX_SHORT_BINS} in a build that lacks long_windows")
    job = numerics.template(config, input.dtype, kind, average, "half_away", common)
    return Level(
        replace(job, y=Axis(size=height, outputs=rows), x=Axis(size=width, outputs=columns)),
        input.view(np.uint8),
        spatial_scale(scale),
    )


def maps(inputs: Any, layout: str) -> list[Codes]:
    """The feature maps of a pyramid, in NHWC order."""
    if not isinstance(inputs, list | tuple) or not inputs:
        raise InputError("inputs must be a list of one or more feature maps")
    tensors = [arguments.tensor(f"inputs[{index}]", input, layout) for index, input in enumerate(inputs)]
    kinds = [f"{len(tensor)} images of {tensor.shape[3]} {tensor.dtype} channels" for tensor in tensors]
    for index, kind in enumerate(kinds):
        if kind != kinds[0]:
            raise InputError(f"inputs[{index}] has {kind}, but inputs[0] has {kinds[0]}")
    return tensors


def per_level(name: str, value: Any, count: int) -> list[Any]:
    if not arguments.is_sequence(value) or len(value) != count:
        arguments.refuse(name, value, f"a list with one value for each of the {count} maps")
    return list(value)


def _shared_or_per_level(name: str, value: Any, count: int) -> list[Any]:
    values = list(value) if arguments.is_sequence(value) else [value]
    return values * count if len(values) == 1 else per_level(name, value, count)


def quantisations(common: Common, count: int) -> list[Common]:
    """`common` for each map of a pyramid, with its own input scale and zero point."""
    given: dict[str, Any] = {name: common.get(name, default) for name, default in _INPUT_DEFAULTS.items()}
    scales, zero_points = (_shared_or_per_level(name, value, count) for name, value in given.items())
    for name, values in [("scale", scales), ("zero_point", zero_points)]:
        if common.get(f"output_{name}") is None and not all(np.array_equal(value, values[0]) for value in values):
            raise InputError(f"input_{name} differs between the maps, so output_{name} is required")
    return [
        {**common, "input_scale": scale, "input_zero_point": zero_point}
        for scale, zero_point in zip(scales, zero_points, strict=True)
    ]


def canonical_cells(canonical_size: object, canonical_level: object) -> float:
    """The side, in a map's cells, from which a box takes that map rather than a finer one."""
    size = arguments.real("canonical_size", canonical_size, 1 / formats.MAX_COORDINATE, formats.MAX_COORDINATE)
    return size / 2 ** arguments.real("canonical_level", canonical_level, -MAX_CANONICAL_LEVEL, MAX_CANONICAL_LEVEL)


def with_boxes(
    config: Config, levels: Sequence[Level], boxes: object, fields: Boxes, canonical: float | None = None
) -> tuple[list[Level], box_lists.BoxList]:
    """The levels that can take a box, finest first and with their box fields set, and the encoded boxes."""
    by_density = {level.scale[0] * level.scale[1]: level for level in reversed(levels)}  # of equals, the first stays
    densities = sorted(by_density, reverse=True)
    largest = max(level.scale[0] for level in levels), max(level.scale[1] for level in levels)
    exponents = factors.box_exponent(largest[0]), factors.box_exponent(largest[1])
    areas = [0, 0]
    if canonical is not None:
        steps = [factors.area_field(canonical**2 / density, sum(exponents)) for density in densities[1:]]
        areas = [0, *steps, factors.NO_AREA_LIMIT]
    ready = []
    for index, density in enumerate(densities):
        level = by_density[density]
        own = replace(
            fields,
            y_scale=factors.scale_field(level.scale[0], exponents[0]),
            x_scale=factors.scale_field(level.scale[1], exponents[1]),
            levelled=canonical is not None,
            least_area=areas[index],
            area_limit=areas[index + 1],
        )
        ready.append(replace(level, job=replace(level.job, boxes=own)))
    rows = box_lists.table(boxes, len(levels[0].pixels))
    return ready, box_lists.encode(config, rows, [level.job for level in ready], largest, exponents)
