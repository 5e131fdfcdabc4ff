"""Writes one module's netlist as the statements that its source had.

Yosys' own writer gives each cell a numbered wire. Here the logic between the source's signals becomes one expression.
Only a part that is shared or long gets a wire of its own, named after the signal it first serves: `address_t1`.
"""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypedDict

from alignpool.synth.export import cells
from alignpool.synth.export.cells import Bits, Cell, Expression
from alignpool.synth.export.names import Scope
from alignpool.synth.export.units import Port, Source, Unit

LONGEST_OPERAND = 72  # characters; a longer one gets a wire


class Wire(TypedDict):
    bits: list[int | str]
    attributes: dict[str, str]


class Module(TypedDict):
    """As in Yosys' JSON."""

    cells: dict[str, Cell]
    netnames: dict[str, Wire]


@dataclass(eq=False)
class Net:
    name: str
    bits: Bits
    values: dict[int, str] = field(default_factory=dict)  # the names of an enumeration's values
    register: bool = False
    instance: str = ""  # the cell that drives it, if that is a submodule
    used: bool = False
    statements: list[str] = field(default_factory=list)  # those of its temporary wires, and last its own


class Netlist:
    """What the outputs depend on, as `nets` and `instances`. The rest is left out, and with it every assertion.

    `modules` gives the ports of each module that this one may instantiate.
    """

    def __init__(self, unit: Unit, module: Module, modules: dict[str, list[Port]]) -> None:
        self._cells, self._wires, self._modules = module["cells"], module["netnames"], modules
        self._scope = Scope(*(port.name for port in unit.ports))
        self._drivers: dict[int | str, tuple[str, int]] = {}  # a bit's cell, and its place in that cell's result
        self._owners: dict[int | str, tuple[Net, int]] = {}  # a bit's net, and its place in that
        self._aliases: dict[Bits, Net] = {}
        self._results: dict[str, Net] = {}  # wires that hold a cell's whole result
        self._readers = Counter(bit for cell in self._cells.values() for bit in _inputs(cell))
        self._pending: list[Net] = []
        self._temporaries: Counter[str] = Counter()
        self.ports = {port.name: self._net(port.name, port.name) for port in unit.ports}
        self.nets: list[Net] = []
        self.instances: dict[str, tuple[str, Cell, dict[str, str]]] = {}  # by cell: its name, itself and its pins

        outputs = [self.ports[port.name] for port in unit.ports if port.output]
        self._readers.update(bit for net in outputs for bit in net.bits)
        for net in self.ports.values():
            if net not in outputs:
                self._own(net)
                self._aliases[net.bits] = net
        self._instance_names = {key: self._scope.add(key.partition("$")[0]) for key in self._submodules()}
        self._find_drivers()
        self._name_sources(unit.sources)
        for net in outputs:
            self._use(net)
        while self._pending:
            self._define(self._pending.pop(0))
        self.nets = [net for net in self.nets if net.used]

    def _submodules(self) -> list[str]:
        return [key for key, cell in self._cells.items() if cell["type"] in self._modules]

    def _net(self, wire: str, name: str) -> Net:
        labels = ((key.removeprefix("enum_value_"), label) for key, label in self._wires[wire]["attributes"].items())
        values = {int(code, 2): label for code, label in labels if code.isdigit()}
        return Net(name, tuple(self._wires[wire]["bits"]), values)

    def _own(self, net: Net) -> None:
        for index, bit in enumerate(net.bits):
            if isinstance(bit, int):
                self._owners.setdefault(bit, (net, index))

    def _find_drivers(self) -> None:
        for key, cell in self._cells.items():
            pins = cell["connections"]
            if key not in self._instance_names:
                self._drivers |= {bit: (key, index) for index, bit in enumerate(pins.get("Y") or pins.get("Q", []))}
                continue
            for pin in (port.name for port in self._modules[cell["type"]] if port.output):
                net = Net(self._scope.add(f"{self._instance_names[key]}_{pin}"), tuple(pins[pin]), instance=key)
                self._own(net)
                self.nets.append(net)

    def _fields(self, source: Source) -> Iterator[Net]:
        """A struct's innermost fields, which Amaranth names `struct.field`. An array stays one vector."""
        wires = [wire for wire in self._wires if f"{wire}.".startswith(f"{source.wire}.") and "[" not in wire]
        for wire in wires:
            if self._wires[wire]["bits"] and not any(other.startswith(f"{wire}.") for other in wires):
                yield self.ports.get(wire) or self._net(wire, source.name + wire.removeprefix(source.wire))

    def _name_sources(self, sources: list[Source]) -> None:
        """Where signals share a bit, a register names it, or else a local signal, or else a port."""
        named = [(source, net) for source in sources for net in self._fields(source)]
        for source, net in sorted(named, key=lambda pair: (not pair[0].clocked, not pair[0].local)):
            free = {bit for bit in net.bits if bit in self._drivers and bit not in self._owners}
            stored = {bit for bit in free if self._cells[self._drivers[bit][0]]["type"] == "$dff"}
            net.register = len(stored) == len(net.bits)
            if net.register or (free and not stored):
                self._own(net)
            elif not source.local or net.bits in self._aliases or all(isinstance(bit, str) for bit in net.bits):
                continue
            self._aliases.setdefault(net.bits, net)
            if net is not self.ports.get(net.name):
                net.name = self._scope.add(net.name + "_q" * (net.register and net.name in self.ports))
        self.nets += [net for _, net in named]
        self.nets += [net for net in self.ports.values() if net not in self.nets]

    def _use(self, net: Net) -> str:
        if not net.used:
            net.used = True
            self._pending.append(net)
        return net.name

    def _select(self, net: Net, start: int, width: int) -> Expression:
        places = "" if width == len(net.bits) else f"[{start + width - 1}:{start}]" if width > 1 else f"[{start}]"
        return Expression(self._use(net) + places)

    def _define(self, net: Net) -> None:
        self._subject = net  # temporary wires take its name, and go before its statement
        if net.instance:
            self._instantiate(net.instance)
        elif net.register:
            self._store(net)
        elif not all(self._owners.get(bit, (None,))[0] is net and bit not in self._drivers for bit in net.bits):
            value = self._concatenate(net.bits, net)
            net.statements.append(f"assign {net.name} =\n{value.text};")

    def _store(self, net: Net) -> None:
        places = [(self._cells[key]["connections"], index) for key, index in (self._drivers[bit] for bit in net.bits)]
        clock, value = self._read(tuple(places[0][0]["CLK"])), self._read(tuple(pins["D"][i] for pins, i in places))
        self._subject.statements.append(f"always @(posedge {clock.text}) {net.name} <=\n{value.text};")

    def _instantiate(self, key: str) -> None:
        if key not in self.instances:
            cell, pins = self._cells[key], {}
            for name, output in self._modules[cell["type"]]:
                bits = tuple(cell["connections"][name])
                pins[name] = self._use(self._owners[bits[0]][0]) if output else self._read(bits).text
            self.instances[key] = self._instance_names[key], cell, pins

    def _temporary(self, bits: Bits) -> Net:
        self._temporaries[self._subject.name] += 1
        net = Net(self._scope.add(f"{self._subject.name}_t{self._temporaries[self._subject.name]}"), bits, used=True)
        self.nets.append(net)
        return net

    def _wire(self, bits: Bits, value: Expression) -> Net:
        net = self._temporary(bits)
        self._subject.statements.append(f"assign {net.name} =\n{value.text};")
        return net

    def _read(self, bits: Bits) -> Expression:
        alias = self._aliases.get(bits)
        return Expression(self._use(alias)) if alias else self._concatenate(bits)

    def _concatenate(self, bits: Bits, defined: Net | None = None) -> Expression:
        """`defined` is the net whose value is being written, so its own bits are spelled out."""

        def origin(index: int) -> tuple[str, Net | str | int, int]:
            """Bits of one run share this."""
            bit = bits[index]
            if isinstance(bit, str):
                return "constant", bit == "x", 0
            if index and bit == bits[index - 1]:
                return "repeated", bit, 0
            if bit in self._owners and self._owners[bit] != (defined, index):
                return "net", self._owners[bit][0], self._owners[bit][1] - index
            return "cell", self._drivers[bit][0], self._drivers[bit][1] - index

        repeated = {bit for bit, after in itertools.pairwise(bits) if bit == after}
        parts = []
        for (kind, source, offset), group in itertools.groupby(range(len(bits)), origin):
            first, *others = group
            run = bits[first : first + 1 + len(others)]
            if kind == "constant":
                parts.append(cells.constant(run))
            elif kind == "repeated":
                own = self._owners.get(run[0], (0,))[0] is defined  # a net must not read itself
                bit = self._logic(*self._drivers[run[0]], run[:1], True) if own else self._concatenate(run[:1])
                parts.append(Expression(f"{{{len(run)}{{{bit.text}}}}}") if others else bit)
            elif isinstance(source, Net):
                parts.append(self._select(source, first + offset, len(run)))
            else:
                parts.append(self._logic(str(source), first + offset, run, run[-1] in repeated))
        return cells.concatenation(parts)

    def _logic(self, key: str, start: int, bits: Bits, repeated: bool) -> Expression:
        """Some bits of a cell's result: in place where that repeats no logic, and otherwise from a wire."""
        cell, stop = self._cells[key], start + len(bits)
        kind, named = cell["type"], bits[0] in self._owners
        if kind == "$dff":  # a part of a signal whose other bits are not stored
            net = self._temporary(bits)
            net.register = True
            self._own(net)
            self._store(net)
            return Expression(net.name)
        result = tuple(cell["connections"]["Y"])
        shared = not named and any(self._readers[bit] > 1 for bit in bits)
        if kind in cells.BIT_BY_BIT:
            value = cells.expression(cell, start, stop, self._read, self._operand)
            if not shared or not value.compound:
                return value
            self._own(net := self._wire(bits, value))
            return Expression(net.name)
        if key not in self._results:
            needed = (index + 1 for index, bit in enumerate(result) if self._readers[bit] or bit in self._owners)
            width = max(needed) if kind in cells.FROM_BIT_0 else cells.width_of(cell)
            value = cells.expression(cell, 0, width, self._read, self._operand)
            if (start, stop) == (0, width) and not (shared or repeated or kind == "$mul"):
                return value
            self._results[key] = self._wire((result + ("x",) * width)[:width], value)
        return self._select(self._results[key], start, len(bits))

    def _operand(self, bits: Bits) -> Expression:
        value = self._read(bits)
        if len(value.text) <= LONGEST_OPERAND:
            return value
        self._aliases[bits] = net = self._wire(bits, value)
        return Expression(net.name)


def _inputs(cell: Cell) -> Iterator[int | str]:
    """Each bit once for each pin that it enters."""
    if cell["type"] not in ("$check", "$print"):
        yield from (bit for pin, bits in cell["connections"].items() if pin not in ("Y", "Q") for bit in set(bits))
