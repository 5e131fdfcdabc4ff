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
from tests.driver.calls import BOXED, POOLS, Call, common, random_call
from tests.driver.library import Chain, Device
from tests.driver.runs import BOXES, CHAIN, COUNT, MEMORY_BYTES, TENSORS, check
from tests.hdl.builds import CACHED, WIDE_BUS

OPERATORS = (*POOLS, "clip", "resize", *BOXED)


@pytest.fixture
def sim(request):
    with closing(SimBackend(getattr(request, "param", Config()), stall=0.1, memory_bytes=MEMORY_BYTES)) as backend:
        yield backend


@pytest.mark.parametrize(
    ("operator", "storage"),
    [*((name, "strided") for name in OPERATORS), *((name, "plane") for name in ("max_pool", "avg_pool", "clip"))],
)
def test_results_equal_the_python_api_and_nothing_else_changes(driver, sim, operator, storage):
    rng = np.random.default_rng(5)
    calls = (random_call(rng, operator, channels=(3, 10), plane=storage == "plane") for _ in range(5))
    assert sum(bool(check(driver, sim, rng, call, storage)) for call in calls) >= 2


@pytest.mark.parametrize("sim", [CACHED, WIDE_BUS], ids=["narrow bus", "wide bus"], indirect=True)
@pytest.mark.parametrize("operator", OPERATORS)
def test_contiguous_tensors_at_odd_addresses(driver, sim, operator):
    rng = np.random.default_rng(7)
    calls = (random_call(rng, operator, longest=12, channels=(1, 3, 17)) for _ in range(5))
    assert sum(bool(check(driver, sim, rng, call, "contiguous")) for call in calls) >= 2


def test_a_frame_in_score_order_with_its_count_in_memory_is_as_fast_as_in_python(driver):
    rng, count, side, channels = np.random.default_rng(8), 60, 48, 32
    x = rng.integers(-128, 128, (1, side, side, channels), dtype=np.int8)
    corners = rng.choice(rng.integers(0, side - 16, (6, 2)), count) + rng.integers(0, 4, (count, 2))
    boxes = np.hstack([corners, corners + rng.integers(6, 12, (count, 2))])
    with alignpool.open("sim", config=CACHED) as python:
        expected = python.roi_align(x, boxes, 4, sampling_ratio=2, aligned=True)
        stats = python.stats

    chain = Chain(driver, CACHED, CHAIN)
    source, target = chain.contiguous(TENSORS, x.shape), chain.contiguous(TENSORS + x.size, (200, *expected.shape[1:]))
    sampling = {"alignment": driver.ALIGNED, "sampling_ratio": (2, 2)}
    stored = {"address": BOXES, "count_address": COUNT, "fraction_bits": (16, 16)}
    chain.add("roi_align", source, stored, target, (1, 1), sampling)
    with closing(SimBackend(CACHED, memory_bytes=MEMORY_BYTES)) as sim:
        sim.write(CHAIN, chain.descriptors)
        sim.write(COUNT, np.append(count, boxes << 16).astype("<i4").view(np.uint8))
        sim.write(TENSORS, x.reshape(-1).view(np.uint8))
        device = Device(driver, sim)
        assert driver.run(device.c, chain.c, device.result) == driver.OK
        assert sim.read(target["address"], expected.size).tobytes() == expected.tobytes()
        assert driver.progress(device.c) == count * channels // (CACHED.lanes * chain.jobs[0].tile)
    assert device.result.cycles == pytest.approx(stats.cycles, rel=0.03)
    assert device.result.bytes_read == pytest.approx(stats.bytes_read, rel=0.03)
    assert device.result.bytes_written == expected.size


def test_a_long_maximum_goes_through_the_scratch_buffers(driver, sim):
    rng = np.random.default_rng(6)
    keywords = common(rng, np.uint8) | {"kernel": (13, 13), "stride": (1, 1), "padding": "same"}
    x = rng.integers(256, size=(1, 20, 20, 8), dtype=np.uint8) >> rng.integers(8, size=(1, 20, 20, 8), dtype=np.uint8)
    first, *_, last = check(driver, sim, rng, Call("max_pool", [x], keywords))
    assert last.source.address > first.source.address  # the scratch buffers come after the tensors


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
