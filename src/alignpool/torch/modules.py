"""Stand-ins for the modules of `torch.nn` and `torchvision.ops`. Each is a subclass that changes only `forward`."""

import itertools
import math
from dataclasses import replace
from functools import partial

from torch import Tensor, nn
from torchvision import ops
from torchvision.ops import poolers

from alignpool import InputError
from alignpool.model.operations import Call
from alignpool.torch import functional, spatial
from alignpool.torch.accelerator import Boxes, current


class MaxPool1d(nn.MaxPool1d):
    def forward(self, input: Tensor) -> Tensor:
        return functional.max_pool1d(
            input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode, self.return_indices
        )


class MaxPool2d(nn.MaxPool2d):
    def forward(self, input: Tensor) -> Tensor:
        return functional.max_pool2d(
            input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode, self.return_indices
        )


class AvgPool1d(nn.AvgPool1d):
    def forward(self, input: Tensor) -> Tensor:
        return functional.avg_pool1d(
            input, self.kernel_size, self.stride, self.padding, self.ceil_mode, self.count_include_pad
        )


class AvgPool2d(nn.AvgPool2d):
    def forward(self, input: Tensor) -> Tensor:
        return functional.avg_pool2d(
            input,
            self.kernel_size,
            self.stride,
            self.padding,
            self.ceil_mode,
            self.count_include_pad,
            self.divisor_override,
        )


class AdaptiveMaxPool1d(nn.AdaptiveMaxPool1d):
    def forward(self, input: Tensor) -> Tensor:
        return functional.adaptive_max_pool1d(input, self.output_size, self.return_indices)


class AdaptiveMaxPool2d(nn.AdaptiveMaxPool2d):
    def forward(self, input: Tensor) -> Tensor:
        return functional.adaptive_max_pool2d(input, self.output_size, self.return_indices)


class AdaptiveAvgPool1d(nn.AdaptiveAvgPool1d):
    def forward(self, input: Tensor) -> Tensor:
        return functional.adaptive_avg_pool1d(input, self.output_size)


class AdaptiveAvgPool2d(nn.AdaptiveAvgPool2d):
    def forward(self, input: Tensor) -> Tensor:
        return functional.adaptive_avg_pool2d(input, self.output_size)


def _upsampled(module: nn.Upsample, input: Tensor) -> Tensor:
    return spatial.interpolate(
        input, module.size, module.scale_factor, module.mode, module.align_corners, module.recompute_scale_factor
    )


class Upsample(nn.Upsample):
    forward = _upsampled


class UpsamplingNearest2d(nn.UpsamplingNearest2d):
    forward = _upsampled


class UpsamplingBilinear2d(nn.UpsamplingBilinear2d):
    forward = _upsampled


class RoIAlign(ops.RoIAlign):
    def forward(self, input: Tensor, rois: Boxes) -> Tensor:
        return functional.roi_align(
            input, rois, self.output_size, self.spatial_scale, self.sampling_ratio, self.aligned
        )


class RoIPool(ops.RoIPool):
    def forward(self, input: Tensor, rois: Boxes) -> Tensor:
        return functional.roi_pool(input, rois, self.output_size, self.spatial_scale)


class MultiScaleRoIAlign(ops.MultiScaleRoIAlign):
    """All levels share one quantisation, and the block picks each box's level."""

    scales: list[float] | None
    map_levels: poolers.LevelMapper | None

    def _spatial_scales(self, maps: list[Tensor], image_shapes: list[tuple[int, int]]) -> list[float]:
        if self.scales is None or self.map_levels is None:
            self.scales, self.map_levels = poolers._setup_scales(
                maps, image_shapes, self.canonical_scale, self.canonical_level
            )
        return self.scales or []

    def forward(self, x: dict[str, Tensor], boxes: list[Tensor], image_shapes: list[tuple[int, int]]) -> Tensor:
        maps = [value for name, value in x.items() if name in self.featmap_names]
        scales = self._spatial_scales(maps, image_shapes)
        # torchvision takes the maps as neighbouring levels, from the first one's scale to the last one's.
        # A map beyond that many gets no box.
        levels = round(math.log2(scales[0] / scales[-1])) + 1

        def plan() -> Call:
            if levels < 1 or any(fine != 2 * coarse for fine, coarse in itertools.pairwise(scales[:levels])):
                raise InputError(f"the maps have the scales {scales}; each must be half of the one before")
            return replace(
                functional.regions(self.output_size, *scales[:levels]),
                sampling_ratio=self.sampling_ratio,
                canonical=(self.canonical_scale, self.canonical_level),
            ).call(*(each.shape for each in maps[:levels]))

        original = partial(super().forward, x, boxes, image_shapes)
        return current().run("multiscale_roi_align", maps[: max(levels, 1)], original, plan, boxes)
