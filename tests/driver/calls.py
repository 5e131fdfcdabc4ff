"""Random calls of every operator, in the Python API's terms, and the same calls in the C driver's."""

from dataclasses import dataclass

import numpy as np

from tests.hdl.jobs import between, chance

POOLS = ("max_pool", "avg_pool", "adaptive_max_pool", "adaptive_avg_pool")
BOXED = ("roi_align", "multiscale_roi_align", "roi_pool")
ACTIVATIONS = [None, "relu", "relu6", "relu_n1_to_1"]
COORDINATES = [None, "half_pixel", "asymmetric", "align_corners"]
NEAREST_ROUNDINGS = [None, "floor", "ceil", "half_up", "half_down"]
ROUNDINGS = ["half_away", "half_even", "floor"]


def pair(rng, low, high):
    return between(rng, low, high), between(rng, low, high)


def scale(rng, low, high):
    """A float32, as the driver takes; often a power of two."""
    exponent = rng.uniform(low, high)
    return float(np.float32(2 ** (round(exponent) if chance(rng, 0.3) else exponent)))


@dataclass
class Call:
    operator: str
    inputs: list
    keywords: dict

    def on(self, device):
        input = self.inputs if self.operator == "multiscale_roi_align" else self.inputs[0]
        return getattr(device, self.operator)(input, **self.keywords)

    def quantisation(self, level=None):
        """The C fields of an input, or of the output."""
        side = "output" if level is None else "input"
        values = {name: np.ravel(self.keywords[f"{side}_{name}"]).tolist() for name in ("scale", "zero_point")}
        fields = {name: value[(level or 0) % len(value)] or 0 for name, value in values.items()}
        return fields | {"is_unsigned": self.inputs[0].dtype == np.uint8}

    def pool(self):
        names, padding = ("kernel", "stride", "dilation", "ceil_mode", "count_include_pad"), self.keywords["padding"]
        pool = {name: self.keywords[name] for name in names if self.keywords.get(name)}
        return pool | ({"same": True} if padding == "same" else {"before": padding[:2], "after": padding[2:]})

    def resizing(self):
        given = self.keywords
        return {
            "coordinates": COORDINATES.index(given["coordinates"]),
            "mode": 1 + NEAREST_ROUNDINGS.index(given.get("nearest_rounding")) if given.get("mode") == "nearest" else 0,
            "scale_factor": given.get("scale_factor", (0, 0)),
        }

    def add_to(self, chain, inputs, output, boxes=None, scratch=None):
        """`inputs`, `output`, `boxes` and `scratch` hold only the fields that say where things are."""
        given, ffi = self.keywords, chain.driver.ffi
        inputs = [tensor | self.quantisation(level) for level, tensor in enumerate(inputs)]
        output = output | self.quantisation()
        low, high = given["clip"] or (0, 0)
        bounds = {
            "activation": ACTIVATIONS.index(given["activation"]),
            "clip": bool(given["clip"]),
            "low": low,
            "high": high,
        }
        rounding = ROUNDINGS.index(given.get("rounding", "half_away"))
        sampling = {"alignment": 1 + given.get("aligned", 0), "max": given.get("mode") == "max", "bounds": bounds}
        sampling["sampling_ratio"] = given.get("sampling_ratio", (0, 0))
        match self.operator:
            case "max_pool" | "avg_pool":
                pool = self.pool() | (scratch or {})
                chain.add(self.operator, inputs[0], output, pool | {"rounding": rounding, "bounds": bounds})
            case "adaptive_avg_pool":
                chain.add(self.operator, inputs[0], output, rounding, bounds)
            case "adaptive_max_pool" if scratch:
                chain.add("adaptive_max_pool_in_passes", inputs[0], output, scratch | {"bounds": bounds})
            case "adaptive_max_pool" | "clip":
                chain.add(self.operator, inputs[0], output, bounds)
            case "resize":
                chain.add(self.operator, inputs[0], output, self.resizing() | {"bounds": bounds})
            case "roi_align" | "roi_pool":
                last = sampling if self.operator == "roi_align" else bounds
                chain.add(self.operator, inputs[0], boxes, output, given["spatial_scale"], last)
            case "multiscale_roi_align":
                maps, scales = (
                    ffi.new("alignpool_tensor[]", inputs),
                    ffi.new("alignpool_scale[]", given["spatial_scales"]),
                )
                pyramid = {"maps": maps, "spatial_scales": scales, "levels": len(inputs)}
                pyramid |= {name: given[name] for name in ("canonical_size", "canonical_level")}
                chain.add(self.operator, pyramid, boxes, output, sampling)


def common(rng, dtype, levels=1):
    least = int(np.iinfo(dtype).min)
    scales = [scale(rng, -7, -1) for _ in range(levels)]
    zero_points = [least + between(rng, 0, 255) for _ in range(levels)]
    changes = levels > 1 or chance(rng, 0.3)
    return {
        "input_scale": scales if levels > 1 else scales[0],
        "input_zero_point": zero_points if levels > 1 else zero_points[0],
        "output_scale": float(np.float32(scales[0] * scale(rng, -9, 9) ** rng.random())) if changes else None,
        "output_zero_point": least + between(rng, 0, 255) if changes else zero_points[0],
        "activation": ACTIVATIONS[rng.choice(4, p=[0.55, 0.15, 0.15, 0.15])],
        "clip": tuple(sorted(pair(rng, least, least + 255))) if chance(rng, 0.2) else None,
    }


def _sliding(rng, operator, plane):
    kernel = pair(rng, 1, int(rng.choice([2, 3, 6, 14, 40])))
    padding = [between(rng, 0, side) for side in kernel * 2]
    keywords = {
        "kernel": kernel,
        "stride": [None, (1, 1), (1, 1), (2, 2), pair(rng, 1, 4)][rng.integers(5)],
        "padding": ["same", "same", (0, 0, 0, 0), tuple(padding)][rng.integers(4)],
        "dilation": pair(rng, 1, 4) if chance(rng, 0.3) else (1, 1),
        "ceil_mode": chance(rng, 0.3),
    }
    if plane:
        keywords |= {"kernel": (kernel[0], 2), "stride": (between(rng, 1, 3), 2), "ceil_mode": False}
        keywords |= {"padding": (padding[0], 0, padding[2], 0), "dilation": (keywords["dilation"][0], 1)}
    return keywords | ({"count_include_pad": chance(rng)} if operator == "avg_pool" else {})


def _resizing(rng, sizes):
    keywords = {"coordinates": COORDINATES[between(rng, 1, 3)]}
    if chance(rng):
        keywords |= {"mode": "nearest", "nearest_rounding": NEAREST_ROUNDINGS[rng.integers(5)]}
    if chance(rng, 0.3):
        return keywords | {"scale_factor": tuple(scale(rng, -np.log2(size) + 0.6, 1.5) for size in sizes)}
    return keywords | {"output_size": tuple(size if chance(rng, 0.2) else between(rng, 1, 40) for size in sizes)}


def _boxed(rng, operator, inputs):
    """The boxes are multiples of a quarter cell or less, so every binary point of the tests holds them exactly."""
    finest = (scale(rng, -6, 4),) * 2 if chance(rng, 0.7) else (scale(rng, -6, 4), scale(rng, -6, 4))
    count, images, height, width, _ = between(rng, 1, 4), *inputs[0].shape
    corners = np.sort(rng.uniform(-1, [width + 1, height + 1], (count, 2, 2)), 1) / finest[::-1]
    boxes = np.column_stack([rng.integers(images, size=count), np.rint(corners.reshape(-1, 4) * 64) / 64])
    keywords = {"boxes": boxes, "output_size": pair(rng, 1, 4)}
    if operator != "roi_pool":
        keywords |= {"aligned": chance(rng), "sampling_ratio": pair(rng, -1, 3)}
    if operator == "multiscale_roi_align":
        scales = [tuple(value / 2 ** int(level) for value in finest) for level in rng.integers(3, size=len(inputs))]
        size = float(np.float32(rng.uniform(1, 8) / finest[0]))
        return keywords | {"spatial_scales": scales, "canonical_size": size, "canonical_level": between(rng, -1, 2)}
    return keywords | {"spatial_scale": finest} | ({"mode": "max"} if operator == "roi_align" and chance(rng) else {})


def random_call(rng, operator, *, longest=20, channels=(1, 1, 2, 3, 16, 37, 70), plane=False):
    """Some of these are bad input, which both hosts must refuse."""
    dtype, levels = np.uint8 if chance(rng) else np.int8, between(rng, 1, 4) if operator.startswith("multi") else 1
    images, depth = int(rng.choice([1, 1, 2, 5])), 1 if plane else int(rng.choice(channels))
    shapes = [
        (images, *rng.permutation([between(rng, 1 + plane, 20), between(rng, 2, longest)]), depth)
        for _ in range(levels)
    ]
    inputs = [rng.integers(256, size=shape, dtype=np.uint8).view(dtype) for shape in shapes]
    keywords = common(rng, dtype, levels)
    if operator in BOXED:
        keywords |= _boxed(rng, operator, inputs)
    elif operator.startswith("adaptive"):
        keywords["output_size"] = tuple(between(rng, 1, side + 3) for side in inputs[0].shape[1:3])
    elif operator == "resize":
        keywords |= _resizing(rng, inputs[0].shape[1:3])
    elif operator != "clip":
        keywords |= _sliding(rng, operator, plane)
    if "avg" in operator:
        keywords["rounding"] = ROUNDINGS[rng.integers(3)]
    return Call(operator, inputs, keywords)
