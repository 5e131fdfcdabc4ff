"""The payloads that stay within the walker. `hdl/layouts.py` defines the terms."""

from amaranth.hdl import signed
from amaranth.lib import data

from alignpool.hdl import layouts
from alignpool.spec import formats
from alignpool.spec.config import Config
from alignpool.spec.modes import AxisName


def sweep(config: Config) -> data.StructLayout:
    """One strip and one tile of a region."""
    return data.StructLayout(
        {
            "y": layouts.grid(config),
            "x": layouts.grid(config),  # its origin is that of the strip
            "blank": 1,
            "bins_minus_1": layouts.column_bits(config),  # of the strip
            "columns_minus_1": layouts.column_bits(config),  # that the pass across makes: bins, or a bin's samples
            "words_minus_1": config.tile_bits,  # of the tile
            "is_last_tile": 1,  # of the pixel
            "cacheable": int(config.pixel_cache_bytes > 0),
            "source": layouts.address_bits(config),  # the tile of the image's pixel (0, 0)
            "target": layouts.address_bits(config),  # the tile of the strip's first result
        }
    )


def row(config: Config, axis: AxisName) -> data.StructLayout:
    """The row of the map that a walk across lies on. It travels with the walk, since several may be under way."""
    return data.StructLayout(
        {"cell": config.size_bits, "padding": 1, "negate": int(config.long_windows)} if axis == "x" else {}
    )


def walk(config: Config, axis: AxisName) -> data.StructLayout:
    """An order to walk an axis: a strip's bins across, or all the bins down."""
    bins = layouts.column_bits(config) if axis == "x" else config.size_bits + 1
    return data.StructLayout({"bins_minus_1": bins, "row": row(config, axis)})


def span(config: Config, axis: AxisName, *, clamped: bool) -> data.StructLayout:
    """The cells of one sample or window, both ends included. Before it is clamped, it may end further off the map."""
    cell = layouts.cell(config)
    return data.StructLayout(
        {
            "first_cell": cell,
            "last_cell": signed(cell.width + (not clamped)),
            "outside": 1,  # no cell of it counts, so it stands for one cell of padding
            # Its cells with the padding that counts, where that is not walked. Negative if it lies past all of that.
            "counted_minus_1": signed(cell.width + 1) if clamped and config.long_windows else 0,
            "starts_walk": 1,
            "starts_bin": 1,
            "ends_bin": 1,
            "weight": formats.WEIGHT_FRACTION * config.roi,  # of `first_cell`, in a sample
            "row": row(config, axis),
        }
    )


def step(config: Config, axis: AxisName) -> data.StructLayout:
    """`cell` is the one to load, if the action loads and it is no `padding`."""
    return data.StructLayout(
        {"action": layouts.action(config), "cell": config.size_bits, "padding": 1, "row": row(config, axis)}
    )
