"""A floorplan for the block RAMs of a crowded ECP5.

With nearly all of them taken, nextpnr's static placer never finishes spreading them, or else scatters them over the
part. So the RAMs that have a slice for every lane are pinned, lane by lane, in a ring. Each lane's logic then
gathers around its own blocks, and the control in the middle.
"""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from alignpool.synth.replication import Cell, replicate

CROWDED = 0.85  # of the part's block RAMs
LEAST_BLOCKS, LEAST_BITS = 8, 64  # of a RAM that spans the lanes; the others hold control, and are left to the placer
REGIONS = 8  # of the ring, each with its own copies of the control signals


class RamRows(NamedTuple):
    """Where a part has its block RAMs. They stand in groups of four, two columns apart."""

    rows: tuple[int, ...]
    group_columns: tuple[int, ...]

    def sites(self) -> list[list[str]]:
        return [
            [f"X{first + 2 * index}/Y{row}/EBR{index}" for first in self.group_columns for index in range(4)]
            for row in self.rows
        ]

    def ring(self, count: int) -> list[str]:
        """That many sites around the edge: the first row, the inner rows' right ends, the last, and their left ends."""
        first, *inner, last = self.sites()
        missing = count - len(first) - len(last)
        end = math.ceil(missing / (2 * len(inner))) if missing > 0 else 0  # sites at each end of an inner row
        right = [row[::-1][:end] for row in inner]
        left = [row[:end] for row in reversed(inner)]
        return (first + _zigzag(right) + last[::-1] + _zigzag(left))[:count]


def _zigzag(ends: list[list[str]]) -> list[str]:
    """Inwards along one row, and outwards along the next."""
    return [site for turn, sites in enumerate(ends) for site in (sites[::-1] if turn % 2 else sites)]


_SMALLEST_DIE = RamRows((25, 37), (4, 13, 22, 33, 42, 51, 60))
PARTS = {
    "--12k": _SMALLEST_DIE,
    "--25k": _SMALLEST_DIE,
    "--45k": RamRows((10, 34, 58), (4, 13, 22, 31, 42, 51, 60, 69, 78)),
    "--85k": RamRows((22, 46, 70, 82), (4, 13, 22, 31, 40, 49, 58, 69, 78, 87, 96, 105, 114)),
}


def arrange(module: dict[str, Any], options: Sequence[str]) -> None:
    """Edit a module of a Yosys netlist, if it crowds the part that nextpnr's `options` name."""
    part, cells = next(PARTS[option] for option in options if option in PARTS), module["cells"]
    available, rams = sum(map(len, part.sites())), _rams(cells)
    if not CROWDED * available < sum(map(len, rams)) <= available:
        return
    blocks = sorted(entry for ram in rams for entry in _along_the_word(cells, ram))
    for (_, name), site in zip(blocks, part.ring(len(blocks)), strict=True):
        cells[name]["attributes"]["BEL"] = site
    nets = (net for wire in module["netnames"].values() for net in wire["bits"] if isinstance(net, int))
    replicate(cells, {name: int(place * REGIONS) for place, name in blocks}, first_free_net=max(nets) + 1)


def _rams(cells: Mapping[str, Cell]) -> list[list[str]]:
    """Each RAM's blocks, in the order of the numbers in their names. `lane0` and `lane1` count as one RAM."""
    rams = defaultdict(list)
    names = (name for name, cell in cells.items() if cell["type"] == "DP16KD")
    for name in sorted(names, key=lambda name: [int(number) for number in re.findall(r"\d+", name)]):
        rams[re.sub(r"\d+", "", name)].append(name)
    return list(rams.values())


def _along_the_word(cells: Mapping[str, Cell], ram: list[str]) -> list[tuple[float, str]]:
    """If the RAM spans the lanes, each block and its place in the word, from 0 to 1.

    Blocks that hold the same bits at other addresses have the same data inputs, and so the same place.
    """
    connections = [cells[name]["connections"] for name in ram]
    inputs = [frozenset(nets[0] for port, nets in ports.items() if port.startswith("DI")) for ports in connections]
    slices = list(dict.fromkeys(inputs))
    if len(ram) < LEAST_BLOCKS or len(frozenset().union(*slices)) < LEAST_BITS:
        return []
    return [((slices.index(nets) + 0.5) / len(slices), name) for nets, name in zip(inputs, ram, strict=True)]
