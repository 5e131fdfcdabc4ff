"""The bilinear MAC: one linear interpolation a lane, used across and then down."""

from amaranth.build import Platform
from amaranth.hdl import Module, Mux
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib.multiplier import MULTIPLY_LATENCY, multiply
from alignpool.hdl.lib.pipeline import delay, delay_or_zero
from alignpool.spec.formats import MULTIPLIER_BITS, VALUE_FRACTION, WEIGHT_FRACTION

OPERAND_BITS = MULTIPLIER_BITS - 1  # their difference has a sign


class BilinearMac(wiring.Component):
    """high + weight × (low - high), where high is the newest cell and low the one before.

    Ports:
        cells: a history's first three, with 8 integer bits.
        load: the newest cell is `cells[0]`. Otherwise it is `cells[1]`.
        two_cells: the sample lies between two cells. Otherwise it is the newest, whatever the weight.
        weight: of the low cell, with `WEIGHT_FRACTION` fraction bits.
        samples: `LATENCY` cycles later, with `VALUE_FRACTION` fraction bits.
    """

    LATENCY = MULTIPLY_LATENCY + 2

    def __init__(self, lanes: int, width: int) -> None:
        self._width = width
        super().__init__(
            {
                "cells": In(data.ArrayLayout(data.ArrayLayout(width, lanes), 3)),
                "load": In(1),
                "two_cells": In(1),
                "weight": In(WEIGHT_FRACTION),
                "samples": Out(data.ArrayLayout(8 + VALUE_FRACTION, lanes)),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        dropped_bits = max(self._width - OPERAND_BITS, 0)
        gained_bits = 8 + VALUE_FRACTION - self._width + dropped_bits
        low_weight = delay_or_zero(m, self.weight, keep=self.two_cells)
        for lane, port in enumerate(self.samples):
            incoming, previous, earlier = (cell[lane][dropped_bits:] for cell in self.cells)
            # Cycle 0. A low cell that was never loaded is masked, or its X would spread in a Verilog simulator.
            high = delay(m, Mux(self.load, incoming, previous), index=lane)
            low = delay_or_zero(m, Mux(self.load, previous, earlier), keep=self.two_cells, index=lane)
            # Cycles 1 and 2.
            product = multiply(m, low - high, low_weight, index=lane)
            base = delay(m, high, cycles=MULTIPLY_LATENCY, index=lane)
            # Cycle 3.
            total = base.shift_left(gained_bits) + product.shift_right(WEIGHT_FRACTION - gained_bits)
            sample = delay(m, total[: len(port)], index=lane)
            m.d.comb += port.eq(sample)
        return m
