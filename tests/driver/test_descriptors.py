"""For the same tensors at the same addresses, the C driver and the Python host build the same bytes."""

from dataclasses import replace

import numpy as np
import pytest

from alignpool import Device, InputError
from alignpool.host import factors, geometry
from alignpool.spec import legality
from alignpool.spec.backend import Outcome
from alignpool.spec.config import Config, small
from tests.driver.calls import BOXED, POOLS, Call, common, random_call
from tests.driver.library import Chain, Refused, jobs

# With a short map, the cuts of a long axis show on small inputs. The small build gets room for its unsplit tensors.
CONFIGS = {
    "4": Config(),
    "64": Config(lanes=64),
    "short maps": Config(lanes=8, size_bits=8),
    "small": replace(small(), address_bits=24),
}


class Spy:
    """A backend that runs nothing, and notes where the host puts things."""

    memory_bytes = 1 << 24

    def __init__(self, config):
        self.config, self.uploads, self.chains, self.target = config, [], [], None

    def write(self, address, data):
        if address:
            self.uploads.append(address)
        else:
            self.chains.append(data.copy())

    def read(self, address, size):
        self.target = address
        return np.zeros(size, np.uint8)

    def run(self, descriptor):
        return Outcome()


def add_as_the_host_placed_it(chain, call, spy, shape, plane):
    first = jobs(spy.chains[0])[0]
    output, boxes = chain.tensor(spy.target, shape, plane), None
    scratch = {"scratch": [first.target.address, spy.uploads[0]], "scratch_bytes": spy.memory_bytes}
    addresses = spy.uploads[:1]
    if call.operator in BOXED:
        scales = call.keywords.get("spatial_scales") or [call.keywords["spatial_scale"]]
        in_memory = sorted(set(scales), reverse=True)
        addresses = [spy.uploads[in_memory.index(scale)] for scale in scales]
        fraction_bits = [16 + factors.box_exponent(scale) for scale in in_memory[0]]
        boxes = {"address": spy.uploads[-1], "indexed": len(call.inputs[0]) > 1, "fraction_bits": fraction_bits}
    inputs = [chain.tensor(address, x.shape, plane) for address, x in zip(addresses, call.inputs, strict=True)]
    if plane:
        pitch = -(-shape[2] // spy.config.lanes) * spy.config.lanes
        output |= {"row_stride": pitch, "image_stride": pitch * shape[1]}
        inputs[0] |= {"row_stride": 2 * pitch, "image_stride": 2 * pitch * inputs[0]["height"]}
        inputs[0]["width"] &= ~1
    call.add_to(chain, inputs, output, boxes, scratch)


def check_driver_refuses(chain, call):
    x, given = call.inputs[0], call.keywords
    inputs = [chain.tensor(1 << 16, x.shape) for x in call.inputs]
    images, size = len(given.get("boxes", x)), given.get("output_size")
    if not size:  # a wrong size must not be what it refuses
        size = chain.driver.pool_size(chain.driver.new("tensor", inputs[0]), chain.driver.new("pool", call.pool()))
        size = size.y or 1, size.x or 1
    with pytest.raises(Refused):
        call.add_to(chain, inputs, chain.tensor(1 << 23, (images, *size, x.shape[3])), {"address": 4, "indexed": True})
    assert chain.c.count == 0


def compare(driver, config, call, plane=False):
    """Returns the jobs, or None if there are none to compare."""
    spy, chain = Spy(config), Chain(driver, config, jobs=512)
    try:
        shape = call.on(Device(spy)).shape
    except InputError:
        check_driver_refuses(chain, call)
        return None
    ours = jobs(spy.chains[0])
    copies = call.operator in POOLS and ours[0].y.extent == ours[0].x.extent == 0 and shape == call.inputs[0].shape
    if len(spy.chains) > 1 or copies:
        return None  # the host has split or flattened the tensor, which a driver that owns no memory cannot do
    add_as_the_host_placed_it(chain, call, spy, shape, plane)
    assert chain.jobs == ours, call.keywords
    assert np.array_equal(chain.descriptors, spy.chains[0])
    assert not any(legality.objection(job.to_bytes(), config) for job in ours)
    return ours


def compare_many(driver, config, operator, count, plane=False, **options):
    calls = (random_call(np.random.default_rng(seed), operator, plane=plane, **options) for seed in range(count))
    chains = [chain for call in calls if (chain := compare(driver, config, call, plane))]
    assert len(chains) > count / 4
    return chains


@pytest.mark.parametrize("config", CONFIGS)
@pytest.mark.parametrize("operator", POOLS)
def test_pools(driver, config, operator):
    sizes = {"4": {}, "64": {"channels": (5, 1100, 2500)}, "small": {"longest": 40, "channels": (3, 9)}}
    compare_many(driver, CONFIGS[config], operator, 30, **sizes.get(config, {"longest": 600, "channels": (3, 9)}))


@pytest.mark.parametrize(
    ("operator", "shape", "keywords", "count"),
    [
        ("max_pool", (2, 300, 64), {"kernel": (2, 2), "padding": "same"}, 1),  # strips of the shortest tile
        ("avg_pool", (1, 9000, 4), {"kernel": (1, 7), "stride": (1, 3), "padding": "same"}, 3),  # past the largest map
        ("max_pool", (40, 40, 4), {"kernel": (3, 3), "stride": (1, 1), "dilation": (16, 16), "padding": "same"}, 256),
        ("adaptive_avg_pool", (1, 701, 4), {"output_size": (1, 600)}, 3),
        ("adaptive_max_pool", (4095, 1, 4), {"output_size": (4096, 1)}, 16),
    ],
)
def test_layers_at_the_limits(driver, operator, shape, keywords, count):
    call = Call(operator, [np.zeros((1, *shape), np.int8)], common(np.random.default_rng(1), np.int8) | keywords)
    assert len(compare(driver, Config(), call)) == count


def test_long_maxima_become_the_same_passes(driver):
    chains = compare_many(driver, Config(), "max_pool", 120, channels=(64,))
    assert {2, 3} <= {len(chain) for chain in chains if chain[1:] and chain[1].source == chain[0].target}


@pytest.mark.parametrize("operator", ["max_pool", "avg_pool"])
def test_packed_planes(driver, operator):
    compare_many(driver, Config(), operator, 40, plane=True, longest=200)


@pytest.mark.parametrize("config", ["4", "64"])
@pytest.mark.parametrize("operator", BOXED)
def test_box_operators(driver, config, operator):
    compare_many(driver, CONFIGS[config], operator, 50)


def test_clip_of_a_tensor_that_is_already_flat(driver):
    call, spy, chain = random_call(np.random.default_rng(0), "clip"), Spy(Config()), Chain(driver, Config())
    call.inputs = [np.zeros(geometry.flat_shape(5000, Config()), call.inputs[0].dtype)]
    add_as_the_host_placed_it(chain, call, spy, call.on(Device(spy)).shape, plane=False)
    assert np.array_equal(chain.descriptors, spy.chains[0])
