"""The job descriptor: the one definition that the RTL, the hosts, the C header and the docs read.

A job reduces `items` regions of the source, each to `y.outputs` × `x.outputs` pixels of the target. An item
is a whole image for a window job and a box otherwise. The work goes strip by strip (of output columns) and
within a strip tile by tile (of channel words). Strip, tile and `slide` change the speed, never the result.
"""

from dataclasses import dataclass, field, replace
from enum import IntEnum

from alignpool.spec import bitfields
from alignpool.spec.bitfields import bits, flag

DESCRIPTOR_BYTES = 128  # also its alignment


class Kind(IntEnum):
    WINDOW = 0
    ROI_ALIGN = 1
    ROI_POOL = 2
    EXTENDED_WINDOW = 3  # a window job that also reads the descriptor's `extension`


class Rounding(IntEnum):
    """How a bin's mean becomes a code. The first three are exact and keep the input's quantisation."""

    HALF_AWAY = 0
    HALF_EVEN = 1
    FLOOR = 2
    RESCALE = 3


@dataclass(frozen=True, kw_only=True)
class Axis:
    """Output i of a window job covers cells floor(p) to floor(p + extent), where p = origin + i × step.

    p is cut to the extent's 14 fraction bits first. Cells off the map are left out, unless the job counts
    padding. A window with no cell left is real zero. Box jobs use only `size` and `outputs`.
    Positions wrap, so p + extent must stay below 32,768, or in a build without `roi` and long windows below twice
    its largest map.
    """

    size: int = bits(15, "Cells of the source map, 1 or more.")
    slide: bool = flag(
        "Let a window build on the one before. Up to `taps` cells, none is read twice. A longer average, in a build "
        "with long windows, is a running sum that reads each cell twice. A longer maximum may not set it."
    )
    outputs: int = bits(16, "Cells of the target, 1 or more; for a box, at most 256.")
    origin: int = bits(32, "Start of the first window, 16 fraction bits; minus the leading padding.", signed=True)
    step: int = bits(32, "Distance between windows, 23 fraction bits.")
    extent: int = bits(
        23,
        "Distance from a window's first cell to its last, 14 fraction bits; below 256 in a build without long windows.",
    )
    padding_after: int = bits(9, "Cells past the map's end that count as real zero; 0 unless `count_padding`.")


@dataclass(frozen=True, kw_only=True)
class Tensor:
    """An NHWC tensor. All four values are in bytes. In a build without byte addresses they are multiples of a word."""

    address: int = bits(32, "Address of the first channel of the first pixel.")
    pixel_stride: int = bits(32, "Bytes from one column to the next.")
    row_stride: int = bits(32, "Bytes from one row to the next.")
    item_stride: int = bits(32, "Bytes from one image, or one box's result, to the next.")


@dataclass(frozen=True, kw_only=True)
class Boxes:
    """A box in memory is the int32s `[image,] x1, y1, x2, y2`; a corner in cells is (word << shift) × scale / 2**47."""

    address: int = bits(32, "Address of the first box, a multiple of 4.")
    count_address: int = bits(32, "If not 0, the address of a uint32 number of boxes; `items` is then its cap.")
    x_scale: int = bits(32, "Spatial scale across, 31 fraction bits.")
    y_scale: int = bits(32, "Spatial scale down, 31 fraction bits.")
    x_samples: int = bits(9, "RoiAlign's samples per bin across, at most 256; 0 is adaptive.")
    y_samples: int = bits(9, "RoiAlign's samples per bin down, at most 256; 0 is adaptive.")
    shift: int = bits(5, "The shift-up, which gives a coordinate 16 fraction bits. The result must be within ±2**30.")
    aligned: bool = flag("RoiAlign takes half a cell off the corners, and a box has no least size.")
    indexed: bool = flag("A box starts with the index of its image. Otherwise all boxes lie on image 0.")
    levelled: bool = flag("Take only boxes with `least_area` ≤ area < `area_limit`; leave the others' results.")
    cached: bool = flag(
        "Sort the boxes by place, and share their pixels in the pixel cache, one tile at a time. No result changes.",
        gap=5,
    )
    images: int = bits(16, "Images in the source.")
    stride: int = bits(16, "Bytes from one box to the next, a multiple of 4.")
    least_area: int = bits(
        48, "Area is width × height after the shift-up and before scaling, 16 fraction bits.", gap=16
    )
    area_limit: int = bits(48, "See `least_area`.")


@dataclass(frozen=True, kw_only=True)
class AxisExtension:
    """More bits for the fields of an `Axis`."""

    step_low: int = bits(9, "Below the step's lowest bit, so that it has 32 fraction bits. Only for `interpolate`.")
    step_high: int = bits(4, "Above the step's highest bit.")
    extent_high: int = bits(3, "Above the extent's highest bit.")
    padding_high: int = bits(3, "Above the highest bit of `padding_after`.", gap=1)


@dataclass(frozen=True, kw_only=True)
class Extension:
    """What an EXTENDED_WINDOW job adds to a window job. It is 0 in a box job."""

    y: AxisExtension = field(default_factory=AxisExtension)
    x: AxisExtension = field(default_factory=AxisExtension)
    long_bins: bool = flag("An average may take 4,096 cells per axis, not 256. Its results then take twice as long.")
    interpolate: bool = flag(
        "Resize: each output is one of RoiAlign's samples, at p. An extent of one cell less an LSB interpolates, and "
        "an extent of 0 takes cell floor(p). Needs `average` and RESCALE.",
        gap=6,
    )


@dataclass(frozen=True, kw_only=True)
class Job:
    """One descriptor, little-endian. Reserved bits are 0. A WINDOW job ends before `boxes`."""

    kind: Kind = bits(2, "What an item is, and how its bins are laid out.", default=Kind.WINDOW)
    average: bool = flag("Average each bin; otherwise take its maximum. RoiPool takes the maximum.")
    rounding: Rounding = bits(2, "RoiAlign needs RESCALE.", default=Rounding.HALF_AWAY)
    unsigned: bool = flag("Both tensors, the zero points and the clip bounds are uint8, not int8.")
    packed: bool = flag(
        "Target channel c reduces source bytes 2c and 2c + 1 of each cell, so twice the target's words are read. "
        "For window jobs with half the longest tile or less, and no `x.slide`."
    )
    count_padding: bool = flag("Cells before the map, and `padding_after` cells past it, count as real zero.")
    tile: int = bits(8, "Words of a pixel that are worked on together, 1 or more.")
    strip: int = bits(16, "Output columns that are worked on together, 1 or more; strip × tile fits a line buffer.")
    channels: int = bits(14, "Bytes of a target pixel, 1 or more. Later bytes of its last word are not written.")
    items: int = bits(18, "Images of a window job, or boxes.")
    y: Axis = field(default_factory=Axis)
    x: Axis = field(default_factory=Axis)
    source: Tensor = field(default_factory=Tensor)
    target: Tensor = field(default_factory=Tensor)
    input_zero_point: int = bits(8, "The source's code for real zero, as a byte.")
    output_zero_point: int = bits(8, "The target's code for real zero, as a byte. Only RESCALE uses it.")
    low: int = bits(8, "Least output code, as a byte.")
    high: int = bits(8, "Greatest output code, as a byte; not below `low`.")
    rescale: int = bits(17, "Input scale / output scale, 14 fraction bits. Only RESCALE uses it.")
    coarse: bool = flag("`rescale` has 8 fraction bits, for ratios of 8 or more.", gap=14)
    next: int = bits(32, "Address of the next descriptor, a multiple of 128; 0 ends the chain.")
    boxes: Boxes = field(default_factory=Boxes)
    extension: Extension = field(default_factory=Extension)

    def to_bytes(self) -> bytes:
        return bitfields.pack(self).to_bytes(DESCRIPTOR_BYTES, "little")

    @classmethod
    def from_bytes(cls, descriptor: bytes) -> "Job":
        job = bitfields.unpack(cls, int.from_bytes(descriptor, "little"))
        return replace(job, extension=Extension()) if job.kind == Kind.WINDOW else job
