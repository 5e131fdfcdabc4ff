"""The pooling engine's window: the sum or maximum of the newest cells, used across and then down."""

from typing import Any

from amaranth.hdl import Module, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib.pipeline import registered, zero_unless
from alignpool.spec import formats
from alignpool.spec.config import Config


def slides(job: Any, name: str, config: Config) -> Any:
    """The axis' `slide`, except where the window would change the result. Those jobs read each window anew."""
    axis, cell = getattr(job, name), 1 << formats.WEIGHT_FRACTION
    # A step below one cell can repeat a window, and without a load the window is one tap short.
    unfit = (axis.step < 1 << formats.STEP_FRACTION) & (axis.extent > max(config.taps - 2, 0) * cell)
    if name == "y":
        # The window down has only the fraction bits of a sum of this many values across.
        most = 1 << formats.count_shift(config.taps)
        halved = job.packed & (job.x.extent > (most // 2 - 1) * cell)
        unfit |= job.average & (halved | (job.x.extent > (most - 1) * cell))
    return axis.slide & (unfit == 0)


class PoolingEngine(wiring.Component):
    """Reduces the newest `last_tap` + 1 of a `History`'s cells, `latency` cycles later.

    Without `load` the window starts at the second cell, and so has at most `taps` - 1. In a maximum, only the
    top 8 bits of a cell may be set.
    """

    def __init__(self, lanes: int, width: int, taps: int) -> None:
        self._width, self._taps = width, taps
        levels = (taps - 1).bit_length()
        self.latency = 1 + 2 * levels
        super().__init__(
            {
                "cells": In(data.ArrayLayout(data.ArrayLayout(width, lanes), taps)),
                "load": In(1),
                "last_tap": In(range(taps)),
                "average": In(1),
                "samples": Out(data.ArrayLayout(width + levels, lanes)),
            }
        )

    def _combine(self, m: Module, a: Value, b: Value, name: str) -> Value:
        """Two cycles. A maximum clears the loser, so that one adder serves both modes and no multiplexer is needed."""
        code = slice(self._width - 8, self._width)
        a_wins = a[code] > b[code]
        kept_a = zero_unless(m, self.average | a_wins, a, f"{name}_a")
        kept_b = zero_unless(m, self.average | ~a_wins, b, f"{name}_b")
        return registered(m, kept_a + kept_b, name)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        inside = [self.load] + [self.last_tap >= age - 1 + self.load for age in range(1, self._taps)]
        for lane, sample in enumerate(self.samples):
            terms = [
                zero_unless(m, inside[age], self.cells[age][lane], f"tap{age}_{lane}") for age in range(self._taps)
            ]
            while len(terms) > 1:
                name = f"of{len(terms)}_{lane}"
                pairs = [self._combine(m, terms[i], terms[i + 1], f"{name}_{i}") for i in range(0, len(terms) - 1, 2)]
                terms = pairs + [registered(m, odd, f"{name}_odd", cycles=2) for odd in terms[2 * len(pairs) :]]
            m.d.comb += sample.eq(terms[0])
        return m
