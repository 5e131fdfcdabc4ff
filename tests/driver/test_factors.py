"""Without floating point, the C driver derives the factors that the Python host does, on ties and limits too."""

import numpy as np
import pytest

from alignpool import InputError
from alignpool.host import factors, numerics
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Kind
from tests.driver.calls import ACTIVATIONS
from tests.driver.library import Chain, Refused


def near(rng, value):
    """A float32 within two places of the value."""
    return float((np.float32(value).view(np.int32) + rng.integers(-2, 3, dtype=np.int32)).view(np.float32))


def any_scale(rng, low, high):
    """Short mantissas make exact ties."""
    bits = int(rng.choice([0, 3, 23]))
    return float(np.ldexp(1 + rng.integers(1 << bits) / (1 << bits), rng.integers(low, high)))


def test_ratios_and_activations(driver):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(600):
        activation = int(rng.integers(4))
        tie = near(rng, [1, 1, 6, 1][activation] / (rng.integers(256) + 0.5))
        output_scale = [tie, any_scale(rng, -12, 6), any_scale(rng, -110, 110)][rng.integers(3)]
        ties = (rng.integers(64, 1 << 17) + 0.5) / 2**14, (rng.integers(1 << 11, 1 << 16) + 0.5) / 2**8
        input_scale = near(rng, output_scale * rng.choice([*ties, *ties, 1, 1 / 256, 256, 8 - 2**-15]))
        common = {"input_scale": input_scale, "output_scale": output_scale, "activation": ACTIVATIONS[activation]}
        chain = Chain(driver, Config(), jobs=1)
        tensors = [chain.tensor(4, (1, 1, 1, 4), scale=scale) for scale in (input_scale, output_scale)]
        try:
            expected = numerics.template(Config(), np.dtype(np.int8), Kind.WINDOW, False, "half_away", common)
        except InputError:
            refused += 1
            with pytest.raises(Refused, match="1/256 to 256"):
                chain.add("clip", *tensors, {"activation": activation})
            continue
        chain.add("clip", *tensors, {"activation": activation})
        for name in ("rounding", "rescale", "coarse", "low", "high"):
            assert getattr(chain.jobs[0], name) == getattr(expected, name), common
    assert 20 < refused < 120


def test_spatial_scales_and_areas(driver):
    rng, ffi = np.random.default_rng(1), driver.ffi
    for _ in range(600):
        coarse = any_scale(rng, -8, 11), any_scale(rng, -8, 11)
        fine = coarse[0] * 2, coarse[1] * 2
        size, level = any_scale(rng, -14, 14), int(rng.integers(-32, 33) if rng.integers(4) == 0 else rng.integers(5))
        if rng.integers(2):  # an area near the top of its field, where the rounding to 53 bits shows
            size = float(np.float32(rng.uniform(2**13, 2**14)))
            level = round(np.log2(size / min(coarse[0], 0.5) ** 0.5 / min(coarse[1], 0.5) ** 0.5)) - 15
        fraction_bits = rng.integers(31, size=2).tolist()
        chain = Chain(driver, Config(), jobs=2)
        tensor = chain.tensor(4, (1, 1, 1, 4))
        maps, scales = ffi.new("alignpool_tensor[]", [tensor] * 2), ffi.new("alignpool_scale[]", [coarse, fine])
        pyramid = {"maps": maps, "spatial_scales": scales, "levels": 2}
        pyramid |= {"canonical_size": size, "canonical_level": level}
        chain.add("multiscale_roi_align", pyramid, {"fraction_bits": fraction_bits}, tensor, {"alignment": 2})
        first, second = (job.boxes for job in chain.jobs)
        exponents = [bits + first.shift - 16 for bits in fraction_bits]
        spare = [exponent - factors.box_exponent(scale) for exponent, scale in zip(exponents, fine, strict=True)]
        assert min(spare) == 0 or (min(spare) > 0 and first.shift == 0)
        for boxes, scale in [(first, fine), (second, coarse)]:
            assert [boxes.y_scale, boxes.x_scale] == list(map(factors.scale_field, scale, exponents))
        area = factors.area_field((size / 2.0**level) ** 2 / (coarse[0] * coarse[1]), sum(exponents))
        assert first.area_limit == second.least_area == area


def test_a_float64_quotient_that_rounds_to_a_tie_is_one():
    """The exact quotient of these two float64s lies just under the tie."""
    common = {"input_scale": 0.3 * (20000.5 / 16384), "output_scale": 0.3}
    job = numerics.template(Config(), np.dtype(np.int8), Kind.WINDOW, False, "half_away", common)
    assert job.rescale == 20001
