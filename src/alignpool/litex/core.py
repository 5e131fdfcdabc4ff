"""The exported Verilog as a LiteX module."""

from pathlib import Path
from types import SimpleNamespace

from amaranth.lib.wiring import In
from litex.build.generic_platform import GenericPlatform
from litex.build.lattice.trellis import LatticeTrellisToolchain
from litex.gen import LiteXModule
from litex.soc.interconnect import axi
from migen import ClockSignal, Instance, ResetSignal, Signal

from alignpool.hdl.memory.axi import block_signature
from alignpool.spec import registers
from alignpool.spec.config import Config
from alignpool.synth.export.folder import export
from alignpool.synth.export.top import pin_members

CHANNELS = ("aw", "ar", "w", "r", "b")  # the longer names first, as a pin is matched by its start


class Core(LiteXModule):
    """One build of the block, in the domain `sys`.

    Building the SoC exports the block and its C driver into the folder `name` of LiteX's output directory.

    Attributes:
        registers: AXI4-Lite, as a subordinate.
        memory: AXI4, as a manager.
        ev: has the interrupt as `irq`, which is where LiteX looks for it. The block needs no event registers.
        idle: no chain runs and no burst is under way.
    """

    def __init__(self, platform: GenericPlatform, config: Config, name: str) -> None:
        self.platform, self.config, self.name = platform, config, name
        self.registers = axi.AXILiteInterface(data_width=32, address_width=32)
        self.memory = axi.AXIInterface(data_width=8 * config.bus_bytes, address_width=config.address_bits)
        self.ev = SimpleNamespace(irq=Signal())
        self.idle = Signal()

        pins = pin_members(block_signature(config).create())
        ports = {f"{'i' if member.flow == In else 'o'}_{pin}": self._signal(pin) for pin, member in pins.items()}
        self.specials += Instance(name, i_aclk=ClockSignal(), i_aresetn=~ResetSignal(), **ports)

    def _signal(self, pin: str) -> Signal:
        """The pin `m_axi_araddr` is `memory.ar.addr`."""
        if pin in ("irq", "idle"):
            return self.ev.irq if pin == "irq" else self.idle
        side, _, rest = pin.split("_")
        channel = next(channel for channel in CHANNELS if rest.startswith(channel))
        field = rest.removeprefix(channel)
        signal = getattr(getattr(self.registers if side == "s" else self.memory, channel), field)
        return signal[: registers.ADDRESS_BITS] if (side, field) == ("s", "addr") else signal

    def do_finalize(self) -> None:
        folder = Path(self.platform.output_dir or "build", self.name)
        family = "ecp5" if isinstance(self.platform.toolchain, LatticeTrellisToolchain) else None
        export(self.config, folder, self.name, family)
        self.platform.add_source(str(folder / f"{self.name}.v"))
