"""Stand-ins for the modules of `torch.nn` and `torchvision.ops`. Each is a subclass that changes only `forward`."""

import itertools
from functools import partial
from typing import Any

from torch import Tensor, nn
from torchvision import ops
from torchvision.ops import poolers

from alignpool import Device, InputError
from alignpool.torch import functional
from alignpool.torch.accelerator import current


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


class RoIAlign(ops.RoIAlign):
    def forward(self, input: Tensor, rois: functional.Boxes) -> Tensor:
        return functional.roi_align(
            input, rois, self.output_size, self.spatial_scale, self.sampling_ratio, self.aligned
        )


class RoIPool(ops.RoIPool):
    def forward(self, input: Tensor, rois: functional.Boxes) -> Tensor:
        return functional.roi_pool(input, rois, self.output_size, self.spatial_scale)


class MultiScaleRoIAlign(ops.MultiScaleRoIAlign):
    """All levels share one quantisation, and the block picks each box's level."""

    scales: Any
    map_levels: Any

    def _spatial_scales(self, maps: list[Tensor], image_shapes: list[tuple[int, int]]) -> list[float]:
        if self.scales is None or self.map_levels is None:
            self.scales, self.map_levels = poolers._setup_scales(
                maps, image_shapes, self.canonical_scale, self.canonical_level
            )
        return self.scales

    def forward(self, x: dict[str, Tensor], boxes: list[Tensor], image_shapes: list[tuple[int, int]]) -> Tensor:
        maps = [value for name, value in x.items() if name in self.featmap_names]
        scales = self._spatial_scales(maps, image_shapes)

        def call(device: Device, *codes: Any, **common: Any) -> Any:
            # torchvision takes the maps as neighbouring levels, and leaves zeros for the boxes that then find none.
            if any(fine != 2 * coarse for fine, coarse in itertools.pairwise(scales)):
                raise InputError(f"the maps have the scales {scales}; each must be half of the one before")
            return device.multiscale_roi_align(
                list(codes),
                functional.box_arrays(boxes, len(codes[0])),
                self.output_size,
                scales,
                self.sampling_ratio,
                aligned=False,
                canonical_size=self.canonical_scale,
                canonical_level=self.canonical_level,
                **common,
            )

        original = partial(super().forward, x, boxes, image_shapes)
        return current().run("multiscale_roi_align", maps, original, call)
