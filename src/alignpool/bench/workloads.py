"""The layers to measure, and the least traffic that each needs."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Boxes = NDArray[np.float32]


@dataclass(frozen=True)
class Call:
    """One call of the API. The counts are in pixels, so they hold at any lane count."""

    operator: str
    operands: tuple[Any, ...]
    arguments: dict[str, Any]
    floor: int
    """The larger of the distinct pixels needed and the pixels written; for RoiAlign, box by box."""
    baseline: int
    """Pixels that a block without reuse reads: four corners per sample, or every cell of every window."""

    @property
    def channels(self) -> int:
        return int(self.operands[0].shape[3])


def _noise(rng: np.random.Generator, *shape: int) -> NDArray[np.int8]:
    return rng.integers(-128, 128, (1, *shape), dtype=np.int8)


def proposals(rng: np.random.Generator, count: int, height: int, width: int) -> Boxes:
    """Synthetic boxes: log-uniform in size from a fortieth of the image's height to all of it, aspect up to 2."""
    size = height * 40.0 ** -rng.random((count, 1))
    sides = np.minimum(size * 2 ** (rng.uniform(-0.5, 0.5, (count, 1)) * [1, -1]), [width, height])
    corner = rng.random((count, 2)) * ([width, height] - sides)
    return np.hstack([corner, corner + sides]).astype(np.float32)


@dataclass(frozen=True)
class Head:
    """A detector's RoiAlign on a 3:5 image: one call for each level of its pyramid that has boxes."""

    name: str
    bins: int
    ratio: int
    aligned: bool
    channels: int = 256
    strides: tuple[int, ...] = (4, 8, 16, 32)
    image_height: int = 800

    def _axis(self, low: float, high: float, size: int) -> tuple[int, int]:
        """Samples along one axis of a box, and the distinct cells that they touch."""
        side = high - low if self.aligned else max(high - low, 1)
        samples = self.bins * (self.ratio or math.ceil(side / self.bins))
        at = (low - self.aligned / 2 + side * (np.arange(samples) + 0.5) / samples).clip(0, size - 1)
        return samples, len({*np.floor(at), *np.ceil(at)})

    def calls(self, rng: np.random.Generator, box_count: int) -> list[Call]:
        image = self.image_height, self.image_height * 5 // 3
        boxes = proposals(rng, box_count, *image)
        wanted = 16 * np.sqrt(np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)) / 224
        levels = np.searchsorted(self.strides[1:], wanted, side="right")
        calls = []
        for level in np.unique(levels):
            stride, own, floor, corners = self.strides[level], boxes[levels == level], 0, 0
            height, width = (math.ceil(side / stride) for side in image)
            for x1, y1, x2, y2 in own.astype(float) / stride:
                (down, rows), (across, columns) = self._axis(y1, y2, height), self._axis(x1, x2, width)
                floor += max(rows * columns, self.bins**2)
                corners += 4 * down * across
            arguments = {"output_size": self.bins, "spatial_scale": 1 / stride}
            arguments |= {"sampling_ratio": self.ratio, "aligned": self.aligned}
            calls.append(Call("roi_align", (_noise(rng, height, width, self.channels), own), arguments, floor, corners))
        return calls


@dataclass(frozen=True)
class Pool:
    """A pooling layer on a square map."""

    name: str
    operator: str
    size: int
    channels: int
    kernel: int
    stride: int
    padding: int = 0
    extra: dict[str, Any] = field(default_factory=dict)

    def calls(self, rng: np.random.Generator, box_count: int) -> list[Call]:
        starts = range(-self.padding, self.size + self.padding - self.kernel + 1, self.stride)
        cells = [cell for start in starts for cell in range(max(start, 0), min(start + self.kernel, self.size))]
        arguments = {"kernel": self.kernel, "stride": self.stride, "padding": self.padding} | self.extra
        x = _noise(rng, self.size, self.size, self.channels)
        return [Call(self.operator, (x,), arguments, max(len(set(cells)), len(starts)) ** 2, len(cells) ** 2)]


WORKLOADS: tuple[Head | Pool, ...] = (
    Head("FPN box head, ratio 2", 7, 2, False),
    Head("FPN mask head, ratio 2", 14, 2, False),
    Head("FPN box head, adaptive", 7, 0, True),
    Head("FPN mask head, adaptive", 14, 0, True),
    Head("C4 head, adaptive", 14, 0, True, channels=1024, strides=(16,)),
    Head("mobile head, adaptive", 6, 0, True, channels=112, strides=(16,), image_height=224),
    Pool("VGG max 2×2/2 + ReLU", "max_pool", 112, 128, 2, 2, extra={"activation": "relu"}),
    Pool("ResNet max 3×3/2", "max_pool", 112, 64, 3, 2, 1),
    Pool("DenseNet avg 2×2/2", "avg_pool", 56, 128, 2, 2),
    Pool("Inception avg 3×3/1", "avg_pool", 35, 192, 3, 1, 1),
    Pool("YOLO max 5×5/1", "max_pool", 20, 256, 5, 1, 2),
    Pool("YOLO max 13×13/1", "max_pool", 20, 512, 13, 1, 6),
    Pool("MobileNet global avg 7×7", "avg_pool", 7, 1280, 7, 7),
)
