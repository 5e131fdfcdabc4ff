"""The hardware, one unit a file. `Block` is the whole of it, as an Amaranth component."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from alignpool.hdl.block import Block

__all__ = ["Block"]


def __getattr__(name: str) -> "type[Block]":
    """Imports Amaranth only on demand: a device with a cached simulator starts without it."""
    if name != "Block":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from alignpool.hdl.block import Block

    return Block
