"""The pooling engine: the sum or maximum of a window that slides over the newest cells, used across and then down."""

from amaranth.build import Platform
from amaranth.hdl import Module, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib.compare import less_than
from alignpool.hdl.lib.pipeline import delay, delay_or_zero

COMBINE_CYCLES = 2


class PoolingEngine(wiring.Component):
    """A tree for each lane, which reduces up to `taps` cells of a history in every cycle.

    Ports:
        cells: a history's, newest first. In a maximum, only the top 8 bits of a cell may be set.
        load: the window starts at `cells[0]`. Otherwise it starts at `cells[1]`, and has at most `taps` - 1 cells.
        taps_minus_1: the cells in the window.
        average: take their sum, not their maximum. It holds for a whole job.
        samples: `latency` cycles later.
    """

    def __init__(self, lanes: int, width: int, taps: int) -> None:
        self._width, self._taps = width, taps
        self.latency = self.latency_for(taps)
        super().__init__(
            {
                "cells": In(data.ArrayLayout(data.ArrayLayout(width, lanes), taps)),
                "load": In(1),
                "taps_minus_1": In(range(taps)),
                "average": In(1),
                "samples": Out(data.ArrayLayout(width + (taps - 1).bit_length(), lanes)),
            }
        )

    @staticmethod
    def latency_for(taps: int) -> int:
        """A cycle to mask the cells, and then the levels of the tree."""
        return 1 + COMBINE_CYCLES * (taps - 1).bit_length()

    def _combine(self, m: Module, a: Value, b: Value, node: str) -> Value:
        """A maximum clears the loser, so that one adder serves both modes and no multiplexer is needed."""
        code = slice(self._width - 8, self._width)
        a_wins = less_than(b[code], a[code])
        kept_a = delay_or_zero(m, a, keep=self.average | a_wins, index=node)
        kept_b = delay_or_zero(m, b, keep=self.average | ~a_wins, index=node)
        return delay(m, kept_a + kept_b, name="combined", index=node)

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        in_window = [self.load] + [self.taps_minus_1 >= age - 1 + self.load for age in range(1, self._taps)]
        for lane, sample in enumerate(self.samples):
            terms = [
                delay_or_zero(m, self.cells[age][lane], keep=in_window[age], name=f"tap{age}", index=lane)
                for age in range(self._taps)
            ]
            while len(terms) > 1:
                level = f"{lane}_of{len(terms)}"
                pairs = [self._combine(m, terms[i], terms[i + 1], f"{level}_{i}") for i in range(0, len(terms) - 1, 2)]
                odd = terms[2 * len(pairs) :]
                terms = pairs + [delay(m, term, cycles=COMBINE_CYCLES, name="unpaired", index=level) for term in odd]
            m.d.comb += sample.eq(terms[0])
        return m
