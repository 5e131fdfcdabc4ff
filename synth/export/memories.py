"""Takes the memories out of a design, so that its Verilog needs no `initial` block."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from amaranth.hdl import ClockSignal, Const, Fragment, Instance
from amaranth.lib import memory, wiring

from alignpool.hdl.lib.ram import Ram

RAM_MODEL = Path(__file__).with_name("ram.v")


class RamUse(NamedTuple):
    instance: str
    width: int
    depth: int
    clocked: bool


@dataclass
class Memories:
    """Every `Ram` becomes an instance of `alignpool_ram`, and every ROM a module with a case statement."""

    rams: list[RamUse] = field(default_factory=list)
    roms: dict[tuple[int, tuple[int, ...]], str] = field(default_factory=dict)

    def extract(self, fragment: Fragment, path: str = "") -> None:
        for index, (child, name, location) in enumerate(fragment.subfragments):
            origin = child.origins[0] if child.origins else None
            if isinstance(origin, Ram):
                child = self._ram(origin, f"{path}{name}", clocked="sync" in child.statements)
            elif isinstance(origin, memory.Memory):
                child = self._rom(origin)
            else:
                self.extract(child, f"{path}{name}.")
            fragment.subfragments[index] = child, name, location

    def _ram(self, ram: Ram, path: str, *, clocked: bool) -> Fragment:
        width, address_bits = len(ram.write_data), max(len(ram.write_address), 1)
        if not width:  # a queue of burst lengths, where every burst is one beat
            return Fragment()
        self.rams.append(RamUse(path, width, 1 << address_bits, clocked))
        pins = {
            f"{'i' if member.flow == wiring.In else 'o'}_{name}": port if len(port) else Const(0, 1)
            for (name,), member, port in ram.signature.flatten(ram)
        }
        parameters = {"p_WIDTH": width, "p_ADDRESS_BITS": address_bits, "p_CLOCKED": Const(clocked, 1)}
        return Instance("alignpool_ram", i_clk=ClockSignal(), **parameters, **pins)

    def _rom(self, rom: memory.Memory) -> Instance:
        (port,) = rom.read_ports
        assert not rom.write_ports and port.domain == "sync", "only `Ram` and clocked ROMs can be exported"
        module = self.roms.setdefault((len(port.data), tuple(rom.init)), f"alignpool_rom{len(self.roms)}")
        return Instance(module, i_clk=ClockSignal(), i_enable=port.en, i_address=port.addr, o_word=port.data)

    def verilog(self) -> str:
        """The modules that the instances name."""
        roms = (_rom_module(name, width, table) for (width, table), name in self.roms.items())
        return "\n".join([RAM_MODEL.read_text(), *roms])


def _rom_module(name: str, width: int, table: tuple[int, ...]) -> str:
    bits = (len(table) - 1).bit_length()
    cases = "".join(f"        {bits}'d{index}: word <= {width}'h{word:x};\n" for index, word in enumerate(table))
    return f"""\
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
