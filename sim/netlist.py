"""The block as the test bench sees it: one port for each AXI signal."""

from pathlib import Path

from amaranth import Module, Signal, Value
from amaranth.back import rtlil
from amaranth.lib import data, wiring


def write_netlist(block: wiring.Component, folder: Path) -> str:
    """Write the design for `compiler.build`."""
    m = Module()
    m.submodules.block = block
    ports = []
    for path, member, port in block.signature.flatten(block):
        fields = {name: port[name] for name, _ in port.shape()} if isinstance(port, data.View) else {path[-1]: port}
        for name, field in fields.items():
            pin = Signal(len(Value.cast(field)), name=f"{path[0]}_{path[1]}{name}" if path[1:] else name)
            m.d.comb += pin.eq(field) if member.flow == wiring.Out else Value.cast(field).eq(pin)
            ports.append(pin)
    (folder / "design.il").write_text(rtlil.convert(m, ports=ports, emit_src=False))
    return "read_rtlil design.il"
