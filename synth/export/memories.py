"""Takes the memories out of a design, so that its Verilog needs no `initial` block."""

from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from typing import NamedTuple

from amaranth.hdl import ClockSignal, Const, Fragment, Instance
from amaranth.lib import memory, wiring

from alignpool.hdl.lib.ram import Ram
from alignpool.synth.export.cells import Cell
from alignpool.synth.export.units import Port

RAM_MODEL = Path(__file__).with_name("ram.v")


class RamUse(NamedTuple):
    instance: str
    width: int
    depth: int
    clocked: bool

    @classmethod
    def of(cls, path: str, cell: Cell) -> "RamUse":
        values = {name: int(bits, 2) for name, bits in cell["parameters"].items()}
        return cls(path, values["WIDTH"], 1 << values["ADDRESS_BITS"], bool(values["CLOCKED"]))


@dataclass
class Memories:
    """Every `Ram` becomes an instance of one module, `ram`, and every ROM a module with a case statement."""

    prefix: str
    roms: dict[tuple[int, tuple[int, ...]], str] = field(default_factory=dict)
    ports: dict[str, list[Port]] = field(default_factory=dict)

    @property
    def ram(self) -> str:
        return f"{self.prefix}_ram"

    def extract(self, fragment: Fragment) -> None:
        for index, (child, name, location) in enumerate(fragment.subfragments):
            origin = child.origins[0] if child.origins else None
            if isinstance(origin, Ram):
                clocked = any(statement._lhs_signals() for statement in child.statements.get("sync", ()))
                child = self._ram(origin, clocked=clocked)
            elif isinstance(origin, memory.Memory):
                child = self._rom(origin)
            else:
                self.extract(child)
            if isinstance(child, Instance):
                child.origins = (origin,) if origin else ()  # a vendor's primitive has none
                self.ports[child.type] = [Port(pin, kind == "o") for pin, (_, kind) in child.ports.items()]
            fragment.subfragments[index] = child, name, location

    def _ram(self, ram: Ram, *, clocked: bool) -> Fragment:
        width, address_bits = len(ram.write_data), max(len(ram.write_address), 1)
        if not width:  # a queue of burst lengths, where every burst is one beat
            return Fragment()
        pins = {
            f"{'i' if member.flow == wiring.In else 'o'}_{name}": port if len(port) else Const(0, 1)
            for (name,), member, port in ram.signature.flatten(ram)
        }
        parameters = {"p_WIDTH": width, "p_ADDRESS_BITS": address_bits, "p_CLOCKED": Const(clocked, 1)}
        return Instance(self.ram, i_clk=ClockSignal(), **parameters, **pins)

    def _rom(self, rom: memory.Memory) -> Instance:
        (port,) = rom.read_ports
        assert not rom.write_ports and port.domain == "sync", "only `Ram` and clocked ROMs can be exported"
        module = self.roms.setdefault((len(port.data), tuple(rom.init)), f"{self.prefix}_rom{len(self.roms)}")
        return Instance(module, i_clk=ClockSignal(), i_enable=port.en, i_address=port.addr, o_word=port.data)

    def verilog(self) -> dict[str, str]:
        """The modules that the instances name."""
        model = Template(RAM_MODEL.read_text()).substitute(prefix=self.prefix, PREFIX=self.prefix.upper())
        return {self.ram: model} | {name: _rom_module(name, *contents) for contents, name in self.roms.items()}


def _rom_module(name: str, width: int, table: tuple[int, ...]) -> str:
    bits = (len(table) - 1).bit_length()
    cases = "".join(f"        {bits}'d{index}: word <= {width}'h{word:x};\n" for index, word in enumerate(table))
    return f"""\
// A constant table. `word` follows a clock edge at which `enable` is high.
module {name} (
    input wire clk,
    input wire enable,
    input wire [{bits - 1}:0] address,
    output reg [{width - 1}:0] word
);
  always @(posedge clk)
    if (enable)
      case (address)
{cases}        default: word <= {width}'bx;
      endcase
endmodule
"""
