"""Stand-ins for PyTorch's pools and torchvision's RoI operators, which run on the block. See docs/pytorch.md."""

from alignpool.torch.accelerator import Accelerator
from alignpool.torch.functional import (
    adaptive_avg_pool1d,
    adaptive_avg_pool2d,
    adaptive_max_pool1d,
    adaptive_max_pool2d,
    avg_pool1d,
    avg_pool2d,
    max_pool1d,
    max_pool2d,
    roi_align,
    roi_pool,
)
from alignpool.torch.modules import (
    AdaptiveAvgPool1d,
    AdaptiveAvgPool2d,
    AdaptiveMaxPool1d,
    AdaptiveMaxPool2d,
    AvgPool1d,
    AvgPool2d,
    MaxPool1d,
    MaxPool2d,
    MultiScaleRoIAlign,
    RoIAlign,
    RoIPool,
)
from alignpool.torch.swapping import Swap, swap

__all__ = [
    "Accelerator",
    "AdaptiveAvgPool1d",
    "AdaptiveAvgPool2d",
    "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d",
    "AvgPool1d",
    "AvgPool2d",
    "MaxPool1d",
    "MaxPool2d",
    "MultiScaleRoIAlign",
    "RoIAlign",
    "RoIPool",
    "Swap",
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "avg_pool1d",
    "avg_pool2d",
    "max_pool1d",
    "max_pool2d",
    "roi_align",
    "roi_pool",
    "swap",
]
