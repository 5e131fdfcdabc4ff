"""Seeded random calls, each with its meaning in real numbers."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from alignpool.golden import real


@dataclass
class Call:
    operator: str
    operands: tuple
    keywords: dict
    expected: np.ndarray
    allowed: float

    def on(self, device):
        return getattr(device, self.operator)(*self.operands, **self.keywords)

    def check(self, device):
        result = self.on(device)
        assert result.shape == self.expected.shape, self.keywords
        assert np.abs(result - self.expected).max() <= self.allowed, self.keywords
        return result


def seeded(count):
    return map(np.random.default_rng, range(count))


def pair(rng, low, high):
    return tuple(rng.integers(low, high + 1, 2).tolist())


def noise(rng, *shape, dtype=None):
    """Half of the tensors swing between the extremes, the worst case for interpolation."""
    codes = rng.integers(0, 2, shape, np.uint8) * 255 if rng.integers(2) else rng.integers(0, 256, shape, np.uint8)
    dtype = dtype or [np.int8, np.uint8][rng.integers(2)]
    return (codes ^ 128).view(np.int8) if dtype == np.int8 else codes


def code(rng, x):
    return int(rng.integers(np.iinfo(x.dtype).min, np.iinfo(x.dtype).max + 1))


def boxes(rng, images, height, width, count=5):
    """On a grid of 1/8, so that float64 decides each threshold exactly. Some are empty and some overhang."""
    corner = rng.uniform(-0.3, 1, (count, 2)) * [width, height]
    corners = np.hstack([corner, corner + rng.uniform(0, 1, (count, 2)) ** 2 * [width, height]])
    grid = rng.choice([1, 8])
    return np.column_stack([rng.integers(images, size=count), np.rint(corners * grid) / grid])


def finish(rng, operator, operands, keywords, steps, rescale=True):
    """A call whose result is `steps` from the input's zero point, with a random output quantisation and clip."""
    x = operands[0][0]
    interpolates = "align" in operator or keywords.get("mode") == "bilinear"
    zero_point, allowed = keywords["input_zero_point"], 0.6 * interpolates
    if rescale and rng.integers(3) == 0:
        ratio, zero_point = 2 ** rng.uniform(-4, 4), code(rng, x)
        keywords |= {"input_scale": 0.03 * ratio, "output_scale": 0.03, "output_zero_point": zero_point}
        expected, allowed = steps * ratio + zero_point, 0.5 + 0.1 * max(ratio, 1)
    elif allowed:
        expected = steps + zero_point
    else:
        if "avg" in operator:
            keywords["rounding"] = str(rng.choice(["half_away", "half_even", "floor"]))
        expected = real.round_codes(steps, zero_point, keywords.get("rounding", "floor"))
    low, high = np.iinfo(x.dtype).min, np.iinfo(x.dtype).max
    if rng.integers(4) == 0:
        low, high = keywords["clip"] = sorted([code(rng, x), code(rng, x)])
    elif rng.integers(4) == 0:
        keywords["activation"], low = "relu", zero_point
    return Call(operator, operands, keywords, expected.clip(low, high), allowed)


def _steps(rng, x):
    zero_point = code(rng, x)
    return x - float(zero_point), {"input_zero_point": zero_point}


def roi(rng, side=40, channels=20):
    x = noise(rng, rng.integers(1, 4), *pair(rng, 1, side), rng.integers(1, channels))
    steps, keywords = _steps(rng, x)
    scale, size = tuple(2.0 ** rng.integers(-8, 8, 2)), pair(rng, 1, 9)
    rois = boxes(rng, *x.shape[:3]) / [1, *scale[::-1] * 2]
    keywords |= {"output_size": size, "spatial_scale": scale}
    rois[:, 1:] = rois[:, 1:].clip(-16384, 16384)
    if rng.integers(3) == 0:
        return finish(rng, "roi_pool", (x, rois), keywords, real.roi_pool(steps, rois, size, scale))
    ratio, aligned, mode = pair(rng, 0, 3), bool(rng.integers(2)), str(rng.choice(["avg", "max"]))
    keywords |= {"sampling_ratio": ratio, "aligned": aligned, "mode": mode}
    return finish(rng, "roi_align", (x, rois), keywords, real.roi_align(steps, rois, size, scale, ratio, aligned, mode))


def multiscale(rng):
    scales, channels, first = [1 / 2, 1 / 4, 1 / 16], rng.integers(1, 12), noise(rng, 1)
    maps = [noise(rng, 2, int(64 * scale), int(96 * scale), channels, dtype=first.dtype) for scale in scales]
    rois = np.vstack([boxes(rng, 2, 64, 96, 8), [[0, 1, 2, 33, 34], [1, 5, 5, 9, 21]]])  # two on a threshold
    size, ratio, aligned, zero_point = pair(rng, 1, 7), pair(rng, 0, 2), bool(rng.integers(2)), code(rng, first)
    steps = [
        real.roi_align(maps[level] - float(zero_point), box[None], size, (scales[level],) * 2, ratio, aligned)[0]
        for box, level in zip(rois, real.box_levels(rois, scales, 32), strict=True)
    ]
    keywords = {
        "output_size": size,
        "spatial_scales": scales,
        "sampling_ratio": ratio,
        "aligned": aligned,
        "canonical_size": 32,
    }
    keywords["input_zero_point"] = zero_point
    return finish(rng, "multiscale_roi_align", (maps, rois), keywords, np.array(steps))


def windowed(rng, x, kernel, stride, dilation=(1, 1), padding=None, mode=None, rescale=True):
    steps, keywords = _steps(rng, x)
    padding = padding or tuple(int(rng.integers(k)) for k in kernel * 2)
    mode, ceil_mode = mode or str(rng.choice(["avg", "max"])), bool(rng.integers(2))
    keywords |= {"kernel": kernel, "stride": stride, "padding": padding, "dilation": dilation, "ceil_mode": ceil_mode}
    if mode == "avg":
        keywords["count_include_pad"] = bool(rng.integers(2))
    rows, columns = (
        real.window_cells(x.shape[1 + i], kernel[i], stride[i], padding[i::2], dilation[i], ceil_mode) for i in (0, 1)
    )
    pooled = real.pool(steps, rows, columns, mode, keywords.get("count_include_pad", False))
    return finish(rng, f"{mode}_pool", (x,), keywords, pooled, rescale)


def pool(rng, rescale=True):
    x = noise(rng, rng.integers(1, 3), *pair(rng, 19, 26), rng.integers(1, 20))
    return windowed(rng, x, pair(rng, 1, 7), pair(rng, 1, 4), pair(rng, 1, rng.choice([1, 3])), rescale=rescale)


def long_max(rng):
    kernel = pair(rng, 4, 14)
    x = noise(rng, 1, *(int(rng.integers(k // 2 + 1, 24)) for k in kernel), rng.integers(1, 12))
    padding = tuple(int(rng.integers(k // 4 + 1, k)) for k in kernel * 2)
    return windowed(rng, x, kernel, pair(rng, 1, 2), padding=padding, mode="max")


def dilated_max(rng):
    kernel, dilation = pair(rng, 3, 9), pair(rng, 1, 3)
    x = noise(rng, 1, *(k * d + int(rng.integers(9)) for k, d in zip(kernel, dilation, strict=True)), 5)
    padding = tuple(int(rng.integers((k - 1) * d + 1)) for k, d in zip(kernel * 2, dilation * 2, strict=True))
    return windowed(rng, x, kernel, pair(rng, 1, 2), dilation, padding, mode="max")


def _channels(rng):
    return int(rng.integers(1, rng.choice([2, 4, 12])))


def long_window(rng):
    """Running sums and chained maxima, with kernels that may be longer than the map."""
    sizes, kernel = pair(rng, 1, rng.choice([6, 40])), pair(rng, 1, rng.choice([12, 40]))
    padding = tuple(
        int(rng.integers(max(-(-(k - size) // 2), 0), k)) for size, k in zip(sizes * 2, kernel * 2, strict=True)
    )
    x = noise(rng, rng.integers(1, 3), *sizes, _channels(rng))
    return windowed(rng, x, kernel, pair(rng, 1, rng.choice([1, 3, 9])), padding=padding)


def few_channels(rng):
    """Mostly at stride 1, where a row can be one wide pixel. Some maps are one cell wide or high."""
    kernel, dilation = pair(rng, 1, 5), pair(rng, 1, rng.choice([1, 3]))
    spans = [(k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=True)]
    x = noise(rng, rng.integers(1, 3), *(span + rng.choice([0, 20, 70]) for span in spans), _channels(rng))
    return windowed(rng, x, kernel, pair(rng, 1, rng.choice([1, 1, 2, 4])), dilation)


def small_maps(rng, rescale=True):
    """A large batch, with windows that do not overlap."""
    kernel = pair(rng, 1, 3)
    x = noise(rng, rng.integers(5, 40), *np.multiply(kernel, pair(rng, 1, 3)), _channels(rng))
    return windowed(rng, x, kernel, kernel, padding=(0, 0, 0, 0), rescale=rescale)


def resize(rng):
    """Scale factors are in eighths, so that a position is on a threshold or far from it."""
    x = noise(rng, rng.integers(1, 3), *pair(rng, 1, rng.choice([3, 30])), _channels(rng))
    steps, keywords = _steps(rng, x)
    sizes, scales = x.shape[1:3], (None, None)
    coordinates = keywords["coordinates"] = str(rng.choice(["half_pixel", "asymmetric", "align_corners"]))
    if rng.integers(3) == 0:
        scales = [Fraction(int(rng.integers(-(-8 // size), 30)), 8) for size in sizes]
        outputs = [int(size * scale) for size, scale in zip(sizes, scales, strict=True)]
        keywords["scale_factor"] = list(map(float, scales))
    else:
        outputs = keywords["output_size"] = [int(rng.choice([size, *rng.integers(1, 60, 3)])) for size in sizes]
    keywords["mode"], rounding = "bilinear", None
    if rng.integers(2):
        rounding = str(rng.choice(list(real.NEAREST_CELL)))
        keywords |= {"mode": "nearest", "nearest_rounding": rounding}
    rows, columns = (real.resize_positions(sizes[i], outputs[i], coordinates, scales[i]) for i in (0, 1))
    return finish(rng, "resize", (x,), keywords, real.resize(steps, rows, columns, rounding))


def plane(rng):
    x, rows = noise(rng, rng.integers(1, 4), rng.integers(4, 20), rng.integers(2, 150), 1), int(rng.integers(1, 5))
    return windowed(rng, x, (rows, 2), (int(rng.integers(1, 4)), 2), padding=(rows // 2, 0, rows // 2, 0))


def adaptive(rng, rescale=True):
    x, mode = noise(rng, 2, *pair(rng, 1, 30), rng.integers(1, 12)), str(rng.choice(["avg", "max"]))
    steps, keywords = _steps(rng, x)
    size = keywords["output_size"] = pair(rng, 1 if rescale else 3, 9)
    rows, columns = (real.bin_cells(0, side, bins) for side, bins in zip(x.shape[1:3], size, strict=True))
    return finish(rng, f"adaptive_{mode}_pool", (x,), keywords, real.pool(steps, rows, columns, mode), rescale)


def clip(rng, rescale=True):
    x = noise(rng, *rng.integers(1, 14, 4))
    steps, keywords = _steps(rng, x)
    return finish(rng, "clip", (x,), keywords, steps, rescale)


ALL = [
    roi,
    multiscale,
    pool,
    long_max,
    dilated_max,
    long_window,
    few_channels,
    small_maps,
    plane,
    adaptive,
    resize,
    clip,
]
