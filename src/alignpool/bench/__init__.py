"""Cycles and throughput on the layers of well-known networks, beside the memory's limit and software on a CPU."""
