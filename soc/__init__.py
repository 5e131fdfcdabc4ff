"""A whole system around the block: VexRiscv, LiteDRAM and firmware. docs/litex.md describes it."""
