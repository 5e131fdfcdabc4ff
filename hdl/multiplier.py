"""The one kind of multiplier in the block."""

from typing import Any

from amaranth.hdl import ClockSignal, Instance, Module, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.vendor import LatticeECP5Platform

from alignpool.hdl.pipeline import registered
from alignpool.spec.formats import MULTIPLIER_BITS

MULTIPLY_LATENCY = 2


class Multiplier(wiring.Component):
    """a × b, with registers on both sides so that a DSP block has a whole cycle."""

    def __init__(self, a: Shape, b: Shape) -> None:
        super().__init__({"a": In(a), "b": In(b), "product": Out(Shape(a.width + b.width, a.signed or b.signed))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        a, b = registered(m, self.a, "a"), registered(m, self.b, "b")
        if not isinstance(platform, LatticeECP5Platform) or not all(0 < len(x) <= MULTIPLIER_BITS for x in (a, b)):
            m.d.comb += self.product.eq(registered(m, a * b, "product"))
            return m

        # Yosys leaves the DSP block's own output register unused, and the way out to another sets the clock.
        product, ports = Signal(2 * MULTIPLIER_BITS), {}
        for name, operand in [("A", a), ("B", b)]:
            extended = Signal(MULTIPLIER_BITS, name=f"extended_{name}")
            m.d.comb += extended.eq(operand)
            ports |= {f"i_{name}{index}": bit for index, bit in enumerate(extended)}
            ports |= {f"i_SIGNED{name}": int(operand.shape().signed), f"i_SOURCE{name}": 0}
        ports |= {f"o_P{index}": bit for index, bit in enumerate(product)}
        m.submodules.dsp = Instance(
            "MULT18X18D", p_REG_OUTPUT_CLK="CLK0", i_CLK0=ClockSignal(), i_CE0=1, i_RST0=0, **ports
        )
        m.d.comb += self.product.eq(product)
        return m


def multiply(m: Module, a: Value, b: Value, name: str) -> Signal:
    """a × b, `MULTIPLY_LATENCY` cycles later."""
    multiplier = m.submodules[name] = Multiplier(a.shape(), b.shape())
    m.d.comb += [multiplier.a.eq(a), multiplier.b.eq(b)]
    return multiplier.product
