"""The reciprocal ROM."""

import itertools
from collections.abc import Sequence

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib.multiplier import multiply_in_logic
from alignpool.hdl.lib.pipeline import delay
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


def shift_pairs(count_minus_1: Value) -> Value:
    """Half of `formats.count_shift(count_minus_1 + 1)`."""
    select = shift_select(count_minus_1)
    bits = range((len(select) - 1).bit_length())
    return Cat(Cat(chosen for pairs, chosen in enumerate(select) if pairs >> bit & 1).any() for bit in bits)


class ReciprocalRom(wiring.Component):
    """1 / count as a mantissa in [1, 4). `shift_select` gives the shift that goes with it.

    Ports:
        count_minus_1: the divisor.
        mantissa: a cycle later, with `fraction` fraction bits.
    """

    LATENCY = 1

    def __init__(self, count_bits: int, fraction: int) -> None:
        self._table = [formats.reciprocal(index + 1, fraction).mantissa for index in range(1 << count_bits)]
        super().__init__({"count_minus_1": In(count_bits), "mantissa": Out(fraction + 2)})

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.d.comb += self.mantissa.eq(look_up(m, "table", self._table, self.count_minus_1))
        return m


class LongReciprocalRom(wiring.Component):
    """`formats.count_mantissa`: the same 256 entries, with a straight line between two of them for longer counts.

    A count up to 1,024 or 4,096 is 4 or 16 times an entry's, less a remainder. Its shift grows to match, so its
    mantissa is the entry's, plus a share of the slope towards the entry before.

    Ports:
        count_minus_1: the divisor.
        mantissa: `LATENCY` cycles later, with `fraction` fraction bits.
    """

    LATENCY = 5

    def __init__(self, count_bits: int, fraction: int) -> None:
        assert (count_bits, fraction) == (formats.LONG_COUNT_BITS, formats.COUNT_RECIPROCAL_FRACTION)
        super().__init__({"count_minus_1": In(count_bits), "mantissa": Out(fraction + 2)})

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        count, width, entries = self.count_minus_1, len(self.mantissa), range(1, formats.MAX_SAMPLES + 1)
        table = [formats.count_mantissa(entry) | formats.reciprocal_slope(entry) << width for entry in entries]
        # Cycle 0. What a count lacks of the next multiple is its own low bits less one, inverted.
        by_16, by_4 = count[10:].any(), count[8:10].any()
        entry_minus_1 = delay(m, Mux(by_16, count[4:], Mux(by_4, count[2:10], count[:8])))
        sixteenths = delay(m, Mux(by_16, ~count[:4], Mux(by_4, (~count[:2]).shift_left(2), 0)), cycles=3)
        # Cycles 1 and 2.
        entry = delay(m, look_up(m, "table", table, entry_minus_1))
        # Cycles 3 and 4.
        correction = multiply_in_logic(m, entry[width:], sixteenths)
        base = delay(m, entry[:width])
        interpolated = delay(m, (base + correction[4 - formats.SLOPE_DROPPED_BITS :])[:width])
        m.d.comb += self.mantissa.eq(interpolated)
        return m
