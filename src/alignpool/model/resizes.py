"""A resize as the formats give it, by a size or a scale for each axis of a tensor, and the `Call` that computes it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from alignpool import InputError
from alignpool.model.operations import Array, Call, Sizes, joined

PRECISION = 1e-6  # a scale that comes this near to a whole number of cells means that number, as float32 has it


@dataclass(frozen=True, kw_only=True)
class Resize:
    """`coordinates` is the device's, or ONNX's "pytorch_half_pixel" or "half_pixel_symmetric"."""

    mode: str
    coordinates: str
    nearest_rounding: str | None = None
    layout: str = "NCHW"
    antialias: bool = False
    axes: Sizes | None = None
    """By default, all."""
    sizes: Sizes | None = None
    scales: tuple[float, ...] | None = None
    """Of each of `axes`. Where only one of the two is given, the other follows from it."""
    by_size: bool = True
    """Which of the two the layer's operand holds."""

    @property
    def interpolates(self) -> bool:
        return self.mode == "bilinear"

    def __str__(self) -> str:
        return f"{self.mode} resize"

    def by(self, operand: Array) -> "Resize":
        """With the model's sizes or scales. A float32 scale stands for its shortest decimal, such as 0.7."""
        if self.by_size:
            return replace(self, sizes=tuple(np.ravel(operand).tolist()))
        return replace(self, scales=tuple(float(str(scale)) for scale in np.ravel(operand).astype(np.float32)))

    def _along_each_axis(self, shape: Sizes) -> tuple[Sizes, list[float]]:
        """The result's shape, and the scales."""
        axes, amounts = self.axes or range(len(shape)), self.sizes or self.scales or ()
        if len(amounts) != len(axes) or not all(-len(shape) <= axis < len(shape) for axis in axes):
            raise InputError(f"its {'sizes' if self.by_size else 'scales'} do not suit an input of {len(shape)} axes")
        sizes, scales = list(shape), [1.0] * len(shape)
        for place, (axis, amount) in enumerate(zip(axes, amounts, strict=True)):
            cells = amount if self.sizes else np.float32(amount) * np.float32(shape[axis])
            if not (1 <= cells < math.inf or cells == shape[axis]):
                raise InputError(f"it resizes {joined(shape)} {'to' if self.sizes else 'by'} {joined(amounts)}")
            sizes[axis] = math.floor(cells)
            scales[axis] = self.scales[place] if self.scales else amount / max(shape[axis], 1)
        is_copy = not self.sizes and tuple(sizes) == shape  # onnxruntime's reading of scales that change no size
        return tuple(sizes), [1.0] * len(shape) if is_copy else scales

    def _coordinates(self, cells: Sizes, outputs: Sizes, factors: list[float], whole: bool) -> str:
        if self.coordinates == "pytorch_half_pixel":  # a single output lies at 0
            changed = {m == 1 for n, m, s in zip(cells, outputs, factors, strict=True) if n > 1 and s != 1}
            if len(changed) > 1:
                raise InputError("pytorch_half_pixel takes the first cell on one axis, and half pixels on the other")
            return "asymmetric" if True in changed else "half_pixel"
        if self.coordinates == "half_pixel_symmetric":
            if not whole:
                raise InputError("half_pixel_symmetric shifts the samples where a scale gives no whole size")
            return "half_pixel"
        return self.coordinates

    def call(self, shape: Sizes) -> Call:
        sizes, scales = self._along_each_axis(shape)
        changed = {axis for axis, size in enumerate(shape) if size and (sizes[axis], scales[axis]) != (size, 1)}
        rank, last = len(shape), len(shape) - 1
        if rank == 4 and changed <= {1, 2} and (1 in changed or self.layout == "NHWC"):
            layout, maps, spatial = "NHWC", shape, [1, 2]
        elif rank == 3 and changed <= {last}:  # a 1-D resize works on a map of one row
            layout, maps, spatial = "NCHW", (*shape[:2], 1, shape[2]), [last]
        elif rank > 1 and changed <= {last - 1, last}:
            batch = shape[0] if rank > 2 else 1
            layout, maps, spatial = "NCHW", (batch, math.prod(shape[1:-2]), *shape[-2:]), [last - 1, last]
        else:
            raise InputError(f"it resizes axes {sorted(changed)} of {rank}; the block resizes a map's rows and columns")
        cells, outputs = (tuple([1, *(each[axis] for axis in spatial)][-2:]) for each in (shape, sizes))
        factors = [1.0, *(scales[axis] for axis in spatial)][-2:]
        if self.antialias and min(factors) < 1:
            raise InputError("it shrinks with antialiasing, which the block does not do")
        exact = [math.isclose(n * s, m, rel_tol=PRECISION) for n, m, s in zip(cells, outputs, factors, strict=True)]
        coordinates = self._coordinates(cells, outputs, factors, all(exact))
        call = Call("resize", {"mode": self.mode, "coordinates": coordinates, "layout": layout}, [maps], sizes)
        if self.mode == "nearest":
            usual = "floor" if coordinates == "asymmetric" else "half_up"
            call = call.updated(nearest_rounding=self.nearest_rounding or usual)
        if all(exact) or coordinates == "align_corners":
            return call.updated(output_size=outputs)
        # The device takes floor(cells × scale) in float64, which must not fall short of the model's size.
        factors = [
            s if n * s >= m else math.nextafter(m / n, math.inf)
            for n, m, s in zip(cells, outputs, factors, strict=True)
        ]
        return call.updated(scale_factor=factors)
