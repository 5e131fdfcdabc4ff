"""The block in a LiteX SoC. docs/litex.md is the guide."""

from alignpool.litex.soc import add_alignpool

__all__ = ["add_alignpool"]
