"""The one kind of multiplier in the block."""

from amaranth.build import Platform
from amaranth.hdl import Cat, ClockSignal, Const, Instance, Module, Mux, Shape, Signal, Value, ValueLike
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.vendor import LatticeECP5Platform

from alignpool.hdl.lib.pipeline import assigned_name, delay
from alignpool.spec.formats import MULTIPLIER_BITS

MULTIPLY_LATENCY = 2


class Multiplier(wiring.Component):
    """A product with registers on both sides, so that a DSP block has a whole cycle.

    Ports:
        a, b: the operands. Where several multipliers share one, it is `b`.
        product: `MULTIPLY_LATENCY` cycles later.
    """

    def __init__(self, a: Shape, b: Shape) -> None:
        super().__init__({"a": In(a), "b": In(b), "product": Out(Shape(a.width + b.width, a.signed or b.signed))})

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        held_a = delay(m, self.a)
        if isinstance(platform, LatticeECP5Platform) and all(0 < len(x) <= MULTIPLIER_BITS for x in (self.a, self.b)):
            held_product = _ecp5_product(m, held_a, _ecp5_own_register(m, self.b))
        else:
            held_b = delay(m, self.b)
            held_product = delay(m, held_a * held_b)
        m.d.comb += self.product.eq(held_product)
        return m


def _ecp5_own_register(m: Module, value: Value) -> Signal:
    """All lanes have the same b. Yosys would merge their registers into one, far from most DSP blocks."""
    held_b = Signal(value.shape())
    for index, (d, q) in enumerate(zip(value, held_b, strict=True)):
        flip_flop = Instance("TRELLIS_FF", a_keep=1, p_GSR="DISABLED", i_CLK=ClockSignal(), i_LSR=0, i_DI=d, o_Q=q)
        m.submodules[f"b{index}"] = flip_flop
    return held_b


def _ecp5_product(m: Module, a: Value, b: Value) -> Signal:
    """Yosys leaves the DSP block's own output register unused, and the way out to another would set the clock."""
    held_product = Signal(2 * MULTIPLIER_BITS)
    ports: dict[str, ValueLike] = {}
    for name, operand in [("A", a), ("B", b)]:
        signed = operand.shape().signed
        extended = [*operand, *[operand[-1] if signed else 0] * (MULTIPLIER_BITS - len(operand))]
        ports |= {f"i_{name}{index}": bit for index, bit in enumerate(extended)}
        ports |= {f"i_SIGNED{name}": int(signed), f"i_SOURCE{name}": 0}
    ports |= {f"o_P{index}": bit for index, bit in enumerate(held_product)}
    m.submodules.dsp = Instance("MULT18X18D", p_REG_OUTPUT_CLK="CLK0", i_CLK0=ClockSignal(), i_CE0=1, i_RST0=0, **ports)
    return held_product


def multiply(m: Module, a: Value, b: Value, *, name: str | None = None, index: int | None = None) -> Signal:
    """a × b, `MULTIPLY_LATENCY` cycles later. The multiplier is named as a `delay` is."""
    multiplier = m.submodules[assigned_name(name, index)] = Multiplier(a.shape(), b.shape())
    m.d.comb += [multiplier.a.eq(a), multiplier.b.eq(b)]
    return multiplier.product


def multiply_in_logic(m: Module, a: Value, b: Value, *, name: str | None = None) -> Value:
    """a × b a cycle later, for unsigned operands of which b has too few bits to be worth a DSP block."""
    name, terms = assigned_name(name), []
    for low in range(0, len(b), 2):
        rows = [Mux(bit, a, 0) for bit in b[low : low + 2]]
        # A row's lowest bit is final, so the adder is only as wide as a.
        pair = Cat(rows[0][0], rows[0][1:] + rows[1]) if rows[1:] else rows[0]
        terms.append(delay(m, pair, name=name, index=f"from_bit{low}"))
    weight = 2
    while len(terms) > 1:
        sums = [Cat(low[:weight], low[weight:] + high) for low, high in zip(terms[::2], terms[1::2], strict=False)]
        terms, weight = sums + terms[2 * len(sums) :], 2 * weight
    return terms[0][: len(a) + len(b)] if terms else Const(0, 0)


def multiply_wide(m: Module, a: Value, b: Value, *, name: str | None = None) -> Value:
    """Like `multiply`, for unsigned operands of which b is a few bits wider than a DSP block takes."""
    name, excess = assigned_name(name), max(len(b) - MULTIPLIER_BITS, 0)
    high = multiply(m, a, b[excess:], name=name)
    low = delay(m, multiply_in_logic(m, a, b[:excess], name=name), name=name, index="low")
    return Cat(low[:excess], high + low[excess:])


def multiply_in_halves(m: Module, a: Value, b: Value, *, name: str | None = None) -> Value:
    """Like `multiply`, for unsigned operands of which b, a stride, is wide enough to take two DSP blocks."""
    name = assigned_name(name)
    low = multiply(m, a, b[:MULTIPLIER_BITS], name=f"{name}_low")
    high = multiply(m, a, b[MULTIPLIER_BITS:], name=f"{name}_high")
    return low + high.shift_left(MULTIPLIER_BITS)
