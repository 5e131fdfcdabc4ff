"""Random jobs and damaged descriptors on one block that is never reset, behind memories of every temper.

The check is on, so every word between two units is compared too, and a false alarm fails as a fault would.
"""

from collections import Counter
from contextlib import closing

import numpy as np
import pytest

from alignpool import Device
from alignpool.backends.traced import TracedBackend
from alignpool.sim.backend import SimBackend
from alignpool.spec import bitfields
from alignpool.spec.config import Config, small
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Kind
from tests.faults.calls import large_call
from tests.faults.cases import random_case, small_case
from tests.faults.corruption import corrupt, run_damaged
from tests.faults.limits import MEMORY_BYTES, limit_case
from tests.faults.overlaps import cached_case, changing_map_case
from tests.faults.runs import check, open_window, run
from tests.faults.ties import tie_case
from tests.hdl.builds import CACHED, WIDE_BUS
from tests.hdl.jobs import chance, random_job

BATCH = 50  # jobs behind one memory


pytestmark = pytest.mark.usefixtures("in_empty_folder")


def batches(config, jobs, stream, memory_words=1 << 15):
    """Yields the block and a generator for each job, so that any job can be found again from its number."""
    for first in range(0, jobs, BATCH):
        rng = np.random.default_rng([stream, first])
        latency, stall = int(2 ** rng.uniform(0, 7)), float(rng.choice([0, 0.05, 0.3, 0.6]))
        memory_bytes = min(config.lanes * memory_words, 1 << config.offset_bits)
        memory = {"latency": latency, "stall": stall, "seed": first, "memory_bytes": memory_bytes}
        with closing(TracedBackend(config, check=True, **memory)) as sim:
            for number in range(first, min(first + BATCH, jobs)):
                yield sim, np.random.default_rng([stream, first, number])


def soak(name, config, jobs):
    return pytest.param(config, jobs, id=f"{name}-{jobs}", marks=[pytest.mark.slow] * (jobs >= 1000))


SOAKS = [
    soak("4", Config(), 10_000),
    soak("16", Config(lanes=16), 1000),
    soak("small", small(), 2000),
    soak("cached", CACHED, 3000),
    soak("wide-bus", WIDE_BUS, 3000),
]


@pytest.mark.parametrize(("config", "jobs"), [*SOAKS, soak("long-bursts", Config(max_burst=256), 1000)])
def test_random_jobs_equal_the_model_and_touch_nothing_else(config, jobs):
    cycles = 0
    for sim, rng in batches(config, jobs, stream=0):
        case = random_case(rng, config)
        guard = sim.read(len(case.before), sim.memory_bytes - len(case.before))
        cycles += check(sim, case).cycles
        assert np.array_equal(sim.read(len(case.before), len(guard)), guard)
    print(f"\n{jobs:,} jobs equal the model, in {cycles:,} cycles")


@pytest.mark.parametrize(("config", "jobs"), [soak("4", Config(), 100), soak("4", Config(), 2000)])
def test_jobs_with_a_long_axis_equal_the_model(config, jobs):
    for sim, rng in batches(config, jobs, stream=2, memory_words=MEMORY_BYTES // config.lanes):
        check(sim, limit_case(rng, config, large=["yx"[rng.integers(2)]]))


@pytest.mark.parametrize(
    ("config", "jobs"),
    [
        soak("4", Config(), 40),
        soak("4", Config(), 2000),
        soak("cached", CACHED, 1000),
        soak("wide-bus", WIDE_BUS, 1000),
    ],
)
def test_descriptors_and_calls_up_to_the_limits_pass_the_check(config, jobs, golden):
    cycles = []
    for sim, rng in batches(config, jobs, stream=3, memory_words=MEMORY_BYTES // config.lanes):
        budget = 1_000_000 if jobs >= 1000 and chance(rng, 0.05) else 60_000
        if chance(rng):
            cycles.append(check(sim, limit_case(rng, config, budget=budget)).cycles)
        else:
            call, device = large_call(rng, budget), Device(sim)
            assert np.array_equal(call(device), call(golden)), call
            cycles.append(device.stats.cycles)
    print(f"\n{jobs:,} jobs pass the check, in {sum(cycles):,} cycles; the longest took {max(cycles):,}")


@pytest.mark.parametrize(
    ("config", "jobs"),
    [soak("4", Config(), 15), soak("cached", CACHED, 8), soak("4", Config(), 1000), soak("cached", CACHED, 1000)],
)
def test_long_bins_are_exact_on_and_beside_ties(config, jobs):
    for sim, rng in batches(config, jobs, stream=4):
        check(sim, tie_case(rng, config))


@pytest.mark.parametrize(("config", "jobs"), [soak("cached", CACHED, 8), soak("cached", CACHED, 1000)])
def test_overlapping_boxes_share_pixels_but_never_with_an_earlier_job(config, jobs):
    for sim, rng in batches(config, jobs, stream=5, memory_words=MEMORY_BYTES // config.lanes):
        case = changing_map_case(rng, config)
        outcome, memory = run(sim, case.before)
        assert not outcome.fault and np.array_equal(memory, case.after), case.job


@pytest.mark.parametrize(
    "count", [1030, *(pytest.param(n, marks=pytest.mark.slow) for n in (1023, 1024, 1025, 2048, 3000))]
)
@pytest.mark.parametrize("levelled", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_more_boxes_than_a_batch(count, levelled):
    for sim, rng in batches(CACHED, 1, stream=count, memory_words=MEMORY_BYTES // CACHED.lanes):
        while (case := cached_case(rng, CACHED, count)).job.boxes.levelled != levelled or case.job.boxes.shift:
            pass
        check(sim, case)


@pytest.mark.parametrize(
    ("config", "jobs"), [*SOAKS, soak("4", Config(), 150), soak("small", small(), 300), soak("cached", CACHED, 100)]
)
def test_damaged_descriptors_end_in_a_result_or_a_fault(config, jobs):
    endings = Counter()
    for sim, rng in batches(config, jobs, stream=1):
        job, memory = random_job(rng, config)
        endings[run_damaged(sim, job, memory, corrupt(rng, job))] += 1
        if rng.random() < 0.1:
            open_window(sim)
            check(sim, small_case(rng, config))
    print(f"\n{jobs:,} damaged descriptors: {dict(endings.most_common())}")
    assert {"result, equal to the model", "ILLEGAL_DESCRIPTOR", "OUTSIDE_WINDOW"} <= set(endings)


@pytest.mark.slow
@pytest.mark.parametrize("kind", list(Kind))
def test_each_single_bit_of_a_descriptor_flipped(kind):
    case = small_case(np.random.default_rng(4), Config(), kind)
    with closing(SimBackend(Config(), stall=0.1, memory_bytes=1 << 17)) as sim:
        for bit in range(8 * DESCRIPTOR_BYTES):
            descriptor = (bitfields.pack(case.job) ^ 1 << bit).to_bytes(DESCRIPTOR_BYTES, "little")
            run_damaged(sim, case.job, case.before, descriptor)
