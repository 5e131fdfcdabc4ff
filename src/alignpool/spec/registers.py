"""The AXI4-Lite registers: the one definition that the RTL, the hosts, the C header and the docs read."""

import dataclasses
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from alignpool.spec.bitfields import bits, flag
from alignpool.spec.config import Config

ADDRESS_BITS = 6
MAGIC = int.from_bytes(b"APL1", "little")  # the digit is the version of the registers and descriptors


class Fault(IntEnum):
    """Why a chain ended early."""

    NONE = 0
    ILLEGAL_DESCRIPTOR = 1
    READ_ERROR = 2
    WRITE_ERROR = 3
    OUTSIDE_WINDOW = 4
    ABORTED = 5


@dataclass(frozen=True, kw_only=True)
class Features:
    lanes: int = bits(8, "Channels worked on at once, and bytes in a word.")
    address_bits: int = bits(8, "Width of a bus address.")
    taps: int = bits(4, "Longest window that can slide.", gap=4)
    roi: bool = flag("RoiAlign and RoiPool are built.")
    rescale: bool = flag("RESCALE rounding is built.")
    packed: bool = flag("The packed mode is built.")
    uneven_bins: bool = flag("Origins, steps and extents may have fractions.")
    byte_addresses: bool = flag("A tensor's address and strides need not be multiples of a word.")
    long_windows: bool = flag("EXTENDED_WINDOW jobs and running sums are built, and with `roi` resize.")


@dataclass(frozen=True, kw_only=True)
class Limits:
    count_bits: int = bits(4, "An average takes up to 2**count_bits cells per axis.")
    size_bits: int = bits(4, "A map has up to 2**size_bits rows and columns.")
    tile_bits: int = bits(4, "A tile has up to 2**tile_bits words.")
    line_bits: int = bits(4, "strip × tile is at most 2**line_bits.")
    channel_bits: int = bits(4, "A job has fewer than 2**channel_bits channels.")
    item_bits: int = bits(6, "A job has fewer than 2**item_bits items.")
    pixel_stride_bits: int = bits(6, "A pixel stride is below 2**pixel_stride_bits words.")


@dataclass(frozen=True, kw_only=True)
class Memory:
    bus_bytes: int = bits(8, "Width of the data bus; 0 means the lanes.")
    pixel_cache_bytes: int = bits(24, "Size of the pixel cache; 0 if there is none.")


@dataclass(frozen=True, kw_only=True)
class Control:
    start: bool = flag("Run the chain at DESCRIPTOR, and clear STATUS and the counters. Ignored while busy.")
    abort: bool = flag("End the chain with fault ABORTED, once the bursts under way have finished.")
    acknowledge: bool = flag("Clear STATUS.done, and with it the interrupt.")


@dataclass(frozen=True, kw_only=True)
class Status:
    busy: bool = flag("A chain is running.")
    done: bool = flag("The chain has ended, and every write has had its response.")
    bad_box: bool = flag("A box was past a limit; its result is real zero.", gap=1)
    fault: Fault = bits(3, "Why the chain ended early. CURRENT is then the job's descriptor.", default=Fault.NONE)


@dataclass(frozen=True, kw_only=True)
class Interrupt:
    enable: bool = flag("Drive `irq` high while STATUS.done is set.")


class Register(NamedTuple):
    """`access` is "r", "w" or "rw". Without a `layout`, the register is one 32-bit number."""

    name: str
    offset: int
    access: str
    doc: str
    layout: type | None = None


IDENTITY = Register("IDENTITY", 0x00, "r", 'The bytes "APL1".')
FEATURES = Register("FEATURES", 0x04, "r", "What this build can do.", Features)
LIMITS = Register("LIMITS", 0x08, "r", "How large a job this build takes.", Limits)
CONTROL = Register("CONTROL", 0x0C, "w", "Commands: write 1 to act.", Control)
STATUS = Register("STATUS", 0x10, "r", "State of the last chain.", Status)
INTERRUPT = Register("INTERRUPT", 0x14, "rw", "Interrupt mask; 0 after reset.", Interrupt)
DESCRIPTOR = Register("DESCRIPTOR", 0x18, "rw", "Address of the chain's first descriptor, a multiple of 128.")
CURRENT = Register("CURRENT", 0x1C, "r", "Address of the descriptor that is running or ran last.")
CYCLES = Register("CYCLES", 0x20, "r", "Cycles from start to done, modulo 2**32.")
WORDS_READ = Register("WORDS_READ", 0x24, "r", "Bus beats read, descriptors and boxes included, modulo 2**32.")
WORDS_WRITTEN = Register("WORDS_WRITTEN", 0x28, "r", "Bus beats written, modulo 2**32.")
WINDOW_FIRST = Register(
    "WINDOW_FIRST", 0x2C, "rw", "An address in the first word that may be written; 0 after reset. Fixed while busy."
)
WINDOW_LAST = Register(
    "WINDOW_LAST", 0x30, "rw", "An address in the last word that may be written; the top after reset. Fixed while busy."
)
ADDRESS_HIGH = Register(
    "ADDRESS_HIGH", 0x34, "rw", "Bits 32 and up of every bus address, in builds that have them. Fixed while busy."
)
MEMORY = Register("MEMORY", 0x38, "r", "This build's bus and pixel cache.", Memory)
PROGRESS = Register(
    "PROGRESS", 0x3C, "r", "Items begun since the start; a cached box counts for each tile. 0 without a pixel cache."
)

REGISTERS = tuple(value for value in list(globals().values()) if isinstance(value, Register))


def capabilities(config: Config) -> tuple[Features, Limits, Memory]:
    """What a build's three capability registers read."""
    features, limits, memory = (
        {f.name: getattr(config, f.name) for f in dataclasses.fields(record)} for record in (Features, Limits, Memory)
    )
    return Features(**features), Limits(**limits), Memory(**memory)


def configuration(features: Features, limits: Limits, memory: Memory) -> Config:
    """The build that its capability registers describe, as far as a host needs it."""
    memory = dataclasses.replace(memory, bus_bytes=memory.bus_bytes or features.lanes)
    return Config(**dataclasses.asdict(features), **dataclasses.asdict(limits), **dataclasses.asdict(memory))
