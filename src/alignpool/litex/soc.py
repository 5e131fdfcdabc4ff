"""Joins the block to a SoC's bus, interrupts and DRAM."""

import dataclasses
from typing import Any

from litex.soc.integration.soc import SoC, SoCRegion

from alignpool.litex.core import Core
from alignpool.litex.dram import DramBridge
from alignpool.spec import registers
from alignpool.spec.config import CHOICES, Config
from alignpool.spec.errors import InputError
from alignpool.synth.export.names import DEFAULT_PREFIX, check_prefix


def add_alignpool(soc: SoC, config: Config | None = None, *, name: str = DEFAULT_PREFIX, **fields: Any) -> Core:
    """Add a build of the block to a SoC that already has its LiteDRAM.

    The build is `config` with any `fields` changed. Without a `config` it is the default one, on a bus that suits the
    DRAM. Firmware finds the registers at `NAME_BASE`, and the interrupt's number in `NAME_INTERRUPT`.
    """
    check_prefix(name)
    if hasattr(soc, name):
        raise InputError(f"the SoC already has a module called {name}; give the block another name")
    if not hasattr(soc, "sdram") or "main_ram" not in soc.bus.regions:
        raise InputError("the SoC has no LiteDRAM as its main RAM; call add_sdram before add_alignpool")
    region, crossbar = soc.bus.regions["main_ram"], soc.sdram.crossbar
    bus_bytes = _bus_bytes(crossbar.controller.data_width)
    build = dataclasses.replace(config, **fields) if config else Config(**{"bus_bytes": bus_bytes, **fields})
    if build.bus_bytes != bus_bytes:
        raise InputError(
            f"bus_bytes is {build.bus_bytes}; it must be {bus_bytes} on this {crossbar.controller.data_width}-bit DRAM "
            "controller, as a narrower bus hangs LiteX's converters and a wider one gains nothing"
        )
    if (needed := (region.origin + region.size - 1).bit_length()) > build.address_bits:
        raise InputError(f"address_bits is {build.address_bits}; it must be at least {needed} to reach the main RAM")

    core = Core(soc.platform, build, name)
    soc.add_module(name, core)
    soc.add_module(f"{name}_dram", DramBridge(core.memory, crossbar.get_port(), crossbar.get_port(), region))
    size = 1 << registers.ADDRESS_BITS
    soc.bus.add_slave(name, core.registers, SoCRegion(origin=soc.mem_map.get(name), size=size, cached=False))
    if soc.irq.enabled:
        soc.irq.add(name, use_loc_if_exists=True)
    return core


def _bus_bytes(controller_bits: int) -> int:
    """The controller's own width, or the block's least if that is more."""
    widths = CHOICES["bus_bytes"]
    if controller_bits not in (8, 16, *(8 * width for width in widths)):
        raise InputError(f"the DRAM controller has {controller_bits} bits; it must have a power of two up to 512")
    return max(controller_bits // 8, widths[0])
