"""What a reader tells about a model, whatever its format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from alignpool import InputError
from alignpool.model.operations import Array, Operation

Shape = tuple[int | None, ...]  # None is a size that the file does not give

CUSTOM_POOL = "(?i)pool|roi_?align|reduce_?window"  # operators worth a line in the report, though the block lacks them


def known(shape: Shape | None) -> bool:
    return shape is not None and None not in shape


def spell(shape: Sequence[int | None] | None) -> str:
    return "?" if shape is None else "×".join("?" if size is None else str(size) for size in shape)


class Quantization(NamedTuple):
    """A tensor of codes. A max pool on bare codes has no scale."""

    dtype: str
    scale: float | None = None
    zero_point: int = 0

    @classmethod
    def checked(cls, dtype: str, scales: Array | None = None, zero_points: Array | None = None) -> "Quantization":
        if dtype not in ("int8", "uint8"):
            raise InputError(f"its codes are {dtype}; the block takes int8 and uint8")
        if scales is None:
            return cls(dtype)
        scale, zero_point = np.unique(scales), np.unique(0 if zero_points is None else zero_points)
        if scale.size != 1 or zero_point.size != 1:
            raise InputError("it is quantised per channel; the block takes one scale and zero point for a tensor")
        return cls(dtype, float(scale[0]), int(zero_point[0]))


class Sample(NamedTuple):
    """One execution of a layer. Boxes are K × 5, and `expected` is the runtime's result."""

    input: Array
    boxes: Array | None = None
    expected: Array | None = None


@dataclass(kw_only=True)
class Layer:
    """A layer has an `operation` unless it is `unsupported`, and is float in the model unless it has an `output`."""

    name: str
    operator: str
    place: Any
    """The reader's way back to the layer."""
    nested: bool = False
    shape: Shape | None = None
    operation: Operation | None = None
    unsupported: str | None = None
    input: Quantization | None = None
    output: Quantization | None = None
    activation: str | None = None
    clip: tuple[int, int] | None = None
    same_rounding: bool = False
    """The model's runtime rounds this average exactly as the block does."""
    boxes: Array | None = None
    box_count: int | None = None
    samples: list[Sample] | None = None
    """Every execution in a run of the model, if the run could show them."""
    notes: list[str] = field(default_factory=list)


class Input(NamedTuple):
    name: str
    shape: Shape | None
    dtype: np.dtype[Any]
    quantization: Quantization | None = None


class Model(Protocol):
    runtime: str
    inputs: list[Input]

    def layers(self, shapes: Mapping[str, Shape | None]) -> list[Layer]:
        """The layers in the file's order, given the shape of every input."""

    def run(self, layers: Sequence[Layer], feeds: Mapping[str, Array]) -> list[list[Sample] | None]:
        """Run the model once, and return each layer's `samples`."""
