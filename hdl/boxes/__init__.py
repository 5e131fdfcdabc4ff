"""From boxes in memory to the grids of their samples."""
