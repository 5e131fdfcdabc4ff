"""Cuts a design into one module for each component.

Amaranth converts a design as a whole, and gives a submodule whichever ports its nets happen to need, many without a
name. Here each component is converted alone, with its submodules as instances, so its ports are those it declares.
"""

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from amaranth.back import rtlil
from amaranth.hdl import Fragment, Instance, Shape, ShapeLike, Signal, Value
from amaranth.hdl._ast import SignalDict, SignalSet
from amaranth.hdl._ir import PortDirection
from amaranth.lib import data, wiring

from alignpool.synth.export.names import Scope


class Port(NamedTuple):
    name: str
    output: bool


class Source(NamedTuple):
    """A signal that a unit drives: its wire in the RTLIL, and what to call it."""

    wire: str
    name: str
    clocked: bool
    local: bool  # it is a port neither of the unit nor of a submodule


@dataclass
class Unit:
    """A module. Components that give the same logic share one, and `paths` are its instances."""

    name: str
    doc: str
    ports: list[Port]
    sources: list[Source]
    rtlil: str
    paths: list[str] = field(default_factory=list)


class _Member(NamedTuple):
    signal: Signal
    name: str
    shape: ShapeLike


def _fields(name: str, shape: ShapeLike, value: Value) -> Iterator[tuple[str, Value]]:
    """A struct's innermost fields; anything else whole."""
    if isinstance(shape, data.StructLayout):
        for key, part in shape:
            yield from _fields(f"{name}_{key}", part.shape, value[part.offset : part.offset + part.width])
    elif len(value):
        yield name, value.as_signed() if Shape.cast(shape).signed else value


def _component(fragment: Fragment) -> wiring.Component | None:
    return next((origin for origin in fragment.origins or () if isinstance(origin, wiring.Component)), None)


def _members(fragment: Fragment) -> list[_Member]:
    """The signals of a component's signature."""
    component = _component(fragment)
    return [
        _Member(signal, "_".join(map(str, path)), member.shape)
        for path, member, value in (component.signature.flatten(component) if component else ())
        if isinstance(signal := Value.cast(value), Signal)
    ]


def _driven(fragment: Fragment) -> SignalSet:
    """The signals that a fragment or anything inside it drives."""
    if isinstance(fragment, Instance):
        return SignalSet(s for value, kind in fragment.ports.values() if kind == "o" for s in value._lhs_signals())
    signals = SignalSet(signal for statements in fragment.statements.values() for signal in statements._lhs_signals())
    for child, _, _ in fragment.subfragments:
        signals |= _driven(child)
    return signals


class Hierarchy:
    """`units` has every module after those that it instantiates. The last is the top, and is named `prefix`."""

    def __init__(self, top: Fragment, prefix: str, taken: list[str]) -> None:
        self._prefix, self._scope = prefix, Scope(prefix, *taken)
        self._design = top.prepare(ports=[member.signal for member in _members(top)])
        self._known: dict[tuple[object, ...], Unit] = {}
        self._convert(self._design.fragment, "")
        self.units = list(self._known.values())

    def _boundary(self, fragment: Fragment) -> list[_Member]:
        """The signals that cross into or out of a fragment: clocks and resets first, then its signature's."""
        members = _members(fragment)
        if fragment is self._design.fragment:
            crossing = SignalSet(signal for _, signal, _ in self._design.ports)
        else:  # Amaranth notes each signal's lowest common ancestor: the least fragment that holds all its uses
            used = self._design.fragments[fragment].used_signals
            crossing = SignalSet(signal for signal in used if self._design.signal_lca[signal] is not fragment)
        undeclared = crossing - SignalSet(member.signal for member in members)
        others = sorted(undeclared, key=lambda signal: (signal.name not in ("clk", "rst"), signal.name))
        return [_Member(s, s.name, s.shape()) for s in others] + [m for m in members if m.signal in crossing]

    def _convert(self, fragment: Fragment, path: str) -> Instance:
        """Add the unit for a fragment and those below it. Returns what takes the fragment's place in its parent."""
        alone, names = Fragment(), SignalDict()
        alone.add_domains(*fragment.domains.values())
        for domain, statements in fragment.statements.items():
            alone.add_statements(domain, statements)
        for child, _, _ in fragment.subfragments:
            name = self._design.fragments[child].name[-1].partition("$")[0]
            names.update((member.signal, f"{name}_{member.name}") for member in _members(child))
            instance = child if isinstance(child, Instance) else self._convert(child, f"{path}.{name}".lstrip("."))
            instance.domains.clear()  # it inherits them afresh
            alone.add_subfragment(instance, name)

        driven, scope = _driven(fragment), Scope()
        pins, ports, wires = [], {}, SignalDict()
        for signal, member, shape in self._boundary(fragment):
            output = signal in driven
            for wanted, part in _fields(member, shape, signal):
                port = Signal(part.shape(), name=scope.add(wanted))
                alone.add_statements("comb", port.eq(part) if output else part.eq(port))
                ports[port.name] = port, PortDirection.Output if output else PortDirection.Input
                pins.append(("o" if output else "i", port.name, part))
                wires.setdefault(signal, []).append(port.name)
        text, wire_paths = rtlil.convert_fragment(alone, ports, name="unit", emit_src=False)

        sources = []
        own = [(s, domain != "comb") for domain, body in fragment.statements.items() for s in body._lhs_signals()]
        for signal, clocked in sorted(own, key=lambda pair: (pair[0] in wires, pair[0].duid)):
            if signal in wires:
                sources += [Source(port, port, clocked, False) for port in wires[signal]]
            elif signal in wire_paths:
                name = names.get(signal, signal.name)
                sources.append(Source(wire_paths[signal][-1], name, clocked, signal not in names))
        unit = self._share(fragment, path, text, [Port(name, kind == "o") for kind, name, _ in pins], sources)
        return Instance(unit.name, *pins)

    def _share(self, fragment: Fragment, path: str, text: str, ports: list[Port], sources: list[Source]) -> Unit:
        component = _component(fragment)
        kind = type(component).__name__ if component else path.rpartition(".")[2]
        key = kind, text, *sources
        if key not in self._known:
            words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", kind).lower()
            name = self._scope.add(f"{self._prefix}_{words}") if path else self._prefix
            doc = inspect.cleandoc(type(component).__doc__ or "") if component else ""
            self._known[key] = Unit(name, doc, ports, sources, text.replace("module \\unit\n", f"module \\{name}\n"))
        self._known[key].paths.append(path)
        return self._known[key]
