"""The layout of one module: its comment, ports, declarations, statements and instances."""

import textwrap
from collections.abc import Iterable, Iterator

from alignpool.synth.export.cells import Cell
from alignpool.synth.export.netlist import Net, Netlist
from alignpool.synth.export.units import Port, Unit

COLUMNS = 120
_SYMBOLS = {"×": "*", "−": "-", "–": "-", "≤": "<=", "≥": ">=", "±": "+/-", "…": "..."}
_DRAWING = dict(zip("─│┌┐└┘├┤┬┴┼►▶→◄◀←▼▲", "-|+++++++++>>><<<v^", strict=True))
_ASCII = str.maketrans(_SYMBOLS | _DRAWING)


def _comment(text: str) -> str:
    """In ASCII, which is all that some tools read."""
    plain = text.translate(_ASCII).encode("ascii", "backslashreplace").decode()
    return "".join(f"// {line}".rstrip() + "\n" for line in plain.splitlines())


def _declaration(net: Net, end: str) -> str:
    bits = f"[{len(net.bits) - 1}:0]" if net.bits[1:] else ""
    values = ", ".join(f"{code} {label}" for code, label in sorted(net.values.items()))
    return f"{'reg' if net.register else 'wire':4} {bits:7} {net.name}{end}" + f"  // {values}" * bool(values)


def _statement(text: str, indent: str = "  ") -> str:
    """On one line if it fits; otherwise broken at its newlines, and then wherever it must be."""
    if len(line := indent + text.replace("\n", " ")) <= COLUMNS:
        return line
    deeper = indent + "    "
    return "\n".join(
        textwrap.fill(part, COLUMNS, initial_indent=deeper if index else indent, subsequent_indent=deeper + " ")
        for index, part in enumerate(text.splitlines())
    )


def _literal(value: str) -> str:
    """Yosys gives a word as it is, and a number as a string of bits: 32 of them for a plain one."""
    if not set(value) <= {"0", "1"}:
        return f'"{value.rstrip()}"'
    return f"1'b{value}" if len(value) == 1 else str(int(value, 2))


def _instance(name: str, cell: Cell, pins: dict[str, str]) -> str:
    keep = "(* keep *) " * ("keep" in cell["attributes"])
    values = (f".{key}({_literal(value)})" for key, value in cell["parameters"].items())
    parameters = f" #({', '.join(values)})" * bool(cell["parameters"])
    connections = ",\n".join(_statement(f".{pin}({value})", "      ") for pin, value in pins.items())
    return f"  {keep}{cell['type']}{parameters} {name} (\n{connections}\n  );"


def _paragraphs(netlist: Netlist) -> Iterator[Iterable[str]]:
    yield (f"  {_declaration(net, ';')}" for net in netlist.nets if net is not netlist.ports.get(net.name))
    yield (_statement(statement) for net in netlist.nets for statement in net.statements)
    yield from ([_instance(*instance)] for instance in netlist.instances.values())


def module_text(unit: Unit, ports: list[Port], netlist: Netlist) -> str:
    instances = textwrap.fill(f"Instances: {', '.join(unit.paths)}", COLUMNS - 3) if any(unit.paths) else ""
    pins = ""
    for port in ports:
        declaration = _declaration(netlist.ports[port.name], "," * (port != ports[-1]))
        pins += f"    {'output' if port.output else 'input':6} {declaration}\n"
    body = "\n\n".join(filter(None, map("\n".join, _paragraphs(netlist))))
    return _comment(f"{unit.doc}\n\n{instances}".strip()) + f"module {unit.name} (\n{pins});\n{body}\nendmodule\n"
