"""Build parameters. Every width in the hardware derives from one `Config`."""

import operator
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import SupportsIndex

from alignpool.spec import formats
from alignpool.spec.errors import InputError

LANE_COUNTS = (4, 8, 16, 32, 64)
BURST_LENGTHS = tuple(1 << bits for bits in range(9))
AXI_PAGE_BYTES = 4096
FLAG = (False, True)
MOST_CACHE_LINES = 4096  # 64 × 64 pixels hold nearly any box of a feature pyramid, so a larger cache has longer lines
LEAST_CACHE_WORDS = 64

CHOICES: dict[str, Sequence[int]] = {
    "lanes": LANE_COUNTS,
    "bus_bytes": LANE_COUNTS,
    "pixel_cache_bytes": (0, *(1024 << bits for bits in range(11))),
    "roi": FLAG,
    "rescale": FLAG,
    "packed": FLAG,
    "uneven_bins": FLAG,
    "byte_addresses": FLAG,
    "long_windows": FLAG,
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
    "rescale": {"count_bits": (8,)},  # the ratio goes through the multiplier that is sized for a bin's cell count
    "packed": {"tile_bits": range(1, 5)},
    "pixel_cache_bytes": {"roi": (True,), "byte_addresses": (True,), "tile_bits": (4,)},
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


class _FromLanes(int):
    """A bus width that was not chosen, so that `dataclasses.replace(config, lanes=...)` changes it too."""


@dataclass(frozen=True, kw_only=True)
class Config:
    """One build of the block. The defaults give every operator at the full limits; `CHOICES` has the other values."""

    lanes: int = 4
    """Channels worked on at once, and bytes in a word."""
    bus_bytes: int = _FromLanes(0)
    """Width of the AXI data bus. By default the lanes."""
    pixel_cache_bytes: int = 0
    """On-chip memory in which the boxes of a job share pixels. It comes with the box sorter."""
    roi: bool = True
    """RoiAlign and RoiPool."""
    rescale: bool = True
    """An output quantisation that differs from the input's."""
    packed: bool = True
    """The packed mode for one-channel planes."""
    uneven_bins: bool = True
    """Window origins and steps with a fraction, for adaptive pools whose bins differ in size."""
    byte_addresses: bool = True
    """Tensors at any address, with any strides. Without it they are whole words, and the bus is a word wide."""
    long_windows: bool = True
    """Windows up to 4,096 cells, running sums, and with `roi` resize.

    A build that lacks `rescale`, `uneven_bins`, `count_bits=8` or a second tap has none, whatever this says.
    """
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
        follows_lanes = isinstance(self.bus_bytes, _FromLanes) or self.bus_bytes is None
        for name, allowed in CHOICES.items():
            if name == "bus_bytes" and follows_lanes:
                self._settle(name, _FromLanes(self.lanes))
            else:
                self._settle(name, _checked(name, getattr(self, name), allowed))
        if not (self.rescale and self.uneven_bins and self.count_bits == 8 and self.taps > 1):
            self._settle("long_windows", False)
        if not self.byte_addresses:
            _checked("bus_bytes", self.bus_bytes, (self.lanes,), ", the lanes, without byte_addresses")
        if self.pixel_cache_bytes:
            sizes = CHOICES["pixel_cache_bytes"]
            fitting = [size for size in sizes if LEAST_CACHE_WORDS <= size // self.lanes <= MOST_CACHE_LINES << 4]
            _checked("pixel_cache_bytes", self.pixel_cache_bytes, [0, *fitting], f" at {self.lanes} lanes")
        for feature, needs in NEEDS.items():
            for name, allowed in needs.items() if getattr(self, feature) else ():
                _checked(name, getattr(self, name), allowed, f" where {feature} is set")

    def _settle(self, name: str, value: int) -> None:
        object.__setattr__(self, name, value)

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
    def bus_bits(self) -> int:
        """Address bits that pick a byte of a beat, which is one transfer on the bus."""
        return self.bus_bytes.bit_length() - 1

    @property
    def beat_address_bits(self) -> int:
        return self.offset_bits - self.bus_bits

    @property
    def burst_beats(self) -> int:
        """`max_burst`, held to the 4 KiB that no AXI burst may cross."""
        return min(self.max_burst, AXI_PAGE_BYTES // self.bus_bytes)

    @property
    def alignment_bits(self) -> int:
        """The low bits that are 0 in every address and stride of a tensor."""
        return 0 if self.byte_addresses else self.lane_bits

    @property
    def chunk_bytes(self) -> int:
        """The part of a word that moves between the lanes and the bus in a cycle. The requantiser is that wide."""
        return min(self.lanes, int(self.bus_bytes))

    @property
    def cache_line_words(self) -> int:
        """A tile takes at least this much of the pixel cache, so a shorter one wastes the rest."""
        return max(self.pixel_cache_bytes // self.lanes // MOST_CACHE_LINES, 1)

    @property
    def cache_index_bits(self) -> int:
        """The pixel cache has 2**cache_index_bits lines."""
        return max((self.pixel_cache_bytes // self.lanes // self.cache_line_words).bit_length() - 1, 0)

    @property
    def resizes(self) -> bool:
        """Resize is an extended window job that samples with RoiAlign's bilinear MAC."""
        return self.long_windows and self.roi

    @property
    def long_count_bits(self) -> int:
        """Like `count_bits`, for a job with `long_bins`."""
        return formats.LONG_COUNT_BITS if self.long_windows else self.count_bits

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
        if self.long_windows:
            return formats.LONG_VALUE_FRACTION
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
        byte_addresses=False,
        long_windows=False,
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
