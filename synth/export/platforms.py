"""The Amaranth platforms that the export elaborates for. A platform decides which primitives the RTL instantiates."""

from amaranth.vendor import LatticeECP5Platform

from alignpool.spec.errors import InputError


class Portable:
    """No vendor's, so there is no primitive. Nor is it `None`, which means a simulation, with its contracts."""


class ReferencePart(LatticeECP5Platform):
    """The part that the block is measured on. Every ECP5 has the same primitives."""

    device, package, speed = "LFE5U-85F", "BG381", "6"
    resources = connectors = ()


def platform_for(family: str | None) -> Portable | ReferencePart:
    if family not in (None, "ecp5"):
        raise InputError(f"family is {family!r}; it must be 'ecp5', or None for portable Verilog")
    return ReferencePart() if family else Portable()
