"""A call through the C driver on a backend, amid noise that must stay as it is."""

import math

import numpy as np

import alignpool
from alignpool.spec.descriptor import DESCRIPTOR_BYTES
from tests.driver.calls import BOXED
from tests.driver.library import Chain, Device
from tests.hdl.jobs import between, store

CHAIN, COUNT, BOXES, TENSORS, MEMORY_BYTES = 0x100, 0x8100, 0x8104, 0xA000, 1 << 19
SCRATCH_BYTES = 0x4000


class Layout:
    """Tensors with noise around them, and in any gaps between their pixels, rows and images."""

    def __init__(self, rng, chain):
        self.rng, self.chain, self.free = rng, chain, TENSORS
        self.memory = rng.integers(256, size=MEMORY_BYTES, dtype=np.uint8)

    def place(self, shape, storage):
        """A "contiguous" tensor is at an odd address. The strides of a "strided" one or a "plane" are whole words."""
        word = self.chain.build.features.lanes
        if storage == "contiguous":
            tensor = self.chain.contiguous(self.free + 2 * between(self.rng, 0, 15) + 1, shape)
            self.free += math.ceil(math.prod(shape) / 64) * 64 + 128
            return tensor
        tensor = self.chain.tensor(self.free, shape, storage == "plane")
        if storage == "strided":
            tensor["pixel_stride"] += word * between(self.rng, 0, 1)
            tensor["row_stride"] = shape[2] * tensor["pixel_stride"]
        tensor["row_stride"] += word * between(self.rng, 0, 2)
        tensor["image_stride"] = shape[1] * tensor["row_stride"] + word * between(self.rng, 0, 2)
        self.free += shape[0] * tensor["image_stride"] + 2 * word
        return tensor

    def view(self, tensor):
        shape = [tensor[name] for name in ("images", "height", "width", "channels")]
        strides = [tensor[f"{name}_stride"] for name in ("image", "row", "pixel")]
        return np.ndarray(shape, np.uint8, self.memory.data, tensor["address"], (*strides, 1))

    def boxes(self, rows, counted):
        """At a random binary point, in records with a field to spare."""
        fraction = between(self.rng, 6, 19)
        words = np.column_stack([rows[:, 0], rows[:, 1:] * 2**fraction, np.full(len(rows), -1)]).astype("<i4")
        store(self.memory, COUNT, np.uint32(len(rows)).tobytes() + words.tobytes())
        return {
            "address": BOXES,
            "stride": 24,
            "count_address": COUNT if counted else 0,
            "indexed": True,
            "fraction_bits": [fraction] * 2,
        }


def _run(driver, backend, chain):
    """Through the driver where there are registers."""
    if not hasattr(backend, "read_register"):
        assert not backend.run(CHAIN).fault
        return
    device = Device(driver, backend)
    assert driver.run(device.c, chain.c, device.result) == driver.OK and not device.result.bad_box
    assert device.result.descriptor == CHAIN + (chain.c.count - 1) * DESCRIPTOR_BYTES


def check(driver, backend, rng, call, storage="strided", counted=True):
    """Returns the jobs, of which a call that is bad input has none."""
    try:
        expected = call.on(alignpool.open("golden")).view(np.uint8)
    except alignpool.InputError:
        return []
    chain = Chain(driver, backend.config, CHAIN)
    layout, boxed = Layout(rng, chain), call.operator in BOXED
    inputs = [layout.place(x.shape, storage) for x in call.inputs]
    for tensor, x in zip(inputs, call.inputs, strict=True):
        layout.view(tensor)[...] = x.view(np.uint8)
    beyond_the_count = boxed and counted
    output = layout.place((len(expected) + beyond_the_count, *expected.shape[1:]), storage)
    buffers = [layout.place((1, 1, 1, SCRATCH_BYTES), storage.replace("plane", "strided")) for _ in range(2)]
    scratch = {"scratch": [buffer["address"] for buffer in buffers], "scratch_bytes": SCRATCH_BYTES}
    call.add_to(chain, inputs, output, layout.boxes(call.keywords["boxes"], counted) if boxed else None, scratch)
    store(layout.memory, CHAIN, chain.descriptors.tobytes())
    backend.write(0, layout.memory[: layout.free])
    _run(driver, backend, chain)
    after = backend.read(0, layout.free)
    layout.view(output)[: len(expected)] = expected
    for buffer in buffers:
        layout.view(buffer)[...] = after[buffer["address"] :][:SCRATCH_BYTES]
    assert np.array_equal(after, layout.memory[: layout.free]), call.keywords
    return chain.jobs
