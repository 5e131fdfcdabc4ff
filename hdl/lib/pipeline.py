"""Pipeline registers. Data has no reset; only the valid bits beside it do.

Call these outside any `m.If`, which would become a part of the register's enable.
"""

from typing import Any, TypeAlias

from amaranth.hdl import Module, Signal, Value, ValueCastable
from amaranth.lib import data, stream

Operand: TypeAlias = Value | ValueCastable


def flow(**members: object) -> stream.Signature:
    """A stream that cannot stall."""
    return stream.Signature(data.StructLayout(members), always_ready=True)


def registered(m: Module, value: Operand, name: str, *, cycles: int = 1, when: Operand | bool = True) -> Any:
    """`value` after that many clock edges at which `when` holds."""
    for cycle in range(cycles):
        register = Signal(value.shape(), name=name if cycles == 1 else f"{name}_{cycle + 1}", reset_less=True)
        with m.If(when):
            m.d.sync += register.eq(value)
        value = register
    return value


def flagged(m: Module, value: Operand, name: str, *, cycles: int = 1, when: Operand | bool = True) -> Any:
    """Like `registered`, for a bit that reset must clear."""
    for cycle in range(cycles):
        register = Signal(name=name if cycles == 1 else f"{name}_{cycle + 1}")
        with m.If(when):
            m.d.sync += register.eq(value)
        value = register
    return value


def zero_unless(m: Module, keep: Operand, value: Value, name: str) -> Signal:
    """`value` a cycle later, or 0. The flip-flops' own reset does the masking, so it takes no logic."""
    register = Signal(value.shape(), name=name, reset_less=True)
    with m.If(keep):
        m.d.sync += register.eq(value)
    with m.Else():
        m.d.sync += register.eq(0)
    return register


def fired(port: Any) -> Value:
    """Whether a stream transfers in this cycle."""
    return port.valid & port.ready


def assign(target: Any, /, **values: Any) -> list[Any]:
    """Statements that set the named members of a struct or an interface."""
    return [getattr(target, name).eq(value) for name, value in values.items()]


def assign_lanes(target: Any, values: list[Any]) -> list[Any]:
    return [target[lane].eq(value) for lane, value in enumerate(values)]
