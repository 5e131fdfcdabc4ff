"""The multiply-shift of the coordinate-scaling unit."""

from typing import Any

from amaranth.hdl import Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib.multiplier import MULTIPLY_LATENCY, multiply
from alignpool.hdl.lib.pipeline import flagged, registered, zero_unless
from alignpool.spec.formats import COORDINATE_RECIPROCAL_FRACTION, MULTIPLIER_BITS

LIMB_BITS = COORDINATE_RECIPROCAL_FRACTION // 2
VALUE_BITS = 3 * LIMB_BITS + 1
FACTOR_BITS = COORDINATE_RECIPROCAL_FRACTION + 2
HALF_BITS = MULTIPLIER_BITS - 1


class FactorMultiplier(wiring.Component):
    """floor(value × factor / 2**(32 + shift)) on two 18 × 18 multipliers, a third of the value a cycle.

    `value` must hold in the three cycles from `start` on, and may be the last `result`; `factor` likewise.
    `shift_select` is one-hot, bit i for a shift of 2i, and is read at `start`. `done` pulses 6 + i cycles after.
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

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        phases = [self.start]
        for cycle in range(1, MULTIPLY_LATENCY + 4):
            phases.append(flagged(m, phases[-1], f"phase{cycle}"))
        low, middle, top = self.value[:LIMB_BITS], self.value[LIMB_BITS : 2 * LIMB_BITS], self.value[2 * LIMB_BITS :]
        limb = Signal(signed(LIMB_BITS + 1))
        m.d.comb += limb.eq(Mux(phases[2], top, Mux(phases[1], middle, low)))
        lower = multiply(m, limb, self.factor[:HALF_BITS], "lower")
        upper = multiply(m, limb, self.factor[HALF_BITS:], "upper")
        arriving = phases[MULTIPLY_LATENCY] | phases[MULTIPLY_LATENCY + 1] | phases[MULTIPLY_LATENCY + 2]
        partial = zero_unless(m, arriving, lower + upper.shift_left(HALF_BITS), "partial")

        result = Signal(self.result.shape(), reset_less=True)
        shifting = Signal()
        adding = flagged(m, arriving, "adding")
        shifts_left = Signal(len(self.shift_select), reset_less=True)
        closing = phases[-1] | shifting
        with m.If(self.start):
            m.d.sync += shifts_left.eq(self.shift_select)
        with m.Elif(closing):
            m.d.sync += shifts_left.eq(shifts_left >> 1)
        m.d.sync += [shifting.eq(closing & ~shifts_left[0]), self.done.eq(closing & shifts_left[0])]
        carries = registered(m, phases[MULTIPLY_LATENCY + 1] | phases[MULTIPLY_LATENCY + 2], "carries")
        with m.If(adding | shifting):
            m.d.sync += result.eq(Mux(shifting, result >> 2, Mux(carries, result >> LIMB_BITS, 0)) + partial)
        m.d.comb += self.result.eq(result)
        return m
