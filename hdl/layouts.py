"""The payloads that pass between units, each defined once, and the words that the RTL uses for them.

lane      one channel. A word is a byte, or a wider value, for each lane.
cell      a row or a column of the map. A pixel is all the channels at one row and column.
item      a box, or a whole image. Its region is where it lies in the source and in the target.
pass      half of the datapath: one reduces each row across, the other reduces those results down.
history   the last few cells that a pass has loaded. A tap is one of them.
sample    what a pass adds to a bin: a RoiAlign sample, a window from the pooling engine, or a single cell.
span      the run of cells that one RoiAlign sample or one window needs along an axis.
grid      where the spans of an axis lie: at its origin, and then each `grid.step` cells further.
bin       one row or column of the result. It takes one span, or in RoiAlign one for each sample.
strip     the columns of the result that are worked on together.
tile      the words of a pixel that are worked on together.
walk      one trip along an axis, through the spans of some bins.
sweep     one walk down a region, for one strip and one tile, with a walk across each row that it loads.
step      what a pass does next in a walk: load a cell, emit a sample, or both.
padding   a cell off the map, which is real zero and is not read.
packed    a mode for one-channel planes, in which each lane reduces two neighbouring bytes, so that all lanes work.
run       the bytes of one tile of one pixel, in memory.
beat      one transfer on the bus. A burst is several, at successive addresses.
chunk     a word, or on a bus narrower than the lanes as much of a word as fits a beat.

A name that ends in `_minus_1` is a count less one, which saves a bit. A field is 0 bits wide in a build that has
no use for it, which `bits * flag` expresses.
"""

import dataclasses

from amaranth.hdl import Cat, Mux, Shape, Value, signed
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


LONG_LOOKAHEAD = 2048

JOB_MODES = ("has_boxes", "cached", "rounds_corners", "interpolates", "max_of_samples")
BUILD_MODES = ("centres_codes",)  # these depend on the build too
AXIS_MODES = ("slides", "keeps_cells", "runs_sum")


def job_signature() -> wiring.Signature:
    """The running job: its descriptor, and under `mode` a bit for each rule of `spec.modes`."""
    axis = Out(wiring.Signature(dict.fromkeys(AXIS_MODES, Out(1))))
    mode = wiring.Signature(dict.fromkeys(JOB_MODES + BUILD_MODES, Out(1)) | {"y": axis, "x": axis})
    return wiring.Signature({**descriptor_signature().members, "mode": Out(mode)})


def address_bits(config: Config) -> int:
    """Width of an address or a stride of a tensor. They count bytes, or in a build without byte addresses words."""
    return config.offset_bits - config.alignment_bits


def address(byte_count: Value, config: Config) -> Value:
    """A descriptor's address or stride, in those units."""
    return byte_count[config.alignment_bits : config.offset_bits]


def length_bits(config: Config) -> int:
    """Width of a run's length less one, in those units."""
    return config.tile_bits + config.lane_bits - config.alignment_bits


def pixel_last_word(job: wiring.PureInterface, config: Config) -> Value:
    """The index of a target pixel's last word."""
    return (job.channels - 1)[config.lane_bits : config.channel_bits]


def run_length_minus_1(job: wiring.PureInterface, config: Config, words_minus_1: Value, is_last_tile: Value) -> Value:
    """Of a tile of the target. The last tile ends with the pixel's last byte."""
    in_last_word = Mux(is_last_tile, job.channels - 1, -1)[: config.lane_bits - config.alignment_bits]
    return Cat(in_last_word, words_minus_1)


def doubled(count_minus_1: Value) -> Value:
    """Twice a count, in the same form."""
    return Cat(1, count_minus_1)


def lookahead(config: Config) -> int:
    """How many steps across the walker may be ahead of the datapath.

    Without a cache that only has to cover the reads in flight, of which the reader holds under a line buffer's worth.
    With one, misses come in clusters, and the memory should fetch the next while the datapath works through hits.
    Where a line is one word, a step lasts only a cycle, so that takes a longer queue.
    """
    return LONG_LOOKAHEAD if config.pixel_cache_bytes and config.cache_line_words == 1 else config.line_words


def cell(config: Config) -> Shape:
    """The index of a cell, which may lie off the map."""
    return signed(legality.origin_bits(config))


def position(config: Config) -> Shape:
    """A point on an axis, in cells."""
    return signed(legality.origin_bits(config) + config.position_fraction)


def extent_fraction(config: Config) -> int:
    return min(formats.WEIGHT_FRACTION, config.position_fraction)


def value_bits(config: Config) -> int:
    """Width of a lane between the passes, without its sign."""
    return 8 + config.value_fraction


def value(config: Config) -> Shape:
    """A lane between the passes. Only a job that centres its codes has negative values."""
    return signed(value_bits(config) + 1) if config.long_windows else Shape(value_bits(config))


def span_bits(config: Config) -> int:
    """Bits of a span's whole cells, less one."""
    longest = formats.MAX_LONG_WINDOW if config.roi or config.long_windows else min(config.max_size, formats.MAX_WINDOW)
    return (longest - 1).bit_length()


def total_bits(config: Config) -> int:
    """Width of a lane in an accumulator."""
    return value_bits(config) + config.long_count_bits


def column_bits(config: Config) -> int:
    """Bits that count the columns of a strip, even of one that the down sequencer will find too long."""
    return min(config.line_bits, config.size_bits) + 1


def lanes(config: Config, width: int | Shape) -> data.ArrayLayout:
    return data.ArrayLayout(width, config.lanes)


def grid(config: Config) -> data.StructLayout:
    """Span i of an axis reaches from p = origin + i × step to p + extent. A bin takes one span for each sample."""
    return data.StructLayout(
        {
            "origin": position(config),
            "step": position(config).width,
            "extent": span_bits(config) + extent_fraction(config),
            "samples_minus_1": config.count_bits * config.roi,
        }
    )


def word_range(config: Config) -> data.StructLayout:
    """Some words of a pixel, both ends included. Only a build with a pixel cache takes less than a whole pixel."""
    bits = max(config.channel_bits - config.lane_bits, config.tile_bits + 1) * (config.pixel_cache_bytes > 0)
    return data.StructLayout({"first": bits, "last": bits})


def region(config: Config) -> data.StructLayout:
    """One box or image."""
    return data.StructLayout(
        {
            "y": grid(config),
            "x": grid(config),
            "source_offset": address_bits(config),  # of its image
            "target_offset": address_bits(config),  # of its result
            "words": word_range(config),
            "blank": 1,  # a bad or empty box: every span is padding
        }
    )


def action(config: Config) -> data.StructLayout:
    """What a pass does in one step along its axis."""
    return data.StructLayout(
        {
            "load": 1,  # shift a new cell into the history
            "emit": 1,  # make a sample from the newest cells
            "first": 1,  # that sample starts its bin's total; without `emit` this means nothing
            "last": 1,  # it ends its bin
            "negate": int(config.long_windows),  # the cell leaves a running sum; only the pass across acts on this
            "weight": formats.WEIGHT_FRACTION * config.roi,  # of the earlier of two cells that are interpolated
            "taps_minus_1": range(config.taps),  # the cells in the sample
            "count_minus_1": config.long_count_bits,  # the values in the bin's mean; a maximum is a mean of one
        }
    )


def pixel_step(config: Config) -> data.StructLayout:
    """One step across, for every word of a tile."""
    return data.StructLayout(
        {
            "action": action(config),
            "padding": 1,
            "words_minus_1": config.tile_bits,
            "lacks_last_word": int(
                config.packed and config.byte_addresses
            ),  # a packed run ends before its last pair does
        }
    )


def row_step(config: Config) -> data.StructLayout:
    """One step down, for every word of every column of a strip."""
    return data.StructLayout(
        {
            "action": action(config),
            "words_minus_1": config.tile_bits,
            "columns_minus_1": column_bits(config),
            "is_last_tile": 1,
            "target": address_bits(config),  # of the first column of the bin row that is being made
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


def ending_bin(config: Config) -> data.StructLayout:
    """A word of a bin whose total is about to leave the pass down."""
    count = config.long_count_bits
    return data.StructLayout({"valid": 1, "count_y_minus_1": count, "count_x_minus_1": count, "ends_pixel": 1})


def request(config: Config) -> data.StructLayout:
    """A run."""
    return data.StructLayout({"address": address_bits(config), "length_minus_1": length_bits(config)})


def cache_place(config: Config) -> data.StructLayout:
    """What the pixel cache needs to know of a run, beside its address."""
    has_cache, cell_bits = int(config.pixel_cache_bytes > 0), (config.cache_index_bits + 1) // 2
    return data.StructLayout({"row": cell_bits, "column": cell_bits, "is_last_tile": has_cache, "cacheable": has_cache})


def pixel_request(config: Config) -> data.StructLayout:
    return data.StructLayout({"run": request(config), "place": cache_place(config)})


def run_beats(config: Config) -> int:
    """The most beats that a run can touch."""
    slack = (config.bus_bytes - 1) * config.byte_addresses
    return (config.max_tile * config.lanes - 1 + slack) // config.bus_bytes + 1


def beats(config: Config) -> data.StructLayout:
    """The beats of a run. Without byte addresses, this is the same as its `request`."""
    return data.StructLayout({"address": config.beat_address_bits, "beats_minus_1": range(run_beats(config))})


def burst(config: Config) -> data.StructLayout:
    return data.StructLayout({"address": config.beat_address_bits, "beats_minus_1": range(config.burst_beats)})


def output_chunk(config: Config) -> data.StructLayout:
    """Output bytes. Without byte addresses, `ends_pixel` marks the word whose spare bytes are not written."""
    return data.StructLayout(
        {"lanes": data.ArrayLayout(8, config.chunk_bytes), "ends_pixel": int(not config.byte_addresses)}
    )
