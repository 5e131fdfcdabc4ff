"""The memory model, seen through a small copy engine."""

import numpy as np
import pytest

from alignpool.hdl.memory.axi import Response
from alignpool.sim.bench import Bench
from alignpool.sim.dram import MEMORIES
from alignpool.spec.errors import DeviceError, InputError
from tests.sim import copier
from tests.sim.copier import BEATS, BURST_BYTES, Mistake

TARGET = 0x10000
BURSTS = 300
DATA = np.random.default_rng(0).integers(1, 256, BURSTS * BURST_BYTES, dtype=np.uint8)
COPY = np.where(np.arange(len(DATA)) % 4 == 2, 0, DATA)  # the copier leaves one strobe low

every_memory = pytest.mark.parametrize("memory", MEMORIES)


def start(mistake=Mistake.NONE, *, source=0, target=TARGET, bursts=BURSTS, **options):
    bench = Bench(copier.CONFIG, build=copier.build(), **options)
    bench.write(0, DATA)
    for register, value in [(copier.SOURCE, source), (copier.TARGET, target), (copier.MISTAKE, mistake)]:
        bench.write_register(register, value)
    bench.write_register(copier.BURSTS, bursts)
    return bench


def run(*arguments, **options):
    bench = start(*arguments, **options)
    bench.wait_for_interrupt()
    return bench


@pytest.mark.parametrize("latency", [1, 2, 16, 500])
def test_latency_is_paid_once_each_way_and_a_beat_moves_every_cycle(latency):
    bench = run(latency=latency)
    assert bench.read_register(copier.FIRST_DATA) == latency
    assert bench.read_register(copier.CYCLES) == latency + BURSTS * BEATS + latency + 1
    assert np.array_equal(bench.read(TARGET, len(DATA)), COPY)


@every_memory
def test_a_write_lands_with_its_response(memory):
    bench = start(bursts=1, latency=50, memory=memory)
    bench.step(50 + BEATS + 45)
    assert not bench.read(TARGET, BURST_BYTES).any()
    bench.wait_for_interrupt()
    assert np.array_equal(bench.read(TARGET, BURST_BYTES), COPY[:BURST_BYTES])


@every_memory
def test_stalls_follow_the_seed_and_leave_the_data_alone(memory):
    benches = [run(stall=0.4, seed=seed, memory=memory) for seed in (1, 1, 2)]
    first, again, other = (bench.read_register(copier.CYCLES) for bench in benches)
    assert first == again != other
    assert first > 1.5 * BURSTS * BEATS
    assert all(np.array_equal(bench.read(TARGET, len(DATA)), COPY) for bench in benches)


@every_memory
def test_read_ids_overtake_each_other_only_with_stalls(memory):
    assert run(Mistake.TWO_IDS, memory=memory).read_register(copier.OVERTAKEN) == 0
    assert run(Mistake.TWO_IDS, stall=0.2, memory=memory).read_register(copier.OVERTAKEN) > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mistake": Mistake.RESTLESS_AR}, "AR changed"),
        ({"mistake": Mistake.RESTLESS_AW}, "AW changed"),
        ({"mistake": Mistake.RESTLESS_W}, "W changed"),
        ({"mistake": Mistake.NO_WLAST}, "WLAST"),
        ({"mistake": Mistake.EARLY_IRQ}, "irq is high before"),
        ({"mistake": Mistake.EARLY_IDLE}, "idle is high"),
        ({"mistake": Mistake.NO_IRQ}, "hung"),
        ({"mistake": Mistake.W_WAITS_FOR_AW}, "hung"),
        ({"mistake": Mistake.NARROW}, "whole words"),
        ({"source": 4}, "4 KiB"),
        ({"target": TARGET + 4}, "4 KiB"),
        ({"source": 1, "bursts": 1}, "aligned"),
    ],
)
@every_memory
def test_a_broken_rule_is_an_error(options, message, memory):
    with pytest.raises(DeviceError, match=message):
        run(stall=0.3, memory=memory, **options)


def test_a_silent_register_port_is_an_error_until_reset():
    bench = run(Mistake.DEAF)
    with pytest.raises(DeviceError, match="does not answer"):
        bench.read_register(copier.BURSTS)
    bench.reset()
    assert bench.read_register(copier.BURSTS) == 0
    assert np.array_equal(bench.read(0, len(DATA)), DATA)


@every_memory
def test_a_frozen_block_is_found_long_before_patience_ends(memory):
    bench = start(Mistake.NO_IRQ, memory=memory)
    with pytest.raises(DeviceError, match="hung"):
        bench.wait_for_interrupt()
    assert bench.now < 200_000


@every_memory
def test_a_slow_memory_is_not_a_hang(memory):
    assert run(bursts=1, latency=5000, patience=100, memory=memory).irq


@pytest.mark.parametrize(("side", "shift"), [("source", 0), ("target", 2)])
@every_memory
def test_past_the_end_of_the_ram_is_a_decode_error(side, shift, memory):
    size = 0x20000
    for address, response in [(size - BURST_BYTES, Response.OKAY), (size, Response.DECERR)]:
        bench = run(bursts=1, memory_bytes=size, memory=memory, **{side: address})
        assert bench.read_register(copier.RESPONSES) == response.value << shift


@every_memory
def test_a_failing_range_gives_a_slave_error_and_is_not_written(memory):
    bench = start(memory=memory)
    bench.fail(reads=range(4001, 4002), writes=range(TARGET + 9, TARGET + 10))
    bench.wait_for_interrupt()
    assert bench.read_register(copier.RESPONSES) == Response.SLVERR.value * 0b0101
    assert set(np.flatnonzero(bench.read(TARGET, len(DATA)) != COPY) // 4) == {8 // 4, 4000 // 4}


def test_the_top_of_four_gibibytes_is_there():
    top = (1 << 32) - len(DATA)
    assert np.array_equal(run(target=top).read(top, len(DATA)), COPY)


def test_the_host_cannot_reach_outside_the_ram_or_a_closed_one():
    bench = run(memory_bytes=0x20000)
    for address in (-4, 0x20000 - 2):
        with pytest.raises(DeviceError, match="outside"):
            bench.read(address, 4)
    bench.close()
    for action in (bench.step, lambda: bench.read(0, 4)):
        with pytest.raises(DeviceError, match="closed"):
            action()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("latency", 0),
        ("latency", 1.5),
        ("stall", 1),
        ("stall", float("nan")),
        ("seed", -1),
        ("memory_bytes", 1 << 33),
        ("memory", "ddr4"),
        ("memory", ["ddr3"]),
    ],
)
def test_a_bad_option_is_named(name, value):
    with pytest.raises(InputError, match=name):
        Bench(copier.CONFIG, **{name: value})
