"""The top module: the block's streams as the conventional AXI pins."""

from collections.abc import Iterator
from typing import NamedTuple

from amaranth.hdl import Shape
from amaranth.lib import data, wiring

TOP = "alignpool"
INNER = f"{TOP}_block"


class Pin(NamedTuple):
    name: str
    width: int
    output: bool

    @property
    def declaration(self) -> str:
        bits = f"[{self.width - 1}:0]" if self.width > 1 else ""
        return f"{'output' if self.output else 'input':6} wire {bits:7} {self.name}"


def _ports(block: wiring.Component) -> Iterator[tuple[str, list[Pin]]]:
    """Each port of the block, with the pins that make it up from bit 0."""
    for path, member, _ in block.signature.flatten(block):
        prefix = f"{path[0]}_{path[1]}" if path[1:] else ""
        shapes = member.shape.members if isinstance(member.shape, data.StructLayout) else {path[-1]: member.shape}
        output = member.flow == wiring.Out
        yield "__".join(path), [Pin(prefix + name, Shape.cast(shape).width, output) for name, shape in shapes.items()]


def top_module(block: wiring.Component) -> str:
    pins, links = [Pin("aclk", 1, False), Pin("aresetn", 1, False)], [".clk(aclk)", ".rst(~aresetn)"]
    for port, parts in _ports(block):
        pins += parts
        names = ", ".join(pin.name for pin in reversed(parts))
        links.append(f".{port}({{{names}}})" if parts[1:] else f".{port}({names})")
    declarations, connections = ",\n    ".join(pin.declaration for pin in pins), ",\n      ".join(links)
    return f"module {TOP} (\n    {declarations}\n);\n  {INNER} block (\n      {connections}\n  );\nendmodule\n"
