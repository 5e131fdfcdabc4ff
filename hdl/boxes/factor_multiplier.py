"""The multiply-shift of the coordinate-scaling unit."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib.contracts import require_steady
from alignpool.hdl.lib.multiplier import MULTIPLY_LATENCY, multiply
from alignpool.hdl.lib.pipeline import delay, delay_or_zero, delay_with_reset
from alignpool.spec.formats import COORDINATE_RECIPROCAL_FRACTION, MULTIPLIER_BITS

LIMB_BITS = COORDINATE_RECIPROCAL_FRACTION // 2
VALUE_BITS = 3 * LIMB_BITS + 1
FACTOR_BITS = COORDINATE_RECIPROCAL_FRACTION + 2
HALF_BITS = MULTIPLIER_BITS - 1


class FactorMultiplier(wiring.Component):
    """floor(value × factor / 2**(32 + shift)) on two 18 × 18 multipliers, one of the value's three limbs a cycle.

    Ports:
        start: a pulse.
        value, factor: must hold in the three cycles from `start` on. `value` may be the last `result`.
        shift_select: one-hot, bit i for a shift of 2i. It is read at `start`.
        done: a pulse, 6 + i cycles after `start`.
        result: holds from `done` until three cycles after the next `start`.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "start": In(1),
                "value": In(signed(VALUE_BITS)),
                "factor": In(FACTOR_BITS),
                "shift_select": In(5),
                "done": Out(1),
                "result": Out(signed(VALUE_BITS + 2)),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        phases = [self.start]  # one for each cycle since the start
        for cycle in range(1, MULTIPLY_LATENCY + 4):
            phases.append(delay_with_reset(m, phases[-1], name="phase", index=cycle))
        low, middle, top = self.value[:LIMB_BITS], self.value[LIMB_BITS : 2 * LIMB_BITS], self.value[2 * LIMB_BITS :]
        limb = Signal(signed(LIMB_BITS + 1))
        m.d.comb += limb.eq(Mux(phases[2], top, Mux(phases[1], middle, low)))
        lower = multiply(m, limb, self.factor[:HALF_BITS])
        upper = multiply(m, limb, self.factor[HALF_BITS:])
        arriving = phases[MULTIPLY_LATENCY] | phases[MULTIPLY_LATENCY + 1] | phases[MULTIPLY_LATENCY + 2]
        limb_product = delay_or_zero(m, lower + upper.shift_left(HALF_BITS), keep=arriving)

        # Add each limb's product to the total so far, less the bits that fall below the result. Then shift.
        total = Signal(self.result.shape(), reset_less=True)
        shifting = Signal()
        adding = delay_with_reset(m, arriving)
        shifts_left = Signal(len(self.shift_select), reset_less=True)
        closing = phases[-1] | shifting
        with m.If(self.start):
            m.d.sync += shifts_left.eq(self.shift_select)
        with m.Elif(closing):
            m.d.sync += shifts_left.eq(shifts_left >> 1)
        m.d.sync += [shifting.eq(closing & ~shifts_left[0]), self.done.eq(closing & shifts_left[0])]
        carries = delay(m, phases[MULTIPLY_LATENCY + 1] | phases[MULTIPLY_LATENCY + 2])
        with m.If(adding | shifting):
            m.d.sync += total.eq(Mux(shifting, total >> 2, Mux(carries, total >> LIMB_BITS, 0)) + limb_product)
        m.d.comb += self.result.eq(total)

        operands = Cat(self.value, self.factor)
        require_steady(m, "the operands have settled by the start", operands, given=phases[1] | phases[2])
        return m
