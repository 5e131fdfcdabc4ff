"""Random calls through the Python API, with sizes up to the default build's limits."""

import math
from dataclasses import dataclass, field

import numpy as np

from alignpool.host.geometry import MAX_ADAPTIVE_OUTPUTS, MAX_DILATION
from alignpool.spec import formats
from alignpool.spec.config import Config
from tests.hdl.jobs import between, chance, up_to
from tests.operators import draws

LIMITS = Config()
MOST_BYTES = 1 << 21  # of an input
JOB_CYCLES = 200  # about what a box, an image or a job costs before it moves a word


@dataclass
class Call:
    operator: str
    operands: tuple = field(repr=False)
    shape: tuple
    keywords: dict

    def __call__(self, device):
        return getattr(device, self.operator)(*self.operands, **self.keywords)


def _size(rng, most):
    """Half of all sizes are tiny, which leaves room for the others to be large."""
    return up_to(rng, most) if chance(rng) else between(rng, 1, min(most, 3))


def _pair(rng, most):
    return np.array([_size(rng, most), _size(rng, most)])


# Each of these gives an operator, its boxes if any, its keywords, and about the cycles for one word of channels.


def _sliding(rng, config, images, sides):
    longest = formats.MAX_LONG_WINDOW if config.long_windows and chance(rng) else formats.MAX_WINDOW
    kernel, dilation = _pair(rng, longest), _pair(rng, MAX_DILATION) ** chance(rng, 0.2)
    stride = _pair(rng, longest) if chance(rng, 0.7) else np.ones(2, int)
    padding = rng.integers(np.tile(kernel, 2)) * chance(rng) * np.tile(dilation == 1, 2)
    reach = sides + padding[:2] + padding[2:] - (kernel - 1) * dilation - 1
    keywords = {"kernel": kernel, "stride": stride, "padding": padding, "dilation": dilation, "ceil_mode": chance(rng)}
    if average := chance(rng):
        keywords["count_include_pad"] = chance(rng)
    cycles = images * (((reach // stride + 1) * kernel).prod() + JOB_CYCLES * dilation.prod())
    return "avg_pool" if average else "max_pool", None, keywords, cycles if reach.min() >= 0 else math.inf


def _adaptive(rng, config, images, sides):
    size = _pair(rng, MAX_ADAPTIVE_OUTPUTS)
    jobs = 1 if config.uneven_bins else size.prod()
    cycles = images * ((sides + size).prod() + JOB_CYCLES * jobs)
    operator = "adaptive_avg_pool" if chance(rng) else "adaptive_max_pool"
    fits = (sides // size + 2).max() <= (formats.MAX_LONG_WINDOW if config.long_windows else formats.MAX_WINDOW)
    return operator, None, {"output_size": size}, cycles if fits else math.inf


def _clip(rng, config, images, sides):
    return "clip", None, {"activation": "relu"}, images * sides.prod()


def _resize(rng, config, images, sides):
    size, coordinates = _pair(rng, LIMITS.max_size), rng.choice(["half_pixel", "align_corners", "asymmetric"])
    keywords = {"output_size": size, "coordinates": coordinates, "mode": "bilinear" if chance(rng) else "nearest"}
    cycles = images * ((np.minimum(sides, 2 * size) + size).prod() + JOB_CYCLES)
    return "resize", None, keywords, cycles if sides.max() <= LIMITS.max_size else math.inf


def _boxes(rng, config, images, sides):
    size, samples = _pair(rng, formats.MAX_BINS), _pair(rng, formats.MAX_SAMPLES) * chance(rng)
    boxes = draws.boxes(rng, images, *sides, _size(rng, 2000))
    cells = boxes[:, [4, 3]] - boxes[:, [2, 1]] + 2
    operator, keywords = "roi_pool", {"output_size": size}
    if chance(rng, 0.7):
        operator, keywords["mode"] = "roi_align", "avg" if chance(rng) else "max"
        keywords |= {"sampling_ratio": samples, "aligned": chance(rng)}
    sweeps = size[1] if keywords.get("mode") == "max" else 1
    cycles = ((cells + size * (samples + 1)).prod(1) + JOB_CYCLES * sweeps).sum()
    fits = sides.max() <= LIMITS.max_size and (cells / size).max() <= formats.MAX_SAMPLES
    fits &= np.maximum(cells + size, size * samples).max() <= formats.MAX_BOX_SAMPLES
    return operator, boxes, keywords, cycles if fits else math.inf


def large_call(rng, budget=20_000, config=LIMITS):
    """A call that the default build takes, in no more than about `budget` cycles. Most suit `config`'s operators."""
    kinds = [_sliding, _sliding, _sliding, _adaptive, _adaptive, _clip] + [_boxes] * (4 if config.roi else 1)
    kinds += [_resize] * (2 if config.resizes else 1)
    kind = kinds[rng.integers(len(kinds))]
    while True:
        images, sides = _size(rng, 100), _pair(rng, LIMITS.max_size + 100 * chance(rng))
        shape = (images, *sides.tolist(), _size(rng, 1 << LIMITS.channel_bits))
        operator, boxes, keywords, cycles = kind(rng, config, images, sides)
        if math.prod(shape) <= MOST_BYTES and cycles * -(-shape[3] // LIMITS.lanes) <= budget:
            break
    x = draws.noise(rng, *shape)
    keywords = {name: np.asarray(value).tolist() for name, value in keywords.items()}
    keywords["input_zero_point"] = draws.code(rng, x)
    if chance(rng, 0.3 if config.rescale else 0.05):
        keywords |= {"input_scale": 2 ** rng.uniform(-4, 4), "output_scale": 1, "output_zero_point": draws.code(rng, x)}
    return Call(operator, (x,) if boxes is None else (x, boxes), shape, keywords)
