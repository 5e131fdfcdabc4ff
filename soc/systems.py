"""The system, for Verilator and for the ULX3S."""

from litedram import modules
from litedram.phy.model import SDRAMPHYModel
from litex.build.generic_platform import Pins, Subsignal
from litex.build.io import CRG
from litex.build.sim import SimPlatform
from litex.soc.integration.soc_core import SoCCore
from litex_boards.targets import radiona_ulx3s

from alignpool.litex import add_alignpool
from alignpool.sim.dram import CLOCK_MHZ

BOARD_MHZ = 50
PROCESSOR = {"cpu_type": "vexriscv", "integrated_rom_size": 0x10000, "ident_version": False}

CHIPS = {"sdram": (modules.MT48LC16M16, "1:1", None), "ddr3": (modules.MT41J128M16, "1:4", "800")}
"""For each DRAM of the block's own simulator: LiteDRAM's module, its ratio of clocks and its speed grade."""


def _pins() -> list[tuple[object, ...]]:
    stream = {"valid": 1, "ready": 1, "data": 8}
    serial = (Subsignal(f"{side}_{name}", Pins(bits)) for side in ("source", "sink") for name, bits in stream.items())
    return [("sys_clk", 0, Pins(1)), ("serial", 0, *serial)]


def simulated(memory: str, lanes: int, cache_kib: int, firmware: list[int]) -> SoCCore:
    """One 16-bit DRAM chip holds the words of `firmware` at power-up, and the BIOS jumps there."""
    platform, hertz = SimPlatform("SIM", _pins()), CLOCK_MHZ * 1_000_000
    soc = SoCCore(platform, hertz, uart_name="sim", **PROCESSOR)
    soc.crg = CRG(platform.request("sys_clk"))
    module, rate, grade = CHIPS[memory]
    chip = module(hertz, rate, grade)
    soc.sdrphy = SDRAMPHYModel(chip, data_width=16, clk_freq=hertz, init=firmware)
    soc.add_sdram(phy=soc.sdrphy, module=chip)
    add_alignpool(soc, lanes=lanes, pixel_cache_bytes=1024 * cache_kib)

    soc.add_constant("ROM_BOOT_ADDRESS", soc.bus.regions["main_ram"].origin)
    soc.add_constant("SDRAM_TEST_DISABLE")  # it would overwrite the firmware
    for saving in ("BIOS_NO_DELAYS", "BIOS_NO_PROMPT"):
        soc.add_config(saving)
    return soc


def ulx3s(lanes: int, cache_kib: int) -> SoCCore:
    soc = radiona_ulx3s.BaseSoC(device="LFE5U-85F", sys_clk_freq=BOARD_MHZ * 1e6, **PROCESSOR)
    add_alignpool(soc, lanes=lanes, pixel_cache_bytes=1024 * cache_kib)
    return soc
