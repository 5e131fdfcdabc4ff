"""The one kind of multiplier in the block."""

from amaranth.hdl import Module, Signal, Value

from alignpool.hdl.pipeline import registered

MULTIPLY_LATENCY = 2


def multiply(m: Module, a: Value, b: Value, name: str) -> Signal:
    """a × b, with registers on both sides so that a DSP block has a whole cycle."""
    return registered(m, registered(m, a, f"{name}_a") * registered(m, b, f"{name}_b"), name)
