"""The one kind of multiplier in the block."""

from typing import Any

from amaranth.hdl import ClockSignal, Instance, Module, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.vendor import LatticeECP5Platform

from alignpool.hdl.lib.pipeline import registered
from alignpool.spec.formats import MULTIPLIER_BITS

MULTIPLY_LATENCY = 2


class Multiplier(wiring.Component):
    """a × b, with registers on both sides so that a DSP block has a whole cycle."""

    def __init__(self, a: Shape, b: Shape) -> None:
        super().__init__({"a": In(a), "b": In(b), "product": Out(Shape(a.width + b.width, a.signed or b.signed))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        a = registered(m, self.a, "a")
        if isinstance(platform, LatticeECP5Platform) and all(0 < len(x) <= MULTIPLIER_BITS for x in (self.a, self.b)):
            m.d.comb += self.product.eq(_ecp5_product(m, a, _ecp5_own_register(m, self.b)))
        else:
            m.d.comb += self.product.eq(registered(m, a * registered(m, self.b, "b"), "product"))
        return m


def _ecp5_own_register(m: Module, value: Value) -> Signal:
    """All lanes have the same b. Yosys would merge their registers into one, far from most DSP blocks."""
    register = Signal(value.shape(), name="b")
    for index, (d, q) in enumerate(zip(value, register, strict=True)):
        flip_flop = Instance("TRELLIS_FF", a_keep=1, p_GSR="DISABLED", i_CLK=ClockSignal(), i_LSR=0, i_DI=d, o_Q=q)
        m.submodules[f"b{index}"] = flip_flop
    return register


def _ecp5_product(m: Module, a: Value, b: Value) -> Signal:
    """Yosys leaves the DSP block's own output register unused, and the way out to another would set the clock."""
    product = Signal(2 * MULTIPLIER_BITS)
    ports: dict[str, Any] = {}
    for name, operand in [("A", a), ("B", b)]:
        signed = operand.shape().signed
        extended = [*operand, *[operand[-1] if signed else 0] * (MULTIPLIER_BITS - len(operand))]
        ports |= {f"i_{name}{index}": bit for index, bit in enumerate(extended)}
        ports |= {f"i_SIGNED{name}": int(signed), f"i_SOURCE{name}": 0}
    ports |= {f"o_P{index}": bit for index, bit in enumerate(product)}
    m.submodules.dsp = Instance("MULT18X18D", p_REG_OUTPUT_CLK="CLK0", i_CLK0=ClockSignal(), i_CE0=1, i_RST0=0, **ports)
    return product


def multiply(m: Module, a: Value, b: Value, name: str) -> Signal:
    """a × b, `MULTIPLY_LATENCY` cycles later."""
    multiplier = m.submodules[name] = Multiplier(a.shape(), b.shape())
    m.d.comb += [multiplier.a.eq(a), multiplier.b.eq(b)]
    return multiplier.product
