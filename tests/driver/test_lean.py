"""The driver's size and speed on a small RISC-V processor, compiled by GCC with -Os."""

import re

import pytest

from alignpool.spec.config import Config
from tests.driver.library import Chain
from tests.driver.riscv import DESCRIPTORS, FIRMWARE, Toolchain

BUILD = Config(lanes=8, pixel_cache_bytes=16384)
MOST_INSTRUCTIONS = {
    "max_pool": 3700,
    "rescaled_max_pool": 3800,
    "long_max_pool": 45000,
    "avg_pool": 8500,
    "adaptive_avg_pool": 6000,
    "clip": 6800,
    "resize": 4000,
    "roi_align": 1800,
    "roi_pool": 1800,
    "multiscale_roi_align": 11500,
}


@pytest.fixture(scope="module")
def toolchain(tmp_path_factory):
    return Toolchain(tmp_path_factory.mktemp("rv32im"))


def test_a_max_pool_links_at_most_12_kb(toolchain):
    assert toolchain.size("max_pool") <= 12_000


def test_it_needs_no_helper_for_floats_or_division(toolchain):
    undefined = toolchain.tool("nm", "--undefined-only", *toolchain.folder.glob("alignpool*.o"))
    needed = set(re.findall(r"U (?!alignpool)(\w+)", undefined))
    assert needed <= {"memcpy", "memset", "__ashldi3", "__lshrdi3", "__ashrdi3"}


@pytest.mark.parametrize("program", re.findall(r"^PROGRAM\((\w+)", FIRMWARE.read_text(), re.MULTILINE))
def test_instructions_and_stack(toolchain, program):
    run = toolchain.run(program, BUILD)
    print(f"{program}: {toolchain.size(program)} bytes, {run.instructions} instructions, {run.stack_bytes} of stack")
    assert run.instructions <= MOST_INSTRUCTIONS[program] and run.stack_bytes <= 2048


def test_a_32_bit_processor_builds_the_same_descriptor(driver, toolchain):
    chain = Chain(driver, BUILD, DESCRIPTORS)
    x, y = (
        chain.contiguous(0x1000000, (1, 112, 112, 24), scale=0.11),
        chain.contiguous(0x8000000, (1, 56, 56, 24), scale=0.03),
    )
    chain.add("max_pool", x, y, {"kernel": (2, 2), "bounds": {"activation": driver.RELU6}})
    assert toolchain.run("rescaled_max_pool", BUILD).descriptors == chain.descriptors.tobytes()
