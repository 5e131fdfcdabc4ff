"""The compiled block on its test bench, at the level of registers and cycles."""

import ctypes
import dataclasses
import operator
import weakref
from collections.abc import Callable
from ctypes import c_bool, c_char_p, c_uint32, c_uint64, c_void_p
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from alignpool.sim import compiler, dram
from alignpool.spec import registers
from alignpool.spec.backend import Bytes
from alignpool.spec.config import Config
from alignpool.spec.errors import DeviceError, InputError
from alignpool.support import cache

Signals = Literal["flow", "all"]

MAX_LATENCY = 1 << 16
PATIENCE = 1 << 26
"""Cycles without data on the bus after which the block counts as hung: twice a line of the largest bins.

A block whose registers stand still is found out much sooner.
"""
_SLICE = 1 << 13
"""Cycles in one native call. Python sees Ctrl-C only between calls."""

_FUNCTIONS: dict[str, tuple[Any, ...]] = {  # the result, then the arguments after the first
    "open": (c_void_p,),
    "close": (None,),
    "ram": (ctypes.POINTER(ctypes.c_uint8),),
    "failure": (c_char_p,),
    "dram_counts": (ctypes.POINTER(dram.NativeCounts),),
    "now": (c_uint64,),
    "irq": (c_bool,),
    "idle": (c_bool,),
    "reset": (None, c_uint64),
    "step": (None, c_uint64),
    "wait": (None, c_uint64),
    "read": (c_uint32, c_uint32),
    "write": (None, c_uint32, c_uint32, c_uint32),
    "recording": (ctypes.POINTER(ctypes.c_uint32), c_void_p),
}


class Settings(ctypes.Structure):
    """Laid out like `Settings` in native/memory.h."""

    _fields_ = (
        *((name, c_uint64) for name in ("memory_bytes", "latency", "stall", "random", "patience")),
        *((name, c_uint64 * 2) for name in ("bad_reads", "bad_writes")),
        ("dram", dram.NativeTiming),
    )


def bus_bytes(config: Config) -> int:
    """The width of the AXI4 data bus."""
    return int(config.bus_bytes)


def block_key(config: Config, signals: Signals | None) -> list[object]:
    probes = map(Path(__file__).with_name, ["probes.py", "activity.py"]) if signals else []
    return [cache.design_key(), config, signals, *probes]


def build_block(config: Config, signals: Signals | None = None) -> Path:
    """The bench around the block. It records the chosen `signals`; without any, it has no trace of tracing."""

    def design(folder: Path) -> str:
        from alignpool.hdl.block import Block
        from alignpool.sim import netlist, probes

        return netlist.write_netlist(Block(config), folder, signals and probes.SELECTIONS[signals])

    return build_bench(block_key(config, signals), design, bus_bytes(config))


def build_bench(key: list[object], design: Callable[[Path], str], bus_bytes: int) -> Path:
    """The bench around any design that `netlist.write_netlist` wrote. See `compiler.build`."""
    key = [*key, *map(Path(__file__).with_name, ["netlist.py", "variables.py"])]
    return compiler.build(key, design, compiler.NATIVE / "bench.cc", defines={"BUS_BYTES": bus_bytes})


class Bench:
    """The block, a RAM at address 0 on its AXI4 port, and the master of its AXI4-Lite port.

    From the "ideal" `memory`, read data comes `latency` cycles after its address and a write response `latency` cycles
    after the last beat, with any number of bursts in flight. One of `dram.CHIPS` adds its own time to both.
    With `stall`, each of the five channels is held up in that share of the cycles,
    latencies vary from 1 to twice `latency`, and read IDs interleave, all as `seed` decides. Addresses from
    `memory_bytes` up answer DECERR. A breach of the bus's rules raises `DeviceError`, until the next `reset`.
    `signals` chooses probes for `recording`. `build` replaces the block with a result of `build_bench`.
    """

    def __init__(
        self,
        config: Config,
        *,
        memory: str = "ideal",
        latency: int = 16,
        stall: float = 0.0,
        seed: int = 0,
        memory_bytes: int | None = None,
        patience: int = PATIENCE,
        signals: Signals | None = None,
        build: Path | None = None,
    ) -> None:
        self.config, self.memory = config, memory
        self.memory_bytes = 1 << config.offset_bits if memory_bytes is None else memory_bytes
        require_integer("latency", latency, 1, MAX_LATENCY)
        require_integer("seed", seed, 0, (1 << 64) - 1)
        require_integer("memory_bytes", self.memory_bytes, bus_bytes(config), 1 << config.offset_bits)
        require_integer("patience", patience, 1, 1 << 62)
        if not 0 <= stall < 1:
            raise InputError(f"stall is {stall!r}; it must be at least 0 and below 1")
        if memory not in dram.MEMORIES:
            raise InputError(f"memory is {memory!r}; it must be one of {dram.MEMORIES}")
        self._settings = Settings(self.memory_bytes, latency, int(stall * 2**32), seed, patience)
        if memory in dram.CHIPS:
            self._settings.dram[:] = dataclasses.astuple(dram.CHIPS[memory].timing)
        self.build = build or build_block(config, signals)
        self._library = ctypes.CDLL(str(self.build / compiler.LIBRARY))
        for name, (result, *arguments) in _FUNCTIONS.items():
            function = getattr(self._library, f"bench_{name}")
            function.restype, function.argtypes = result, [c_void_p, *arguments]
        self._handle = self._library.bench_open(ctypes.byref(self._settings))
        if not self._handle:
            raise DeviceError(f"cannot map {self.memory_bytes:,} bytes for the simulated RAM; lower memory_bytes")
        self._release = weakref.finalize(self, _release, self._library, self._handle, self._settings)
        self._ram: Bytes = np.ctypeslib.as_array(self._call("ram"), (self.memory_bytes,))

    @property
    def now(self) -> int:
        """Cycles simulated so far."""
        return int(self._call("now"))

    @property
    def irq(self) -> bool:
        """The `irq` pin in the last cycle."""
        return bool(self._call("irq"))

    @property
    def idle(self) -> bool:
        """The `idle` pin in the last cycle."""
        return bool(self._call("idle"))

    @property
    def dram_counts(self) -> dram.Counts:
        """What the DRAM has done since the last reset. The ideal memory counts nothing."""
        names = (field.name for field in dataclasses.fields(dram.Counts))
        return dram.Counts(**dict(zip(names, self._call("dram_counts").contents, strict=True)))

    def write(self, address: int, data: Bytes) -> None:
        self._span(address, len(data))[:] = data

    def read(self, address: int, size: int) -> Bytes:
        return self._span(address, size).copy()

    def fail(self, *, reads: range = range(0), writes: range = range(0)) -> None:
        """From now on answer SLVERR for every word that overlaps these ranges of bytes, and no others."""
        self._settings.bad_reads[:] = (reads.start, reads.stop) if reads else (0, 0)
        self._settings.bad_writes[:] = (writes.start, writes.stop) if writes else (0, 0)

    def read_register(self, register: registers.Register | int) -> int:
        return int(self._advance("read", _offset(register)))

    def write_register(self, register: registers.Register | int, value: int, strobes: int = 0b1111) -> None:
        require_integer("a register's value", value, 0, (1 << 32) - 1)
        self._advance("write", _offset(register), value, strobes)

    def step(self, cycles: int = 1) -> None:
        for done in range(0, cycles, _SLICE):
            self._advance("step", min(_SLICE, cycles - done))

    def wait_for_interrupt(self, meanwhile: Callable[[], None] | None = None) -> None:
        while not self.irq:
            self._advance("wait", _SLICE)
            if meanwhile and not self.irq:
                meanwhile()

    def reset(self, cycles: int = 1) -> None:
        """Reset the block and its buses. The RAM keeps its contents."""
        self._advance("reset", cycles)

    def close(self) -> None:
        self._release()

    def recording(self) -> NDArray[np.uint32]:
        """The probes' words in the cycles since the last call."""
        words = c_uint64()
        first = self._call("recording", ctypes.byref(words))
        return np.ctypeslib.as_array(first, (words.value,)).copy() if words.value else np.empty(0, np.uint32)

    def _call(self, name: str, *arguments: object) -> Any:
        self._require_open()
        return getattr(self._library, f"bench_{name}")(self._handle, *arguments)

    def _advance(self, name: str, *arguments: int) -> Any:
        result = self._call(name, *map(operator.index, arguments))
        if failure := self._call("failure"):
            raise DeviceError(f"in cycle {self.now - 1} of the simulation, {failure.decode()}")
        return result

    def _span(self, address: int, size: int) -> Bytes:
        self._require_open()
        if not 0 <= address <= address + size <= self.memory_bytes:
            raise DeviceError(f"{size:,} bytes at {address:#x} are outside the {self.memory_bytes:,} bytes of RAM")
        return self._ram[address : address + size]

    def _require_open(self) -> None:
        if not self._release.alive:
            raise DeviceError("the simulator is closed")


def _release(library: ctypes.CDLL, handle: int, _settings: Settings) -> None:
    """Takes the settings so that they outlive the native bench, which points at them."""
    library.bench_close(handle)


def _offset(register: registers.Register | int) -> int:
    offset = register.offset if isinstance(register, registers.Register) else register
    require_integer("a register's offset", offset, 0, (1 << registers.ADDRESS_BITS) - 1)
    return offset


def require_integer(name: str, value: object, low: int, high: int) -> None:
    if not (isinstance(value, Integral) and low <= int(value) <= high):
        raise InputError(f"{name} is {value!r}; it must be a whole number from {low:,} to {high:,}")
