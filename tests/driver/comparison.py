"""One call through the Python host and through the C driver, with the same tensors at the same addresses."""

import math

import numpy as np
import pytest

from alignpool import Device, InputError
from alignpool.host import factors
from alignpool.host.session import Session
from alignpool.spec import legality
from alignpool.spec.backend import Outcome
from tests.driver.calls import BOXED
from tests.driver.library import Chain, Refused, jobs


class Spy:
    """A backend that runs nothing, and notes where the host puts things: each as its address and size."""

    memory_bytes = 1 << 26

    def __init__(self, config):
        self.config, self.uploads, self.chains, self.target = config, [], [], None

    def write(self, address, data):
        if address:
            self.uploads.append((address, len(data)))
        else:
            self.chains.append(data.copy())

    def read(self, address, size):
        self.target = address, size
        return np.zeros(size, np.uint8)

    def run(self, descriptor):
        return Outcome()


def _tensor(chain, place, shape, packed):
    """Without byte addresses, the host pads each pixel or, for the packed mode, each row."""
    address, size = place
    if chain.build.features.byte_addresses or size == math.prod(shape):
        return chain.contiguous(address, shape)
    if not packed:
        return chain.tensor(address, shape)
    return chain.contiguous(address, shape, row_stride=size // shape[0] // shape[1], image_stride=size // shape[0])


def _scratch(spy):
    """The first buffer follows the target, and the second is where a pass that reads the first one writes."""
    first = spy.target[0] + Session(spy).footprint(spy.target[1])
    moves = ((job.source.address, job.target.address) for job in jobs(spy.chains[0]))
    second = min((target for source, target in moves if first <= source < target), default=spy.memory_bytes // 2)
    return {"scratch": [first, second], "scratch_bytes": spy.memory_bytes // 4}


def _add_as_the_host_placed_it(chain, call, spy, shape):
    places, boxes, packed = spy.uploads[:1], None, any(job.packed for job in jobs(spy.chains[0]))
    if call.operator in BOXED:
        scales = call.keywords.get("spatial_scales") or [call.keywords["spatial_scale"]]
        in_memory = sorted(set(scales), reverse=True)
        places = [spy.uploads[in_memory.index(scale)] for scale in scales]
        fraction_bits = [16 + factors.box_exponent(scale) for scale in in_memory[0]]
        boxes = {"address": spy.uploads[-1][0], "indexed": len(call.inputs[0]) > 1, "fraction_bits": fraction_bits}
    inputs = [_tensor(chain, place, x.shape, packed) for place, x in zip(places, call.inputs, strict=True)]
    call.add_to(chain, inputs, _tensor(chain, spy.target, shape, packed), boxes, _scratch(spy))


def _check_driver_refuses(chain, call):
    x, given = call.inputs[0], call.keywords
    inputs = [chain.tensor(1 << 16, x.shape) for x in call.inputs]
    images, size = len(given.get("boxes", x)), given.get("output_size", x.shape[1:3])
    if "kernel" in given:  # a wrong size must not be what it refuses
        size = chain.driver.pool_size(chain.driver.new("tensor", inputs[0]), chain.driver.new("pool", call.pool()))
        size = size.y or 1, size.x or 1
    with pytest.raises(Refused):
        call.add_to(chain, inputs, chain.tensor(1 << 23, (images, *size, x.shape[3])), {"address": 4, "indexed": True})
    assert chain.c.count == 0


def compare(driver, config, call):
    """Checks that both refuse or both build the same bytes. Returns the jobs, or None if there are none to compare."""
    spy, chain = Spy(config), Chain(driver, config)
    try:
        shape = call.on(Device(spy)).shape
    except InputError:
        _check_driver_refuses(chain, call)
        return None
    if len(spy.chains) > 1:
        return None  # the host has split the tensor, to show progress or to fit its memory
    _add_as_the_host_placed_it(chain, call, spy, shape)
    ours = jobs(spy.chains[0])
    assert chain.jobs == ours, (call.inputs[0].shape, call.keywords)
    assert np.array_equal(chain.descriptors, spy.chains[0])
    assert not any(legality.objection(job.to_bytes(), config) for job in ours)
    return ours
