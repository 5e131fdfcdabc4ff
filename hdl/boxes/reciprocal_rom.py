"""The reciprocal ROM."""

import itertools
from collections.abc import Sequence

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Signal, Value
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from alignpool.spec import formats


def look_up(m: Module, name: str, table: Sequence[int], index: Value) -> Signal:
    """`table[index]`, a cycle later."""
    rom = m.submodules[name] = memory.Memory(shape=max(table).bit_length(), depth=len(table), init=table)
    port = rom.read_port()
    m.d.comb += port.addr.eq(index)
    return port.data


def shift_select(count_minus_1: Value) -> Value:
    """One-hot: bit i is set where `formats.count_shift(count_minus_1 + 1)` is 2i."""
    above = [count_minus_1[bit:].any() for bit in range(0, len(count_minus_1) + 1, 2)]
    return Cat(~above[0], *(wider & ~widest for wider, widest in itertools.pairwise(above)))


class ReciprocalRom(wiring.Component):
    """1 / count as a mantissa in [1, 4). `shift_select` gives the shift that goes with it.

    Ports:
        count_minus_1: the divisor.
        mantissa: a cycle later, with `fraction` fraction bits.
    """

    def __init__(self, count_bits: int, fraction: int) -> None:
        self._table = [formats.reciprocal(index + 1, fraction).mantissa for index in range(1 << count_bits)]
        super().__init__({"count_minus_1": In(count_bits), "mantissa": Out(fraction + 2)})

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.d.comb += self.mantissa.eq(look_up(m, "table", self._table, self.count_minus_1))
        return m
