"""The board design: the block with on-chip RAM behind a UART."""
