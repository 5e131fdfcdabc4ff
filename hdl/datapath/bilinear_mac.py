"""The bilinear MAC: one linear interpolation a lane, used across and then down."""

from typing import Any

from amaranth.hdl import Module, Mux
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib.multiplier import MULTIPLY_LATENCY, multiply
from alignpool.hdl.lib.pipeline import registered, zero_unless
from alignpool.spec.formats import MULTIPLIER_BITS, VALUE_FRACTION, WEIGHT_FRACTION

OPERAND_BITS = MULTIPLIER_BITS - 1  # their difference has a sign


class BilinearMac(wiring.Component):
    """high + weight × (low - high), `LATENCY` cycles later, where high is the newest cell and low the one before.

    `cells` are a `History`'s, so the newest is the first if `load` and otherwise the second. Without `pair`
    there is no low cell and the weight is 0. Inputs have 8 integer bits; results have `VALUE_FRACTION` more.
    """

    LATENCY = MULTIPLY_LATENCY + 2

    def __init__(self, lanes: int, width: int) -> None:
        self._width = width
        super().__init__(
            {
                "cells": In(data.ArrayLayout(data.ArrayLayout(width, lanes), 3)),
                "load": In(1),
                "pair": In(1),
                "weight": In(WEIGHT_FRACTION),
                "samples": Out(data.ArrayLayout(8 + VALUE_FRACTION, lanes)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        dropped = max(self._width - OPERAND_BITS, 0)
        gained = 8 + VALUE_FRACTION - self._width + dropped
        weight = zero_unless(m, self.pair, self.weight, "weight")
        for lane, sample in enumerate(self.samples):
            incoming, previous, earlier = (cell[lane][dropped:] for cell in self.cells)
            # Cycle 0. A low cell that was never loaded is masked, or its X would spread in a Verilog simulator.
            high = registered(m, Mux(self.load, incoming, previous), f"high{lane}")
            low = zero_unless(m, self.pair, Mux(self.load, previous, earlier), f"low{lane}")
            # Cycles 1 and 2.
            product = multiply(m, low - high, weight, f"product{lane}")
            base = registered(m, high, f"base{lane}", cycles=MULTIPLY_LATENCY)
            # Cycle 3.
            total = base.shift_left(gained) + product.shift_right(WEIGHT_FRACTION - gained)
            m.d.comb += sample.eq(registered(m, total[: len(sample)], f"sample{lane}"))
        return m
