"""The third factor, and the other values that all lanes of the requantiser need of a bin's counts."""

from functools import reduce
from itertools import product
from operator import or_

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.boxes.reciprocal_rom import LongReciprocalRom, ReciprocalRom, look_up, shift_select
from alignpool.hdl.lib.multiplier import MULTIPLY_LATENCY, multiply
from alignpool.hdl.lib.pipeline import assign, delay
from alignpool.spec import formats
from alignpool.spec.config import Config

JOINT_COUNT_BITS = 4  # up to here, a table of every pair of counts is smaller than two multipliers


class ThirdFactor(wiring.Component):
    """The factor that turns a bin's total into its mean. It may change in every cycle.

    Ports:
        count_y_minus_1, count_x_minus_1: the bin's values along each axis.
        factor: 1 / (count_y × count_x) less both accumulators' shifts, `latency` cycles later.
        cells: count_y × count_x in the units of a total that the pass across has shifted, `CELLS_LATENCY` cycles later.
    """

    CELLS_LATENCY = 1 + MULTIPLY_LATENCY

    def __init__(self, config: Config) -> None:
        self._bits = bits = config.long_count_bits
        self._rom = LongReciprocalRom if config.long_windows else ReciprocalRom
        self.latency = self._rom.LATENCY + MULTIPLY_LATENCY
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

    def _look_up_pair(self, m: Module) -> None:
        fraction, counts = formats.COUNT_RECIPROCAL_FRACTION, range(1, (1 << self._bits) + 1)
        mantissas = [formats.reciprocal(count, fraction).mantissa for count in counts]
        scaled = [count << (self._bits - formats.count_shift(count)) for count in counts]
        factors = [y * x >> (2 * fraction - self.fraction) for y, x in product(mantissas, repeat=2)]
        index = delay(m, Cat(self.count_x_minus_1, self.count_y_minus_1), cycles=self.latency - 1)
        m.d.comb += self.factor.eq(look_up(m, "factors", factors, index))
        m.d.comb += self.cells.eq(look_up(m, "cell_counts", [y * x for y, x in product(counts, scaled)], index))

    def _scaled(self, count_minus_1: Value) -> Value:
        """The count, shifted left by as much less than `bits` as the pass across has shifted its total right."""
        count, bits = count_minus_1 + 1, self._bits
        shifts = enumerate(shift_select(count_minus_1))
        return reduce(or_, (Mux(chosen, count[: 2 * n + 1].shift_left(bits - 2 * n), 0) for n, chosen in shifts))

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        if self._bits <= JOINT_COUNT_BITS:
            self._look_up_pair(m)
            return m
        fraction = formats.COUNT_RECIPROCAL_FRACTION
        m.submodules.y_rom = y_rom = self._rom(self._bits, fraction)
        m.submodules.x_rom = x_rom = self._rom(self._bits, fraction)
        m.d.comb += [y_rom.count_minus_1.eq(self.count_y_minus_1), x_rom.count_minus_1.eq(self.count_x_minus_1)]
        mantissa_product = multiply(m, y_rom.mantissa, x_rom.mantissa)
        count_y = delay(m, self.count_y_minus_1 + 1)
        scaled_count_x = delay(m, self._scaled(self.count_x_minus_1))
        cell_product = multiply(m, count_y, scaled_count_x)
        m.d.comb += assign(self, factor=mantissa_product[2 * fraction - self.fraction :], cells=cell_product)
        return m
