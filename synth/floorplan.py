"""Pins some of an ECP5's block RAMs, where the placer would not finish by itself.

nextpnr's static placer goes on until less than 15% of the block RAMs overlap. With nearly all of them taken it never
gets there. Pinned ones cannot overlap, so one pinned row is enough.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

CROWDED = 0.85  # of the part's block RAMs

Cell = dict[str, Any]


class RamRows(NamedTuple):
    """Where a part has its block RAMs. They stand in groups of four, two columns apart."""

    rows: tuple[int, ...]
    group_columns: tuple[int, ...]

    def sites(self, row: int) -> list[str]:
        return [f"X{column + 2 * index}/Y{row}/EBR{index}" for column in self.group_columns for index in range(4)]


_SMALLEST_DIE = RamRows((25, 37), (4, 13, 22, 33, 42, 51, 60))
PARTS = {
    "--12k": _SMALLEST_DIE,
    "--25k": _SMALLEST_DIE,
    "--45k": RamRows((10, 34, 58), (4, 13, 22, 31, 42, 51, 60, 69, 78)),
    "--85k": RamRows((22, 46, 70, 82), (4, 13, 22, 31, 40, 49, 58, 69, 78, 87, 96, 105, 114)),
}


def pin_largest_ram(cells: Mapping[str, Cell], options: Sequence[str]) -> None:
    """If the part that nextpnr's `options` name is crowded, lay the design's largest RAM along its last row."""
    part = next(PARTS[option] for option in options if option in PARTS)
    sites = part.sites(part.rows[-1])
    rams: dict[str, list[Cell]] = defaultdict(list)
    for name, cell in cells.items():
        if cell["type"] == "DP16KD":
            rams[name.rsplit(".", 2)[0]].append(cell)  # Yosys numbers a RAM's blocks: `words.0.12`
    if sum(map(len, rams.values())) > CROWDED * len(sites) * len(part.rows):
        blocks = sorted(max(rams.values(), key=len), key=_first_data_net)
        for block, site in zip(blocks, sites, strict=False):
            block["attributes"]["BEL"] = site


def _first_data_net(block: Cell) -> int:
    """Blocks that hold the same bits of a word share it, and a multiplexer, so they should be neighbours."""
    nets = (net for port, (net,) in block["connections"].items() if port.startswith("DI"))
    return min((net for net in nets if isinstance(net, int)), default=0)
