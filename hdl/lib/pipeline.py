"""Pipeline registers. Data has no reset; only the valid bits beside it do.

Like a `Signal`, a register is named after the variable that it is assigned to, so it has one name in Python, in
waveforms and in Verilog. Only one that is not assigned takes a `name`. In a loop, `index` tells them apart.

Call these outside any `m.If`, which would become a part of the register's enable.
"""

from collections.abc import Iterable
from typing import TypeAlias

from amaranth import tracer
from amaranth.hdl import Module, Mux, Signal, Value, ValueLike
from amaranth.hdl._ast import Assign as Assign
from amaranth.lib import data, stream, wiring

Bundle: TypeAlias = data.View | wiring.PureInterface | wiring.FlippedInterface | wiring.Component
"""Anything with named signals."""


def flow(**members: object) -> stream.Signature:
    """A stream that cannot stall."""
    return stream.Signature(data.StructLayout(members), always_ready=True)


def assigned_name(name: str | None, index: int | str | None = None) -> str:
    """`name`, or else the variable to which the calling function's result is about to be assigned."""
    name = name or tracer.get_var_name(depth=3, default="unnamed")
    return name if index is None else f"{name}_{index}"


def _registers(m: Module, value: ValueLike, name: str, cycles: int, enable: ValueLike, reset_less: bool) -> Signal:
    for cycle in range(1, cycles + 1):
        register = Signal(
            value.shape(), name=name if cycle == cycles else f"{name}_stage{cycle}", reset_less=reset_less
        )
        with m.If(enable):
            m.d.sync += register.eq(value)
        value = register
    return value


def delay(
    m: Module,
    value: ValueLike,
    *,
    cycles: int = 1,
    enable: ValueLike = True,
    name: str | None = None,
    index: int | str | None = None,
) -> Signal:
    """`value` after that many clock edges at which `enable` holds."""
    return _registers(m, value, assigned_name(name, index), cycles, enable, reset_less=True)


def delay_with_reset(
    m: Module,
    value: ValueLike,
    *,
    cycles: int = 1,
    enable: ValueLike = True,
    name: str | None = None,
    index: int | str | None = None,
) -> Signal:
    """Like `delay`, for a value that reset must clear."""
    return _registers(m, Value.cast(value), assigned_name(name, index), cycles, enable, reset_less=False)


def delay_or_zero(
    m: Module,
    value: Value,
    *,
    keep: ValueLike,
    enable: ValueLike = True,
    name: str | None = None,
    index: int | str | None = None,
) -> Signal:
    """`value` a cycle later, or 0 without `keep`. The flip-flops' own reset does the masking, so it takes no logic."""
    register = Signal(value.shape(), name=assigned_name(name, index), reset_less=True)
    with m.If(enable):
        m.d.sync += register.eq(Mux(keep, value, 0))
    return register


def fired(port: stream.Interface) -> Value:
    """Whether a stream transfers in this cycle."""
    return port.valid & port.ready


def assign(target: Bundle, /, **values: ValueLike) -> list[Assign]:
    """Statements that set the named members of a struct or an interface."""
    return [getattr(target, name).eq(value) for name, value in values.items()]


def assign_lanes(target: data.View | list[Signal], values: Iterable[ValueLike]) -> list[Assign]:
    """Statements that set each element of an array."""
    return [target[lane].eq(value) for lane, value in enumerate(values)]
