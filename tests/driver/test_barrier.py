"""The barrier around each register access, in the assembly for each kind of processor."""

import re
import subprocess

import pytest

from tests.driver.library import STRICT, write_sources

RISCV_FENCE = "fence( iorw, iorw)?"  # the bare form is short for the full one
TARGETS = {
    "riscv32-none-elf": RISCV_FENCE,
    "riscv64-linux-gnu": RISCV_FENCE,
    "aarch64-none-elf": "dsb sy",
    "armv8a-none-eabi": "dsb sy",
    "armv7a-none-eabi": "dsb sy",
    "armv7r-none-eabi": "dsb sy",
    "thumbv8m.base-none-eabi": "dsb sy",
    "thumbv7em-none-eabi": "dsb sy",
    "thumbv6m-none-eabi": "dsb sy",
    "armv6-none-eabi": r"mcr p15, #0, r\d+, c7, c10, #4",
    "x86_64-linux-gnu": "mfence",
    "powerpc-none-eabi": "sync",
    "mips-none-elf": "sync",
}
LOAD, STORE = r"(lwz?x?|ldr(\.w)?) .*|movl \(.*", r"(sw|stwx?|str(\.w)?) .*|movl %\w+, \(.*"


def instructions(folder, target, *options):
    """The lines of the two functions that touch a register."""
    write_sources(folder)
    command = ["clang", f"--target={target}", *STRICT, *options, "-O2", "-S", "-o-", "alignpool_device.c"]
    assembly = re.sub(r"[ \t]+", " ", subprocess.check_output(command, cwd=folder, text=True))
    bodies = (re.search(rf"^mmio_{name}:(.*?)\.size", assembly, re.M | re.S)[1] for name in ("read", "write"))
    return [[line.strip() for line in body.splitlines()] for body in bodies]


def order(lines, barrier, access):
    kinds = {"barrier": barrier, "access": access}
    return " ".join(kind for line in lines for kind, pattern in kinds.items() if re.fullmatch(pattern, line))


@pytest.mark.parametrize("target", TARGETS)
def test_accesses_are_ordered_against_devices(tmp_path, target):
    read, write = instructions(tmp_path, target)
    assert "barrier access barrier" in order(read, TARGETS[target], LOAD)
    assert "barrier access" in order(write, TARGETS[target], STORE)


def test_a_port_may_bring_its_own(tmp_path):
    _, write = instructions(tmp_path, "aarch64-none-elf", '-DALIGNPOOL_BARRIER()=__asm__("dmb osh":::"memory")')
    assert "dmb osh" in write and "dsb sy" not in write
