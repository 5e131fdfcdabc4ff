"""The third factor, shared by all lanes."""

from itertools import product

from amaranth.build import Platform
from amaranth.hdl import Cat, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.boxes.reciprocal_rom import ReciprocalRom, look_up
from alignpool.hdl.lib.multiplier import MULTIPLY_LATENCY, multiply
from alignpool.hdl.lib.pipeline import assign, delay
from alignpool.spec import formats
from alignpool.spec.config import Config

JOINT_COUNT_BITS = 4  # up to here, a table of every pair of counts is smaller than two multipliers


class ThirdFactor(wiring.Component):
    """The factor that turns a bin's total into its mean. It may change in every cycle.

    Ports:
        count_y_minus_1, count_x_minus_1: the bin's values along each axis.
        factor: 1 / (count_y × count_x) less both accumulators' shifts, `LATENCY` cycles later.
        cells: count_y × count_x, in the units of a total that the pass across has shifted, at the same time.
    """

    LATENCY = 1 + MULTIPLY_LATENCY

    def __init__(self, config: Config) -> None:
        self._bits = bits = config.count_bits
        # An exact average only needs its estimate within half a code, which lets a 16-bit multiplier do.
        self.fraction = formats.THIRD_FACTOR_FRACTION if config.rescale else 12
        super().__init__(
            {
                "count_y_minus_1": In(bits),
                "count_x_minus_1": In(bits),
                "factor": Out(self.fraction + 4),
                "cells": Out(2 * bits + 1),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        bits, fraction = self._bits, formats.COUNT_RECIPROCAL_FRACTION
        counts = range(1, (1 << bits) + 1)
        scaled = [count << (bits - formats.count_shift(count)) for count in counts]
        if bits <= JOINT_COUNT_BITS:
            mantissas = [formats.reciprocal(count, fraction).mantissa for count in counts]
            factors = [y * x >> (2 * fraction - self.fraction) for y, x in product(mantissas, repeat=2)]
            index = delay(m, Cat(self.count_x_minus_1, self.count_y_minus_1), cycles=self.LATENCY - 1)
            factor = look_up(m, "factors", factors, index)
            cells = look_up(m, "cell_counts", [y * x for y, x in product(counts, scaled)], index)
        else:
            m.submodules.y_rom = y_rom = ReciprocalRom(bits, fraction)
            m.submodules.x_rom = x_rom = ReciprocalRom(bits, fraction)
            m.d.comb += [y_rom.count_minus_1.eq(self.count_y_minus_1), x_rom.count_minus_1.eq(self.count_x_minus_1)]
            mantissa_product = multiply(m, y_rom.mantissa, x_rom.mantissa)
            factor = mantissa_product[2 * fraction - self.fraction :]
            count_y = delay(m, self.count_y_minus_1 + 1)
            cell_product = multiply(m, count_y, look_up(m, "scaled_counts", scaled, self.count_x_minus_1))
            cells = cell_product
        m.d.comb += assign(self, factor=factor, cells=cells)
        return m
