"""The payloads that pass between units, each defined once. A name like `last_word` holds a count minus one."""

from amaranth.hdl import Shape, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import Out

from alignpool.spec import bitfields, formats, legality
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job


def job_signature() -> wiring.Signature:
    """The running job's descriptor, one port a field, named and nested as in `Job`."""
    groups: dict[str, dict[str, wiring.Member]] = {}
    for field in bitfields.fields(Job):
        group, _, name = field.path.rpartition(".")
        groups.setdefault(group, {})[name] = Out(Shape(field.width, field.signed))
    top = groups.pop("")
    return wiring.Signature(top | {name: Out(wiring.Signature(members)) for name, members in groups.items()})


def cell(config: Config) -> Shape:
    return signed(legality.origin_bits(config))


def position(config: Config) -> Shape:
    return signed(legality.origin_bits(config) + config.position_fraction)


def extent_fraction(config: Config) -> int:
    return min(formats.WEIGHT_FRACTION, config.position_fraction)


def sample_bits(config: Config) -> int:
    return config.count_bits * config.roi


def value_bits(config: Config) -> int:
    """Width of a lane between the passes."""
    return 8 + config.value_fraction


def lanes(config: Config, width: int) -> data.ArrayLayout:
    return data.ArrayLayout(width, config.lanes)


def grid(config: Config) -> data.StructLayout:
    """Span i of an axis starts at origin + i × step; a bin takes `last_sample` + 1 spans."""
    return data.StructLayout(
        {
            "origin": position(config),
            "step": position(config).width,
            "extent": min(config.size_bits, 8) + config.roi + extent_fraction(config),
            "last_sample": sample_bits(config),
        }
    )


def region(config: Config) -> data.StructLayout:
    """One box or image. `source` and `target` are word offsets from the tensors' addresses."""
    offset = config.word_address_bits
    return data.StructLayout({"y": grid(config), "x": grid(config), "source": offset, "target": offset, "blank": 1})


def action(config: Config) -> data.StructLayout:
    """What a pass does in one step along its axis.

    `load` shifts a new cell into the history. `emit` makes a sample of the newest `last_tap` + 1 cells, which
    is the `first` or `last` of a bin, or neither or both. The bin's mean is over `last_count` + 1 values.
    """
    return data.StructLayout(
        {
            "load": 1,
            "emit": 1,
            "first": 1,
            "last": 1,
            "weight": formats.WEIGHT_FRACTION * config.roi,
            "last_tap": range(config.taps),
            "last_count": config.count_bits,
        }
    )


def pixel_step(config: Config) -> data.StructLayout:
    """One step across, for every word of a tile. A `fill` pixel is real zero and is not read."""
    return data.StructLayout({"action": action(config), "fill": 1, "last_word": config.tile_bits})


def row_step(config: Config) -> data.StructLayout:
    """One step down, for every word of a strip's row. `partial` marks the tile that ends a pixel."""
    return data.StructLayout(
        {
            "action": action(config),
            "last_word": config.tile_bits,
            "last_column": min(config.line_bits, config.size_bits + 1),
            "partial": 1,
            "target": config.word_address_bits,
        }
    )


def tag(config: Config) -> data.StructLayout:
    """What travels beside a word through a pass. `slot` addresses the history and `bin_slot` the accumulator."""
    return data.StructLayout(
        {"action": action(config), "slot": config.line_bits, "bin_slot": config.line_bits, "partial": 1}
    )


def request(config: Config) -> data.StructLayout:
    """A run of words in memory: one tile of one pixel."""
    return data.StructLayout({"address": config.word_address_bits, "last_word": config.tile_bits})


def burst(config: Config) -> data.StructLayout:
    return data.StructLayout({"address": config.word_address_bits, "last_beat": range(config.burst_words)})


def output_word(config: Config) -> data.StructLayout:
    """Output bytes. `partial` marks a pixel's last word, whose spare bytes are not written."""
    return data.StructLayout({"lanes": lanes(config, 8), "partial": 1})
