"""Build parameters. Every width in the hardware derives from one `Config`."""

from dataclasses import dataclass

from alignpool.spec import formats
from alignpool.spec.errors import InputError

LANE_COUNTS = (4, 8, 16, 32, 64)
BURST_LENGTHS = tuple(1 << bits for bits in range(9))
AXI_PAGE_BYTES = 4096


@dataclass(frozen=True, kw_only=True)
class Config:
    """One build of the block. The defaults give every operator at the full limits."""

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
        for name, allowed in [
            ("lanes", LANE_COUNTS),
            ("max_burst", BURST_LENGTHS),
            ("address_bits", range(14, 65)),
            ("cache", range(16)),
            ("prot", range(8)),
            ("taps", range(1, 6)),
            ("count_bits", (4, 6, 8)),
        ]:
            if getattr(self, name) not in allowed:
                choices = f"{allowed[0]} to {allowed[-1]}" if isinstance(allowed, range) else f"one of {allowed}"
                raise InputError(f"{name} is {getattr(self, name)!r}; it must be {choices}")
        if self.roi and not (self.rescale and self.uneven_bins and self.count_bits == 8 and self.taps >= 3):
            raise InputError("roi needs rescale, uneven_bins, count_bits=8 and at least 3 taps")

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
