"""Every `Config` that is accepted works: builds drawn from its tables, against the golden model under stalls."""

import re
from contextlib import closing

import numpy as np
import pytest
from amaranth.hdl import Fragment

import alignpool
from alignpool.backends.traced import TracedBackend
from alignpool.hdl.block import Block
from alignpool.spec.config import CHOICES, NEEDS, Config
from alignpool.spec.errors import InputError
from tests.faults.calls import large_call
from tests.faults.cases import random_case
from tests.faults.limits import MEMORY_BYTES, limit_case
from tests.faults.overlaps import cached_case
from tests.faults.runs import check
from tests.faults.ties import tie_case
from tests.hdl.jobs import chance

SMALL_JOBS, LIMIT_JOBS, SPECIAL_JOBS, CALLS = 70, 70, 20, 60
BUDGET = 8000  # cycles of one job, about
NAMES_A_LIMIT = re.compile(r"(this|in a) build|the limit (for \w+ )?is \d+|(kernel|output_size) is .* from 1 to \d+")


def _choose(rng, choices):
    """Faults gather at the ends of a range."""
    return choices[-chance(rng)] if chance(rng, 0.7) else choices[rng.integers(len(choices))]


def draw_build(seed, **fixed):
    """A parameter that `Config` refuses is drawn again, from what the build's features leave it."""
    rng = np.random.default_rng(seed)
    values = {name: _choose(rng, choices) for name, choices in CHOICES.items()} | fixed
    while True:
        try:
            return Config(**values)
        except InputError as refusal:
            name = str(refusal).split()[0]
        narrowed = {feature: needs[name] for feature, needs in NEEDS.items() if values[feature] and name in needs}
        if name in fixed:  # then the features that need another value of it give way
            values |= dict.fromkeys(narrowed, 0)
        else:
            values[name] = _choose(rng, [v for v in CHOICES[name] if all(v in left for left in narrowed.values())])


def check_calls(device, golden, seed, count):
    """Each call gives the default build's bytes, or is refused with the limit that it is past."""
    refused = 0
    for number in range(count):
        call = large_call(np.random.default_rng([seed, number]), BUDGET, device.config)
        wanted = call(golden)
        try:
            assert np.array_equal(call(device), wanted), (device.config, call)
        except InputError as error:
            assert NAMES_A_LIMIT.search(str(error)), (device.config, call)
            refused += 1
    assert refused < 0.75 * count


def check_build(config, seed, golden):
    print(config)
    memory = {"stall": 0.3, "seed": seed, "memory_bytes": min(MEMORY_BYTES, 1 << config.offset_bits)}
    with closing(TracedBackend(config, check=True, patience=200_000, **memory)) as sim:
        for number in range(SMALL_JOBS + LIMIT_JOBS):
            rng = np.random.default_rng([seed, number])
            check(sim, random_case(rng, config) if number < SMALL_JOBS else limit_case(rng, config, budget=BUDGET))
        for number in range(SPECIAL_JOBS):
            rng = np.random.default_rng([seed, number])
            if config.pixel_cache_bytes and config.offset_bits >= 22 and config.item_bits > 5:
                check(sim, cached_case(rng, config))
            if config.long_windows and config.size_bits == 12 and config.offset_bits >= 20:
                check(sim, tie_case(rng, config))
        check_calls(alignpool.Device(sim), golden, seed, CALLS)


@pytest.mark.usefixtures("in_empty_folder")
@pytest.mark.parametrize(
    ("seed", "fixed"),
    [(100, {"taps": 1}), (7, {"taps": 4, "packed": True, "rescale": False})],
    ids=["one-tap", "packed"],
)
def test_a_small_build_equals_the_model(seed, fixed, golden):
    check_build(draw_build(seed, lanes=4, roi=False, byte_addresses=False, **fixed), seed, golden)


@pytest.mark.slow
@pytest.mark.usefixtures("in_empty_folder")
@pytest.mark.parametrize("seed", range(30))
def test_any_build_equals_the_model(seed, golden):
    # Wide builds take minutes to compile, so most have 4 lanes; every fourth has more, on the narrowest bus.
    fixed = {"lanes": 4} if seed % 4 else {"lanes": 8 if seed % 12 else 16, "bus_bytes": 4, "byte_addresses": True}
    if seed % 3 == 0:  # long windows need so much else that chance seldom gives them
        fixed |= {
            "long_windows": True,
            "rescale": True,
            "uneven_bins": True,
            "count_bits": 8,
            "taps": 3 + seed // 3 % 3,
        }
    check_build(draw_build(seed, **fixed), seed, golden)


@pytest.mark.parametrize(
    "seed", [*range(200, 204), *(pytest.param(s, marks=pytest.mark.slow) for s in range(204, 300))]
)
def test_the_host_plans_for_any_build(seed, golden):
    with alignpool.open("golden", config=draw_build(seed)) as device:
        check_calls(device, golden, seed, 40)


def test_more_uneven_bins_than_a_descriptor_of_the_build_holds(golden):
    x = np.arange(7, dtype=np.int8).reshape(1, 1, 7, 1)
    with alignpool.open("golden", config=Config(roi=False, size_bits=7)) as device:
        assert np.array_equal(device.adaptive_max_pool(x, (1, 1000)), golden.adaptive_max_pool(x, (1, 1000)))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(300, 360))
def test_any_build_elaborates(seed):
    assert Fragment.get(Block(draw_build(seed, lanes=4)), None).prepare().fragment.subfragments
