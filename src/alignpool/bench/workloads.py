"""The layers to measure, and the least traffic that each needs."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from alignpool.bench.proposals import Boxes, proposals
from alignpool.device import Device
from alignpool.golden import real
from alignpool.host.arguments import Codes


@dataclass(frozen=True)
class Call:
    """One call of the API. A box operator on a pyramid has several maps."""

    operator: str
    maps: list[Codes]
    arguments: dict[str, object]
    boxes: Boxes | None = None

    def run(self, device: Device) -> Codes:
        input = self.maps if self.operator == "multiscale_roi_align" else self.maps[0]
        boxes = [] if self.boxes is None else [self.boxes]
        return getattr(device, self.operator)(input, *boxes, **self.arguments)


@dataclass(frozen=True, kw_only=True)
class Layer:
    """A workload with its data. The counts are in pixels, so they hold on any build."""

    name: str
    call: Call
    peer_calls: list[Call]
    """The same work in ONNX's operators: a call for each map, and no fused activation, in the peers' favour."""
    box_floor: int
    """Box by box, the larger of the distinct pixels needed and the pixels written. A pool counts as one box."""
    frame_floor: int
    """The distinct pixels that all boxes need together."""
    baseline: int
    """Pixels that a block without reuse reads: four corners per sample, or every cell of every window."""

    @property
    def channels(self) -> int:
        return int(self.call.maps[0].shape[3])


@dataclass(frozen=True, kw_only=True)
class Scene:
    """What the user may change about the boxes of every head."""

    count: int | None = None
    boxes: Boxes | None = None
    """Real boxes in place of synthetic ones, on an image of `image_size`."""
    image_size: tuple[int, int] = (800, 1333)


def _noise(rng: np.random.Generator, *shape: int) -> Codes:
    return rng.integers(-128, 128, (1, *shape), dtype=np.int8)


@dataclass(frozen=True)
class Head:
    """A detector's RoiAlign of one frame, on a 3:5 image."""

    name: str
    bins: int
    ratio: int
    aligned: bool
    boxes: int = 1000
    objects: int = 50
    """The boxes cluster around this many. A mask head's have passed non-maximum suppression, so each has its own."""
    channels: int = 256
    strides: tuple[int, ...] = (4, 8, 16, 32)
    image_height: int = 800

    @property
    def image_size(self) -> tuple[int, int]:
        return self.image_height, self.image_height * 5 // 3

    def _boxes(self, rng: np.random.Generator, scene: Scene) -> Boxes:
        count = scene.count or self.boxes
        if scene.boxes is None:
            return proposals(rng, count, self.objects, *self.image_size)
        return (scene.boxes[:count] * np.divide(self.image_size, scene.image_size).min()).astype(np.float32)

    def _axis(self, low: float, high: float, size: int) -> tuple[int, NDArray[np.intp]]:
        """The number of samples along one axis of a box, and the distinct cells that they touch."""
        side = high - low if self.aligned else max(high - low, 1)
        samples = self.bins * (self.ratio or math.ceil(side / self.bins))
        at = (low - self.aligned / 2 + side * (np.arange(samples) + 0.5) / samples).clip(0, size - 1)
        return samples, np.union1d(np.floor(at), np.ceil(at)).astype(np.intp)

    def layer(self, rng: np.random.Generator, scene: Scene) -> Layer:
        boxes, scales = self._boxes(rng, scene), [1 / stride for stride in self.strides]
        levels = real.box_levels(np.insert(boxes.astype(float), 0, 0, axis=1), scales)
        maps = [_noise(rng, *(math.ceil(side * scale) for side in self.image_size), self.channels) for scale in scales]
        needed, box_floor, corners = [np.zeros(x.shape[1:3], bool) for x in maps], 0, 0
        for box, level in zip(boxes.astype(float), levels, strict=True):
            (x1, y1, x2, y2), (height, width) = box * scales[level], needed[level].shape
            (down, rows), (across, columns) = self._axis(y1, y2, height), self._axis(x1, x2, width)
            needed[level][np.ix_(rows, columns)] = True
            box_floor += max(len(rows) * len(columns), self.bins**2)
            corners += 4 * down * across

        shared = {"output_size": self.bins, "sampling_ratio": self.ratio, "aligned": self.aligned}
        calls = [
            Call("roi_align", [maps[level]], {**shared, "spatial_scale": scales[level]}, boxes[levels == level])
            for level in np.unique(levels)
        ]
        pyramid = Call("multiscale_roi_align", maps, {**shared, "spatial_scales": scales}, boxes)
        return Layer(
            name=self.name,
            call=pyramid if len(maps) > 1 else calls[0],
            peer_calls=calls,
            box_floor=box_floor,
            frame_floor=sum(int(cells.sum()) for cells in needed),
            baseline=corners,
        )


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
    extra: dict[str, object] = field(default_factory=dict)

    def layer(self, rng: np.random.Generator, scene: Scene) -> Layer:
        starts = range(-self.padding, self.size + self.padding - self.kernel + 1, self.stride)
        cells = [cell for start in starts for cell in range(max(start, 0), min(start + self.kernel, self.size))]
        window: dict[str, object] = {"kernel": self.kernel, "stride": self.stride, "padding": self.padding}
        maps = [_noise(rng, self.size, self.size, self.channels)]
        return Layer(
            name=self.name,
            call=Call(self.operator, maps, window | self.extra),
            peer_calls=[Call(self.operator, maps, window)],
            box_floor=max(len(set(cells)), len(starts)) ** 2,
            frame_floor=len(set(cells)) ** 2,
            baseline=len(cells) ** 2,
        )


WORKLOADS: tuple[Head | Pool, ...] = (
    Head("FPN box head, ratio 2", 7, 2, False),
    Head("FPN mask head, ratio 2", 14, 2, False, boxes=100, objects=100),
    Head("FPN box head, adaptive", 7, 0, True),
    Head("FPN mask head, adaptive", 14, 0, True, boxes=100, objects=100),
    Head("FPN head, 64 channels", 7, 2, False, channels=64),
    Head("C4 head, adaptive", 14, 0, True, boxes=300, channels=1024, strides=(16,)),
    Head("mobile head, adaptive", 6, 0, True, boxes=100, channels=112, strides=(16,), image_height=224),
    Pool("VGG max 2×2/2 + ReLU", "max_pool", 112, 128, 2, 2, extra={"activation": "relu"}),
    Pool("ResNet max 3×3/2", "max_pool", 112, 64, 3, 2, 1),
    Pool("DenseNet avg 2×2/2", "avg_pool", 56, 128, 2, 2),
    Pool("Inception avg 3×3/1", "avg_pool", 35, 192, 3, 1, 1),
    Pool("YOLO max 5×5/1", "max_pool", 20, 256, 5, 1, 2),
    Pool("YOLO max 13×13/1", "max_pool", 20, 512, 13, 1, 6),
    Pool("MobileNet global avg 7×7", "avg_pool", 7, 1280, 7, 7),
)
