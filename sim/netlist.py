"""A design as the test bench sees it: one port for each AXI signal, and one for each probe."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from amaranth import Cat, Module, Signal, Value
from amaranth.back import rtlil
from amaranth.hdl import Format, Fragment
from amaranth.lib import data, wiring

from alignpool.hdl.lib.contracts import Contract
from alignpool.sim import variables
from alignpool.sim.variables import Variable


class Probe(NamedTuple):
    variable: Variable
    value: Value


class Design:
    """An elaborated design, whose modules can be found by their dotted path. The top's is ""."""

    def __init__(self, top: wiring.Component) -> None:
        self.fragments = dict(_descend("", Fragment.get(top, None)))

    def __getitem__(self, path: str) -> Any:
        """The component at a path."""
        return next(origin for origin in self.fragments[path].origins if isinstance(origin, wiring.Component))

    def contracts(self) -> dict[str, Contract]:
        """Each contract, by its unit's path and its text."""
        return {
            f"{path.rpartition('.')[0]}: it must hold that {origin.text}": origin
            for path, fragment in self.fragments.items()
            for origin in fragment.origins or ()
            if isinstance(origin, Contract)
        }

    def signals(self) -> Iterator[tuple[str, Signal]]:
        """The ports of every component and the signals that it drives, each once and under a name of its own."""
        ports = {
            path: [(names, Value.cast(port)) for names, _, port in origin.signature.flatten(origin)]
            for path, fragment in self.fragments.items()
            for origin in fragment.origins or ()
            if isinstance(origin, wiring.Component)
        }
        seen = {id(port) for members in ports.values() for _, port in members}
        for path, fragment in self.fragments.items():
            children = {name for _, name, _ in fragment.subfragments}
            named = {
                ".".join([f"{port}_port" if port in children else port, *map(str, members)]): signal
                for (port, *members), signal in ports.get(path, [])
            }
            taken = {name.split(".")[0] for name in named} | children
            for statements in fragment.statements.values():
                for signal in statements._lhs_signals():
                    if id(signal) not in seen:
                        seen.add(id(signal))
                        name = "".join(c if c.isalnum() else "_" for c in signal.name).lstrip("_") or "unnamed"
                        name += f"_{len(named)}" * (name in taken)
                        taken.add(name)
                        named[name] = signal
            yield from ((f"{path}.{name}".lstrip("."), s) for name, s in named.items() if isinstance(s, Signal))


def _descend(path: str, fragment: Fragment) -> Iterator[tuple[str, Fragment]]:
    yield path, fragment
    for index, (child, name, _) in enumerate(fragment.subfragments):
        yield from _descend(f"{path}.{name or f'unnamed_{index}'}".lstrip("."), child)


def leaves(name: str, value: Any, fraction: int = 0) -> Iterator[Probe]:
    """A probe for each number in a value: the fields of a struct, the elements of an array, 64 bits of a wide word."""
    if isinstance(value, Signal):
        value = value._format  # all that a plain signal keeps of its struct or enumeration
    elif not isinstance(value, Value | Format | Format.Enum | Format.Struct | Format.Array):
        value = value.shape().format(value, "")
    if isinstance(value, Format.Struct | Format.Array):
        fields = value._fields.items() if isinstance(value, Format.Struct) else enumerate(value._fields)
        for key, field in fields:
            yield from leaves(f"{name}{'_' if isinstance(key, int) else '.'}{key}", field, fraction)
        return
    states = {state: code for code, state in value._variants.items()} if isinstance(value, Format.Enum) else {}
    if not isinstance(value, Value):
        value = Value.cast(value._value if states else value._chunks[0][0])
    if len(value) > 64:
        for low in range(0, len(value), 64):
            yield from leaves(f"{name}_from_bit_{low}", value[low : low + 64])
    elif len(value):
        yield Probe(Variable(name, len(value), value.shape().signed, fraction, states), value)


def write_netlist(
    block: wiring.Component, folder: Path, select: Callable[[Design], Iterable[Probe]] | None = None
) -> str:
    """Write the design for `compiler.build`, with the probes that `select` picks."""
    design = Design(block)
    m = Module()
    m.submodules.block = design.fragments[""]
    ports = []
    for path, member, port in block.signature.flatten(block):
        fields = {name: port[name] for name, _ in port.shape()} if isinstance(port, data.View) else {path[-1]: port}
        for name, field in fields.items():
            pin = Signal(len(Value.cast(field)), name=f"{path[0]}_{path[1]}{name}" if path[1:] else name)
            m.d.comb += pin.eq(field) if member.flow == wiring.Out else Value.cast(field).eq(pin)
            ports.append(pin)
    contracts = design.contracts()
    broken_contracts = Signal(len(contracts) + 1)  # never empty, so that every design has the port
    m.d.comb += broken_contracts.eq(Cat(contract.broken for contract in contracts.values()))
    ports.append(broken_contracts)
    breaches = (json.dumps(f"a contract is broken in {place}") for place in contracts)
    probes = list(select(design)) if select else []
    for index, (variable, value) in enumerate(probes):
        ports.append(Signal(variable.width, name=f"probe{index}"))
        m.d.comb += ports[-1].eq(value)
    variables.save([variable for variable, _ in probes], folder)
    # A port that repeated its own sign bit would look like feedback to CXXRTL, so the bench extends it.
    casts = (f"PROBE(p_probe{i}, {'s' if v.signed else 'z'}cast<{32 * v.words}>)" for i, (v, _) in enumerate(probes))
    words = sum(variable.words for variable, _ in probes)
    macros = {"PROBE_WORDS": words, "PROBES": " ".join(casts), "BREACHES": ", ".join([*breaches, "nullptr"])}
    (folder / "probes.h").write_text("".join(f"#define {name} {text}\n" for name, text in macros.items()))
    (folder / "design.il").write_text(rtlil.convert(m, ports=ports, emit_src=False))
    return "read_rtlil design.il"
