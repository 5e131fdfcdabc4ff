"""Comparisons between two signals."""

from amaranth.hdl import Value


def less_than(a: Value, b: Value) -> Value:
    """a < b, as the sign of a - b.

    Yosys may swap the operands of a `<`, and then adds a test for equality that is half as large again.
    """
    return (a - b)[-1]
