"""The AXI4 manager."""
