"""The driver's size and speed on a small RISC-V processor, compiled by GCC with -Os."""

import re

import pytest

from alignpool.spec.config import Config
from tests.driver.library import Chain
from tests.driver.riscv import CALLS, DESCRIPTORS, Toolchain

BUILD = Config(lanes=8, bus_bytes=4, pixel_cache_bytes=65536)  # that of `make soc`
PROGRAMS = re.findall(r"^CALL\((\w+)", CALLS.read_text(), re.MULTILINE)
MAX_POOLS = [program for program in PROGRAMS if "max_pool" in program]
MOST_INSTRUCTIONS = {
    "few_channels_max_pool": 8300,
    "long_max_pool": 31000,
    "adaptive_avg_pool": 2500,
    "clip": 7000,
    "multiscale_roi_align": 6300,
}
USUAL_INSTRUCTIONS = 1500  # of a call that needs no search


@pytest.fixture(scope="module")
def toolchain(tmp_path_factory):
    return Toolchain(tmp_path_factory.mktemp("rv32im"))


@pytest.mark.parametrize("program", MAX_POOLS)
def test_a_max_pool_links_at_most_12_kb(toolchain, program):
    assert toolchain.size(program) <= 12_000


def test_it_needs_no_helper_for_floats_or_division(toolchain):
    undefined = toolchain.tool("nm", "--undefined-only", *toolchain.folder.glob("alignpool*.o"))
    needed = set(re.findall(r"U (?!alignpool)(\w+)", undefined))
    assert needed <= {"memcpy", "memset", "__ashldi3", "__lshrdi3", "__ashrdi3"}


@pytest.mark.parametrize("program", PROGRAMS)
def test_instructions_and_stack(toolchain, program):
    run = toolchain.run(program, BUILD)
    print(f"{program}: {toolchain.size(program)} bytes, {run.instructions} instructions, {run.stack_bytes} of stack")
    print(f"{len(run.descriptors) // 128} descriptors")
    assert run.instructions <= MOST_INSTRUCTIONS.get(program, USUAL_INSTRUCTIONS) and run.stack_bytes <= 2048


def test_a_32_bit_processor_builds_the_same_descriptor(driver, toolchain):
    chain = Chain(driver, BUILD, DESCRIPTORS)
    x, y = (
        chain.contiguous(0x1000000, (1, 112, 112, 24), scale=0.11),
        chain.contiguous(0x8000000, (1, 56, 56, 24), scale=0.03),
    )
    pool = {"kernel": (3, 3), "stride": (2, 2), "before": (1, 1), "after": (1, 1)}
    chain.add("max_pool", x, y, pool | {"bounds": {"activation": driver.RELU6}})
    assert toolchain.run("max_pool_rescaled", BUILD).descriptors == chain.descriptors.tobytes()
