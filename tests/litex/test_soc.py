"""`add_alignpool`: what it builds, and what it refuses. `make soc` runs the result."""

import pytest
from litedram import modules
from litedram.phy.model import SDRAMPHYModel
from litex.build.sim import SimPlatform
from litex.soc.integration.soc_core import SoCCore

from alignpool.litex import add_alignpool
from alignpool.spec.config import Config, small
from alignpool.spec.errors import InputError

SDRAM, DDR3 = modules.MT48LC16M16(100e6, "1:1"), modules.MT41J128M16(100e6, "1:4")


def system(chip=SDRAM, data_width=16):
    soc = SoCCore(SimPlatform("SIM", []), 100e6, with_uart=False, integrated_rom_size=0x8000)
    if chip:
        soc.add_sdram(phy=SDRAMPHYModel(chip, data_width=data_width), module=chip)
    return soc


@pytest.mark.parametrize(("chip", "pins", "bus_bytes"), [(SDRAM, 16, 4), (SDRAM, 32, 4), (DDR3, 16, 16)])
def test_the_bus_follows_the_controller(chip, pins, bus_bytes):
    assert add_alignpool(system(chip, pins), lanes=8).config == Config(lanes=8, bus_bytes=bus_bytes)


def test_two_blocks_get_their_own_registers_and_interrupts():
    soc = system()
    add_alignpool(soc)
    assert add_alignpool(soc, Config(roi=False), name="pools", taps=3).config == Config(roi=False, taps=3)
    first, second = soc.bus.regions["alignpool"], soc.bus.regions["pools"]
    assert first.origin != second.origin and not first.cached and not second.cached
    assert soc.irq.locs["alignpool"] != soc.irq.locs["pools"]


@pytest.mark.parametrize(
    ("chip", "arguments", "message"),
    [
        (DDR3, {"config": Config(lanes=4)}, "bus_bytes is 4; it must be 16 on this 128-bit"),
        (SDRAM, {"bus_bytes": 8}, "bus_bytes is 8; it must be 4"),
        (SDRAM, {"config": small()}, "address_bits is 16; it must be at least 31"),
        (SDRAM, {"name": "sdram"}, "already has a module called sdram"),
        (SDRAM, {"name": "My block"}, "lower-case"),
        (None, {}, "call add_sdram before"),
    ],
)
def test_a_refusal_leaves_the_soc_as_it_was(chip, arguments, message):
    soc = system(chip)
    regions, ports = set(soc.bus.regions), len(soc.sdram.crossbar.masters) if chip else 0
    with pytest.raises(InputError, match=message):
        add_alignpool(soc, **arguments)
    assert set(soc.bus.regions) == regions and (not chip or len(soc.sdram.crossbar.masters) == ports)
