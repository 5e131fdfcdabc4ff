"""The `Call` of a `Device` that computes a layer. `pools`, `resizes` and `regions` give it for each kind of layer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alignpool import Device
from alignpool.host.operators import Operators, Result

Array = NDArray[Any]  # of codes, reals or indices
Sizes = tuple[int, ...]
Argument = str | float | Sequence[float] | None


def joined(sizes: Sequence[float]) -> str:
    return "×".join(f"{size:g}" if isinstance(size, float) else str(size) for size in sizes)


@dataclass(frozen=True)
class Call:
    """The method `op` of a `Device`. Its maps have four axes, so a layer's own are reshaped to `input_shapes`."""

    op: str
    arguments: Mapping[str, Argument]
    input_shapes: Sequence[Sizes]
    output_shape: Sizes | None = None
    """The result's shape in the model. With boxes, only a run tells it."""

    @property
    def takes_boxes(self) -> bool:
        return "roi" in self.op

    @property
    def spatial_scales(self) -> list[float]:
        """Of each map, if it takes boxes."""
        return list(np.array(self.arguments.get("spatial_scales", self.arguments.get("spatial_scale")), ndmin=1))

    def updated(self, **arguments: Argument) -> "Call":
        given = {name: value for name, value in arguments.items() if value is not None}
        return replace(self, arguments={**self.arguments, **given})

    def on(self, operators: Operators[Result], maps: Sequence[Array], boxes: Array | None = None) -> Result:
        shaped = [x.reshape(shape) for x, shape in zip(maps, self.input_shapes, strict=True)]
        operands = [shaped if self.op == "multiscale_roi_align" else shaped[0], *[boxes] * self.takes_boxes]
        result: Result = getattr(operators, self.op)(*operands, **self.arguments)
        return result

    def run(self, device: Device, maps: Sequence[Array], boxes: Array | None = None) -> Array:
        y = self.on(device, maps, boxes)
        return y.reshape(self.output_shape or y.shape)
