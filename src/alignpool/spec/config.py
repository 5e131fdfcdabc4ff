"""Build parameters. Every width in the hardware derives from one `Config`."""

import operator
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import SupportsIndex

from alignpool.spec import formats
from alignpool.spec.errors import InputError

LANE_COUNTS = (4, 8, 16, 32, 64)
BURST_LENGTHS = tuple(1 << bits for bits in range(9))
AXI_PAGE_BYTES = 4096
FLAG = (False, True)

CHOICES: dict[str, Sequence[int]] = {
    "lanes": LANE_COUNTS,
    "roi": FLAG,
    "rescale": FLAG,
    "packed": FLAG,
    "uneven_bins": FLAG,
    "taps": range(1, 6),
    "count_bits": (4, 6, 8),
    "size_bits": range(7, 13),
    "channel_bits": range(8, 15),
    "item_bits": range(4, 19),
    "pixel_stride_bits": range(6, 19),
    "tile_bits": range(5),
    "line_bits": range(6, 10),
    "address_bits": range(14, 65),
    "max_burst": BURST_LENGTHS,
    "cache": (0, 1, 2, 3, 6, 7, 10, 11, 14, 15),  # AXI reserves the values that allocate and are not modifiable
    "prot": range(8),
}
"""The values of each parameter. The tests draw their builds from these, so a range grows only with its tests."""

NEEDS: dict[str, dict[str, Sequence[int]]] = {
    "roi": {
        "rescale": (True,),
        "uneven_bins": (True,),
        "taps": range(3, 6),
        "count_bits": (8,),
        "size_bits": range(8, 13),
        "tile_bits": range(1, 5),
        "line_bits": (8, 9),
    },
    "packed": {"tile_bits": range(1, 5)},
}
"""For each feature, the narrower choices that it leaves to other parameters."""


def _checked(name: str, value: SupportsIndex, allowed: Sequence[int], condition: str = "") -> int:
    """The choice that equals `value`, so that a numpy integer makes the same build as Python's."""
    with suppress(TypeError, ValueError):
        return allowed[allowed.index(operator.index(value))]
    if isinstance(allowed, range):
        choices = f"{allowed[0]} to {allowed[-1]}"
    else:
        choices = "one of " * (len(allowed) > 1) + ", ".join(map(str, allowed))
    raise InputError(f"{name} is {value!r}; it must be {choices}{condition}")


@dataclass(frozen=True, kw_only=True)
class Config:
    """One build of the block. The defaults give every operator at the full limits; `CHOICES` has the other values."""

    lanes: int = 4
    """Channels worked on at once, and bytes in a memory word."""
    roi: bool = True
    """RoiAlign and RoiPool."""
    rescale: bool = True
    """An output quantisation that differs from the input's."""
    packed: bool = True
    """The packed mode for one-channel planes."""
    uneven_bins: bool = True
    """Window origins and steps with a fraction, for adaptive pools whose bins differ in size."""
    taps: int = 5
    """Longest window, per axis, that slides without reading a pixel twice."""
    count_bits: int = 8
    """An average takes up to 2**count_bits cells or samples per axis. Even."""
    size_bits: int = 12
    """A map has up to 2**size_bits rows and columns."""
    channel_bits: int = 14
    """A job has fewer than 2**channel_bits channels."""
    item_bits: int = 18
    """A job has fewer than 2**item_bits boxes or images."""
    pixel_stride_bits: int = 18
    """A pixel stride is below 2**pixel_stride_bits words."""
    tile_bits: int = 4
    """A tile has up to 2**tile_bits words."""
    line_bits: int = 9
    """The line buffers hold 2**line_bits words: strip × tile may not exceed that."""
    address_bits: int = 32
    """Width of a bus address. Bits above the 32nd come from a register."""
    max_burst: int = 16
    """Most beats in a burst. Bursts never cross a multiple of this many words."""
    cache: int = 0b0011
    """AxCACHE of every burst."""
    prot: int = 0b010
    """AxPROT of every burst."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            object.__setattr__(self, field.name, _checked(field.name, value, CHOICES[field.name]))
        for feature, needs in NEEDS.items():
            for name, allowed in needs.items() if getattr(self, feature) else ():
                _checked(name, getattr(self, name), allowed, f" where {feature} is set")

    @property
    def lane_bits(self) -> int:
        """Address bits that pick a byte of a word."""
        return self.lanes.bit_length() - 1

    @property
    def offset_bits(self) -> int:
        """Bits of a byte address or stride in a descriptor."""
        return min(self.address_bits, 32)

    @property
    def word_address_bits(self) -> int:
        return self.offset_bits - self.lane_bits

    @property
    def burst_words(self) -> int:
        """`max_burst`, held to the 4 KiB that no AXI burst may cross."""
        return min(self.max_burst, AXI_PAGE_BYTES // self.lanes)

    @property
    def max_size(self) -> int:
        return 1 << self.size_bits

    @property
    def max_count(self) -> int:
        return 1 << self.count_bits

    @property
    def max_tile(self) -> int:
        return 1 << self.tile_bits

    @property
    def line_words(self) -> int:
        return 1 << self.line_bits

    @property
    def value_fraction(self) -> int:
        """Fraction bits of a value between the passes. Exact averages alone need only a rough quotient."""
        return formats.VALUE_FRACTION if self.rescale else max(self.count_bits, 6)

    @property
    def position_fraction(self) -> int:
        """Fraction bits of a position on the map."""
        if self.roi:
            return formats.POSITION_FRACTION
        return formats.STEP_FRACTION if self.uneven_bins else 0


def pooling_engine(lanes: int = 4) -> Config:
    """Every pooling operator at the full limits, without RoiAlign and RoiPool."""
    return Config(lanes=lanes, roi=False)


def small(lanes: int = 4) -> Config:
    """The pooling engine cut down to an iCE40 UP5K, which has no LUT RAM and eight multipliers."""
    return Config(
        lanes=lanes,
        roi=False,
        rescale=False,
        packed=False,
        uneven_bins=False,
        taps=1,
        count_bits=4,
        size_bits=7,
        channel_bits=8,
        item_bits=4,
        pixel_stride_bits=6,
        tile_bits=0,
        line_bits=6,
        address_bits=16,
        max_burst=1,
    )
