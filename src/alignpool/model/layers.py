"""What a reader tells about a model, whatever its format."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from alignpool import InputError
from alignpool.model.operations import Array
from alignpool.model.pools import Adaptive, Global, Window
from alignpool.model.regions import Regions
from alignpool.model.resizes import Resize

Shape = tuple[int | None, ...]  # None is a size that the file does not give
Route = tuple[tuple[int, int], ...]  # the way into nested subgraphs, by the indices of nodes and of their branches
Operation = Window | Adaptive | Global | Regions | Resize

# Operators that get a line in the report, whether or not the block has them.
SPATIAL = "(?i)pool|roi_?align|reduce_?window|resize|upsampl|interpolat|grid_?sampl|depth_?to_?space|space_?to_?depth"
UNFOLDED_PAD = "the pad before it cannot serve as its own padding, so it reads the padded tensor"


def known(shape: Shape | None) -> bool:
    return shape is not None and None not in shape


def spell(shape: Sequence[int | None] | None) -> str:
    return "?" if shape is None else "×".join("?" if size is None else str(size) for size in shape)


class Quantization(NamedTuple):
    """A tensor of codes. A max pool or a resize on bare codes has no scale."""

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

    def real(self, codes: Array | float) -> Array:
        return np.asarray(np.subtract(codes, self.zero_point, dtype=np.float64) * (self.scale or 1))

    @property
    def span(self) -> Array:
        """The least and the greatest real value."""
        return self.real(np.array([np.iinfo(self.dtype).min, np.iinfo(self.dtype).max]))


@dataclass
class Tensor:
    """A tensor of the model. Without a quantisation it is float, or of a type that the block does not take."""

    name: str
    shape: Shape | None = None
    dtype: str = "float32"
    quantization: Quantization | None = None
    index: int | None = None
    """In a format that numbers its tensors."""

    @property
    def bytes(self) -> int | None:
        if self.shape is None or not known(self.shape):
            return None
        return math.prod(size or 0 for size in self.shape) * np.dtype(self.dtype).itemsize


class Sample(NamedTuple):
    """One execution of a layer. `operand` is as in `Layer`, and `expected` is the runtime's result."""

    maps: Sequence[Array]
    operand: Array | None = None
    expected: Array | None = None


class Fault(NamedTuple):
    """Why a runtime's result is known to depart from a layer's definition.

    One that strikes `at_ties` explains only the outputs that change when a position moves by a hair.
    """

    cause: str
    at_ties: bool = False


WRONG_NEIGHBOUR = Fault("its float32 positions pick a neighbouring cell at some sizes", at_ties=True)


@dataclass(kw_only=True)
class Layer:
    """A layer has an `operation` unless it is `unsupported`. It has one map, unless it pools from a pyramid."""

    name: str
    operator: str
    maps: list[Tensor]
    output: Tensor
    operands: list[Tensor] = field(default_factory=list)
    """The tensors that hold its boxes, or the sizes or scales of a resize."""
    operand: Array | None = None
    """Their values, if they are constant or assumed. Boxes are K × 5."""
    route: Route = ()
    operation: Operation | None = None
    unsupported: str | None = None
    activation: str | None = None
    clip: tuple[int, int] | None = None
    same_rounding: bool = False
    """The model's runtime rounds this average exactly as the block does."""
    varies: bool = False
    """Its size follows from the values that the model is given, and not from their shape alone."""
    runtime_fault: Fault | None = None
    samples: list[Sample] | None = None
    """Every execution in a run of the model, if the run could show them."""
    notes: list[str] = field(default_factory=list)

    @property
    def is_sized(self) -> bool:
        """Whether its call is known without a run. Boxes are no part of that."""
        lacks_amounts = isinstance(self.operation, Resize) and bool(self.operands) and self.operand is None
        return all(known(x.shape) for x in self.maps) and not lacks_amounts


class Model(Protocol):
    runtime: str
    inputs: list[Tensor]
    terms: Mapping[str, str]
    """The format's words for the device's arguments."""

    def layers(self, shapes: Mapping[str, Shape | None]) -> list[Layer]:
        """The layers in the file's order, given the shape of every input."""

    def run(self, layers: Sequence[Layer], feeds: Mapping[str, Array]) -> list[list[Sample] | None]:
        """Run the model once, and return each layer's `samples`."""
