"""Copies of the cells that drive every lane, one for each region of an ECP5's floorplan.

A control signal that crosses the part has no time left for logic. With a copy of its register in each region, it
crosses in the cycle before. Vendors' tools do this by themselves, and nextpnr does not.
"""

import copy
import itertools
from collections import defaultdict, deque
from typing import Any, NamedTuple

LOCAL_FANOUT = 8  # a net with no more loads stays within a lane
BROADCAST_FANOUT = 16
_OUTPUT = {"LUT4": "Z", "TRELLIS_FF": "Q"}

Cell = dict[str, Any]


class Pin(NamedTuple):
    cell: str
    port: str
    bit: int


class _Graph:
    """The cells of a Yosys netlist, with the driver and the loads of each net. Clocks and constants are left out."""

    def __init__(self, cells: dict[str, Cell]) -> None:
        self.cells = cells
        self.driver: dict[int, str] = {}
        self.loads: dict[int, list[Pin]] = defaultdict(list)
        for name in cells:
            self.connect(name)

    def pins(self, name: str, direction: str) -> list[tuple[Pin, int]]:
        cell = self.cells[name]
        return [
            (Pin(name, port, bit), net)
            for port, nets in cell["connections"].items()
            if cell["port_directions"][port] == direction and not port.startswith(("CLK", "WCK"))
            for bit, net in enumerate(nets)
            if isinstance(net, int)
        ]

    def connect(self, name: str) -> None:
        self.driver.update((net, name) for _, net in self.pins(name, "output"))
        for pin, net in self.pins(name, "input"):
            self.loads[net].append(pin)

    def is_shallow(self, name: str | None, levels: int) -> bool:
        """Whether the cell's output comes from flip-flops, through no more than `levels` LUTs."""
        if name is None or self.cells[name]["type"] != "LUT4":
            return name is not None and self.cells[name]["type"] == "TRELLIS_FF"
        return levels > 0 and self.has_shallow_inputs(name, levels - 1)

    def has_shallow_inputs(self, name: str, levels: int) -> bool:
        return all(self.is_shallow(self.driver.get(net), levels) for _, net in self.pins(name, "input"))


def _regions(graph: _Graph, pinned: dict[str, int]) -> dict[str, int]:
    """Each cell is in the region of the pinned cell that is the fewest local nets away."""
    regions, frontier = dict(pinned), deque(pinned)
    while frontier:
        name = frontier.popleft()
        for _, net in graph.pins(name, "input") + graph.pins(name, "output"):
            if net in graph.driver and len(graph.loads[net]) <= LOCAL_FANOUT:
                for neighbour in [graph.driver[net], *(pin.cell for pin in graph.loads[net])]:
                    if neighbour not in regions:
                        regions[neighbour] = regions[name]
                        frontier.append(neighbour)
    return regions


def replicate(cells: dict[str, Cell], pinned: dict[str, int], first_free_net: int) -> None:
    """Give each region its own copy of each broadcast's flip-flop and LUT. `pinned` has some cells' regions."""
    graph = _Graph(cells)
    regions, free_nets = _regions(graph, pinned), itertools.count(first_free_net)

    def split(net: int) -> None:
        """Loads that are in no region keep the original."""
        name, copies = graph.driver[net], {}
        for pin in [pin for pin in graph.loads[net] if pin.cell in regions and pin.cell != name]:
            region = regions[pin.cell]
            if region not in copies:
                copies[region] = next(free_nets)
                twin = f"{name}$region{region}"
                cells[twin], regions[twin] = copy.deepcopy(cells[name]), region
                cells[twin]["connections"][_OUTPUT[cells[name]["type"]]] = [copies[region]]
                graph.connect(twin)
            cells[pin.cell]["connections"][pin.port][pin.bit] = copies[region]

    def spans_the_part(net: int) -> bool:
        spanned = {regions[pin.cell] for pin in graph.loads[net] if pin.cell in regions}
        return 2 * len(spanned) > len(set(pinned.values()))

    broadcasts = [net for net in graph.driver if len(graph.loads[net]) >= BROADCAST_FANOUT and spans_the_part(net)]
    for net in list(broadcasts):
        name = graph.driver[net]
        if cells[name]["type"] == "LUT4" and graph.is_shallow(name, levels=1):
            split(net)
            broadcasts += [source for _, source in graph.pins(name, "input")]
    for net in dict.fromkeys(broadcasts):
        name = graph.driver[net]
        if cells[name]["type"] == "TRELLIS_FF" and graph.has_shallow_inputs(name, levels=1):
            split(net)
