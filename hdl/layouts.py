"""The payloads that pass between units, each defined once, and the words that the RTL uses for them.

lane      one channel. A word is a byte, or a wider value, for each lane.
cell      a row or a column of the map. A pixel is all the channels at one row and column.
item      a box, or a whole image. Its region is where it lies in the source and in the target.
span      the run of cells that one sample or one window needs along an axis.
grid      where the spans of an axis lie.
bin       one row or column of the result. It takes one span, or in RoiAlign one for each sample.
strip     the columns of the result that are worked on together.
tile      the words of a pixel that are worked on together.
sweep     one walk down a region, for one strip and one tile.
step      what a pass does next: load a cell, emit a sample, or both.
padding   a cell off the map, which is real zero and is not read.

A name that ends in `_minus_1` is a count less one, which saves a bit.
"""

import dataclasses

from amaranth.hdl import Shape, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import Out

from alignpool.spec import bitfields, formats, legality
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job


def descriptor_signature(record: type = Job) -> wiring.Signature:
    """A descriptor, one port a field, named and nested as in `Job`."""
    leaves = {field.path: Shape(field.width, field.signed) for field in bitfields.fields(record)}
    return wiring.Signature(
        {
            member.name: Out(
                descriptor_signature(member.type)
                if isinstance(member.type, type) and dataclasses.is_dataclass(member.type)
                else leaves[member.name]
            )
            for member in dataclasses.fields(record)
        }
    )


JOB_MODES = ("has_boxes", "rounds_corners", "interpolates", "max_of_samples")
AXIS_MODES = ("slides", "keeps_cells")


def job_signature() -> wiring.Signature:
    """The running job: its descriptor, and under `mode` a bit for each rule of `spec.modes`."""
    axis = Out(wiring.Signature(dict.fromkeys(AXIS_MODES, Out(1))))
    mode = wiring.Signature(dict.fromkeys(JOB_MODES, Out(1)) | {"y": axis, "x": axis})
    return wiring.Signature({**descriptor_signature().members, "mode": Out(mode)})


def cell(config: Config) -> Shape:
    """The index of a cell, which may lie off the map."""
    return signed(legality.origin_bits(config))


def position(config: Config) -> Shape:
    """A point on an axis, in cells."""
    return signed(legality.origin_bits(config) + config.position_fraction)


def extent_fraction(config: Config) -> int:
    return min(formats.WEIGHT_FRACTION, config.position_fraction)


def value_bits(config: Config) -> int:
    """Width of a lane between the passes."""
    return 8 + config.value_fraction


def total_bits(config: Config) -> int:
    """Width of a lane in an accumulator."""
    return value_bits(config) + config.count_bits


def column_bits(config: Config) -> int:
    """Bits that count the columns of a strip."""
    return min(config.line_bits, config.size_bits + 1)


def lanes(config: Config, width: int) -> data.ArrayLayout:
    return data.ArrayLayout(width, config.lanes)


def grid(config: Config) -> data.StructLayout:
    """Span i of an axis reaches from p = origin + i × step to p + extent. A bin takes one span for each sample."""
    return data.StructLayout(
        {
            "origin": position(config),
            "step": position(config).width,
            "extent": min(config.size_bits, 8) + config.roi + extent_fraction(config),
            "samples_minus_1": config.count_bits * config.roi,
        }
    )


def region(config: Config) -> data.StructLayout:
    """One box or image."""
    return data.StructLayout(
        {
            "y": grid(config),
            "x": grid(config),
            "source_offset": config.word_address_bits,  # of its image, in words
            "target_offset": config.word_address_bits,  # of its result
            "blank": 1,  # a bad or empty box: every span is padding
        }
    )


def action(config: Config) -> data.StructLayout:
    """What a pass does in one step along its axis."""
    return data.StructLayout(
        {
            "load": 1,  # shift a new cell into the history
            "emit": 1,  # make a sample from the newest cells
            "first": 1,  # that sample starts its bin
            "last": 1,  # it ends its bin
            "weight": formats.WEIGHT_FRACTION * config.roi,  # of the earlier of two cells that are interpolated
            "taps_minus_1": range(config.taps),  # the cells in the sample
            "count_minus_1": config.count_bits,  # the values in the bin's mean; a maximum is a mean of one
        }
    )


def pixel_step(config: Config) -> data.StructLayout:
    """One step across, for every word of a tile."""
    return data.StructLayout({"action": action(config), "padding": 1, "words_minus_1": config.tile_bits})


def row_step(config: Config) -> data.StructLayout:
    """One step down, for every word of every column of a strip."""
    return data.StructLayout(
        {
            "action": action(config),
            "words_minus_1": config.tile_bits,
            "columns_minus_1": column_bits(config),
            "is_last_tile": 1,
            "target": config.word_address_bits,  # of the first column of the bin row that is being made
        }
    )


def tag(config: Config) -> data.StructLayout:
    """What travels beside a word through a pass."""
    return data.StructLayout(
        {
            "action": action(config),
            "slot": config.line_bits,  # its place in the history
            "bin_slot": config.line_bits,  # its place in the accumulator
            "ends_pixel": 1,
        }
    )


def request(config: Config) -> data.StructLayout:
    """A run of words in memory: one tile of one pixel."""
    return data.StructLayout({"address": config.word_address_bits, "words_minus_1": config.tile_bits})


def burst(config: Config) -> data.StructLayout:
    return data.StructLayout({"address": config.word_address_bits, "beats_minus_1": range(config.burst_beats)})


def output_word(config: Config) -> data.StructLayout:
    """Output bytes. Of the word that ends a pixel, only the pixel's own bytes are written."""
    return data.StructLayout({"lanes": lanes(config, 8), "ends_pixel": 1})
