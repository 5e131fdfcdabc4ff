"""The C driver builds chains for strided tensors and runs them on the RTL, through the registers."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import alignpool
from alignpool.sim.backend import SimBackend
from alignpool.spec import registers
from alignpool.spec.config import Config
from alignpool.spec.descriptor import DESCRIPTOR_BYTES
from tests.driver.calls import BOXED, POOLS, Call, common, random_call
from tests.driver.library import Chain, Device
from tests.hdl.jobs import between, store

CHAIN, COUNT, BOXES, TENSORS, MEMORY_BYTES = 0x100, 0x8100, 0x8104, 0x9000, 1 << 19


@pytest.fixture
def sim():
    with closing(SimBackend(Config(), stall=0.1, memory_bytes=MEMORY_BYTES)) as backend:
        yield backend


class Layout:
    """Tensors with gaps of noise between their pixels, rows and images."""

    def __init__(self, rng, chain):
        self.rng, self.chain, self.free = rng, chain, TENSORS
        self.memory = rng.integers(256, size=MEMORY_BYTES, dtype=np.uint8)

    def place(self, shape, plane=False):
        tensor = self.chain.tensor(self.free, shape, plane)
        if not plane:
            tensor["pixel_stride"] += 4 * between(self.rng, 0, 1)
            tensor["row_stride"] = shape[2] * tensor["pixel_stride"]
        tensor["row_stride"] += 4 * between(self.rng, 0, 2)
        tensor["image_stride"] = shape[1] * tensor["row_stride"] + 4 * between(self.rng, 0, 2)
        self.free += shape[0] * tensor["image_stride"] + 8
        return tensor

    def view(self, tensor):
        shape = [tensor[name] for name in ("images", "height", "width", "channels")]
        strides = [tensor[f"{name}_stride"] for name in ("image", "row", "pixel")]
        return np.ndarray(shape, np.uint8, self.memory.data, tensor["address"], (*strides, 1))

    def boxes(self, rows):
        """At a random binary point, in records with a field to spare, and counted in memory."""
        fraction = between(self.rng, 6, 19)
        words = np.column_stack([rows[:, 0], rows[:, 1:] * 2**fraction, np.full(len(rows), -1)]).astype("<i4")
        store(self.memory, COUNT, np.uint32(len(rows)).tobytes() + words.tobytes())
        return {
            "address": BOXES,
            "stride": 24,
            "count_address": COUNT,
            "indexed": True,
            "fraction_bits": [fraction] * 2,
        }


def check(driver, sim, rng, call, plane=False):
    """Returns the number of jobs, or 0 for a call that is bad input."""
    try:
        expected = call.on(alignpool.open("golden")).view(np.uint8)
    except alignpool.InputError:
        return 0
    chain = Chain(driver, sim.config, CHAIN)
    layout, boxed = Layout(rng, chain), call.operator in BOXED
    inputs = [layout.place(x.shape, plane) for x in call.inputs]
    for tensor, x in zip(inputs, call.inputs, strict=True):
        layout.view(tensor)[...] = x.view(np.uint8)
    output = layout.place((len(expected) + boxed, *expected.shape[1:]), plane)  # room for one box beyond the count
    scratch = {"scratch": [layout.free, layout.free + 0x8000], "scratch_bytes": 0x8000}
    call.add_to(chain, inputs, output, layout.boxes(call.keywords["boxes"]) if boxed else None, scratch)
    store(layout.memory, CHAIN, chain.descriptors.tobytes())
    sim.write(0, layout.memory)
    device = Device(driver, sim)
    assert driver.run(device.c, chain.c, device.result) == driver.OK and not device.result.bad_box
    assert device.result.descriptor == CHAIN + (chain.c.count - 1) * DESCRIPTOR_BYTES
    layout.view(output)[: len(expected)] = expected
    assert np.array_equal(sim.read(0, layout.free), layout.memory[: layout.free]), call.keywords
    return chain.c.count


@pytest.mark.parametrize(
    ("operator", "plane"),
    [
        *((name, False) for name in (*POOLS, "clip", *BOXED)),
        *((name, True) for name in ("max_pool", "avg_pool", "clip")),
    ],
)
def test_results_equal_the_python_api_and_nothing_else_changes(driver, sim, operator, plane):
    rng = np.random.default_rng(5)
    calls = (random_call(rng, operator, channels=(3, 10), plane=plane) for _ in range(6))
    assert sum(bool(check(driver, sim, rng, call, plane)) for call in calls) >= 3


def test_a_long_maximum_goes_through_the_scratch_buffers(driver, sim):
    rng = np.random.default_rng(6)
    keywords = common(rng, np.uint8) | {"kernel": (13, 13), "stride": (1, 1), "padding": "same"}
    x = rng.integers(256, size=(1, 20, 20, 8), dtype=np.uint8) >> rng.integers(8, size=(1, 20, 20, 8), dtype=np.uint8)
    assert check(driver, sim, rng, Call("max_pool", [x], keywords)) == 3


def long_chain(driver, sim):
    chain = Chain(driver, sim.config, CHAIN)
    chain.add("clip", chain.tensor(TENSORS, (1, 8, 8, 16)), chain.tensor(2 * TENSORS, (1, 8, 8, 16)), driver.ffi.NULL)
    sim.write(CHAIN, chain.descriptors)
    return chain, Device(driver, sim)


def test_the_build_comes_from_the_registers(driver, sim):
    chain, device = long_chain(driver, sim)
    for part in ("features", "limits", "memory"):
        read, known = getattr(device.c.build, part), getattr(chain.build, part)
        assert [getattr(read, name) for name in dir(read)] == [getattr(known, name) for name in dir(known)]


def test_plain_memory_is_no_device(driver):
    memory = driver.ffi.new("uint32_t[16]")
    bus = driver.mmio(int(driver.ffi.cast("uintptr_t", memory)))
    assert driver.open(driver.new("device"), bus) == driver.NO_DEVICE
    bus.write(bus.context, registers.DESCRIPTOR.offset, 7)
    assert memory[registers.DESCRIPTOR.offset // 4] == bus.read(bus.context, registers.DESCRIPTOR.offset) == 7


def test_interrupt_busy_and_abort(driver, sim):
    chain, device = long_chain(driver, sim)
    device.c.interrupt = True
    assert driver.start(device.c, Chain(driver, sim.config).c) == driver.BAD_ARGUMENT
    assert driver.start(device.c, chain.c) == driver.OK
    assert driver.poll(device.c, device.result) == driver.start(device.c, chain.c) == driver.BUSY
    driver.abort(device.c)
    sim.wait_for_interrupt()
    assert (driver.poll(device.c, device.result), device.result.fault) == (driver.FAULTED, driver.FAULT_ABORTED)
    assert not sim.irq and driver.run(device.c, chain.c, device.result) == driver.OK
    assert device.result.words_written == 8 * 8 * 4 < min(device.result.words_read, device.result.cycles)


def test_a_descriptor_damaged_in_memory_cannot_write_beyond_the_outputs(driver, sim):
    chain, device = long_chain(driver, sim)
    other = Chain(driver, sim.config, CHAIN)
    other.add(
        "clip", other.tensor(TENSORS, (1, 8, 8, 16)), other.tensor(2 * TENSORS + 4, (1, 8, 8, 16)), driver.ffi.NULL
    )
    sim.write(CHAIN, other.descriptors)
    assert driver.run(device.c, chain.c, device.result) == driver.FAULTED
    assert (device.result.fault, device.result.descriptor) == (driver.FAULT_OUTSIDE_WINDOW, CHAIN)


def test_the_example():
    script = Path(__file__).parents[2] / "examples/c/run_on_rtl.py"
    assert "; 0 of 512 results are wrong" in subprocess.check_output([sys.executable, script], text=True)
