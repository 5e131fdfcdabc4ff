"""Compile example.c with the driver, and run it against the simulated RTL.

The program's memory stands for a write-back cache: only `clean` and `invalidate` reach the block's RAM.
"""

import argparse
import ctypes
import subprocess
import sys
import tempfile
from ctypes import CFUNCTYPE, c_size_t, c_uint32, c_void_p
from pathlib import Path

import numpy as np

from alignpool.sim.backend import SimBackend
from alignpool.spec.config import LANE_COUNTS, Config
from alignpool.synth.export.folder import driver_files

BUS_ADDRESS, MEMORY_BYTES = 0x8000_0000, 8192
FLAGS = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-O2", "-shared", "-fPIC"]
CALLBACKS = {
    "read": CFUNCTYPE(c_uint32, c_void_p, c_uint32),
    "write": CFUNCTYPE(None, c_void_p, c_uint32, c_uint32),
    "context": c_void_p,
    "bus_address": CFUNCTYPE(c_uint32, c_void_p),
    "clean": CFUNCTYPE(None, c_void_p, c_size_t),
    "invalidate": CFUNCTYPE(None, c_void_p, c_size_t),
}


class Platform(ctypes.Structure):
    """Laid out like `platform` in platform.h."""

    _fields_ = tuple(CALLBACKS.items())


def compile_example(folder: Path) -> ctypes.CDLL:
    for name, text in driver_files().items():
        (folder / name).write_text(text, "utf-8")
    sources = [Path(__file__).with_name("example.c"), *folder.glob("*.c")]
    subprocess.run(["cc", *FLAGS, f"-I{folder}", *sources, "-o", folder / "example.so"], check=True)
    return ctypes.CDLL(str(folder / "example.so"))


def run(program: ctypes.CDLL, sim: SimBackend) -> int:
    cache = np.zeros(MEMORY_BYTES, np.uint8)
    base = cache.ctypes.data

    def bus_address(pointer: int) -> int:
        return BUS_ADDRESS + pointer - base

    def clean(start: int, size: int) -> None:
        sim.write(bus_address(start), cache[start - base :][:size])

    def invalidate(start: int, size: int) -> None:
        cache[start - base :][:size] = sim.read(bus_address(start), size)

    functions = {
        "read": lambda _, offset: sim.read_register(offset),
        "write": lambda _, offset, value: sim.write_register(offset, value),
        "bus_address": bus_address,
        "clean": clean,
        "invalidate": invalidate,
    }
    platform = Platform(**{name: CALLBACKS[name](function) for name, function in functions.items()})
    return int(program.example(ctypes.byref(platform), c_void_p(base)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lanes", type=int, choices=LANE_COUNTS, default=4)
    config = Config(lanes=parser.parse_args().lanes)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(run(compile_example(Path(scratch)), SimBackend(config)))
