"""A box operator as the formats give it, and the `Call` that computes it."""

import math
from dataclasses import dataclass, replace

from alignpool import InputError
from alignpool.model.operations import Call, Sizes, joined


@dataclass(frozen=True, kw_only=True)
class Regions:
    """RoiAlign or RoiPool on an NCHW map. With `canonical`, FPN's size and level, each scale has a map of its own."""

    output_size: Sizes
    spatial_scales: tuple[float, ...]
    roi_pool: bool = False
    mode: str = "avg"
    sampling_ratio: int = 0
    aligned: bool = False
    canonical: tuple[float, int] | None = None

    def __post_init__(self) -> None:
        if not all(0 < scale < math.inf for scale in self.spatial_scales):
            raise InputError(f"its spatial scale is {joined(self.spatial_scales)}")

    @property
    def interpolates(self) -> bool:
        return not self.roi_pool

    def __str__(self) -> str:
        name = "RoiPool" if self.roi_pool else f"{'aligned ' * self.aligned}{'max ' * (self.mode == 'max')}RoiAlign"
        scales = len(self.spatial_scales)
        where = f"{scales} level{'s' * (scales > 1)}" if self.canonical else f"scale {self.spatial_scales[0]:g}"
        return f"{name} {joined(self.output_size)}, {where}"

    def call(self, *shapes: Sizes) -> Call:
        call = Call("roi_pool", {"output_size": self.output_size, "layout": "NCHW"}, shapes)
        if self.roi_pool:
            return call.updated(spatial_scale=self.spatial_scales[0])
        call = call.updated(sampling_ratio=self.sampling_ratio, aligned=self.aligned)
        if not self.canonical:
            return replace(call, op="roi_align").updated(spatial_scale=self.spatial_scales[0], mode=self.mode)
        size, level = self.canonical
        call = call.updated(spatial_scales=self.spatial_scales, canonical_size=size, canonical_level=level)
        return replace(call, op="multiscale_roi_align")
