"""Contracts: what a unit assumes of its neighbours, checked in every cycle of every simulation.

A contract exists only where the design is elaborated without a platform, so it costs nothing in synthesis.
"""

import re

from amaranth.build import Platform
from amaranth.hdl import Assert, Elaboratable, Module, Signal, Value, ValueLike

from alignpool.hdl.lib.pipeline import delay


class Contract(Elaboratable):
    """`broken` rises a cycle after `breach`, unless its unit is in reset, and then an assertion fails with `text`."""

    def __init__(self, text: str, breach: Value) -> None:
        self.text, self._breach = text, breach
        self.broken = Signal()

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        if platform is None:
            m.d.sync += self.broken.eq(self._breach)
            m.d.sync += Assert(~self.broken, f"it must hold that {self.text}")
        return m


def require(m: Module, text: str, claim: ValueLike, *, given: ValueLike = True) -> None:
    """`claim` must be true in each cycle in which `given` is. `text` says so in words."""
    name = re.sub(r"\W+", "_", f"contract {text}").rstrip("_")
    m.submodules[name] = Contract(text, Value.cast(given).bool() & ~Value.cast(claim).bool())


def require_steady(m: Module, text: str, value: ValueLike, *, given: ValueLike) -> None:
    """In each cycle in which `given` holds, `value` must be what it was a cycle earlier."""
    earlier = delay(m, Value.cast(value), name=re.sub(r"\W+", "_", f"earlier for {text}"))
    require(m, text, Value.cast(value) == earlier, given=given)
