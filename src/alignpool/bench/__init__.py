"""Cycles and throughput on the layers of well-known networks, beside the memory floor and the baselines."""
