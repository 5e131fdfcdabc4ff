"""The delay line that both the bilinear MAC and the pooling engine read."""

from collections.abc import Sequence

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib.contracts import require
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset
from alignpool.hdl.lib.ram import LUT_RAM_DEPTH, Ram


class History(wiring.Component):
    """For each slot, the last few words that were loaded into it, newest first.

    `kept_bits[i]` is how many top bits of each lane survive to age i + 1; the rest read as 0.

    Ports:
        valid: a slot is looked up. The same slot may come again `latency` + 1 cycles later.
        slot: which one.
        load: shift `word` into it.
        word: the new cell.
        sideband: a value that belongs to `word`.
        cells: `word` and then the slot's earlier words, `latency` cycles later.
        newest_sideband: that of the slot's newest word, this one included, at the same time.
    """

    def __init__(self, lanes: int, width: int, kept_bits: Sequence[int], slots: int, sideband_bits: int) -> None:
        self._lanes, self._width, self._kept_bits, self._slots = lanes, width, kept_bits, slots
        self.latency = 2 if slots > LUT_RAM_DEPTH else 0
        word = data.ArrayLayout(width, lanes)
        super().__init__(
            {
                "valid": In(1),
                "slot": In(range(slots)),
                "load": In(1),
                "word": In(word),
                "sideband": In(sideband_bits),
                "cells": Out(data.ArrayLayout(word, len(kept_bits) + 1)),
                "newest_sideband": Out(sideband_bits),
            }
        )

    def _top_bits(self, first_age: int) -> Value:
        """What the RAM holds of `cells`, from that age on. A lane's ages lie together, so they share a block RAM."""
        ages = list(enumerate(self._kept_bits, first_age))
        return Cat(self.cells[age][lane][self._width - bits :] for lane in range(self._lanes) for age, bits in ages)

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        latency = self.latency
        loading = delay_with_reset(m, self.valid & self.load, cycles=latency)
        loaded_slot = delay(m, self.slot, cycles=latency)
        loaded_sideband = delay(m, self.sideband, cycles=latency)
        for lane, value in enumerate(self.word):
            loaded = delay(m, value, cycles=latency, index=lane)
            m.d.comb += self.cells[0][lane].eq(loaded)

        # A load writes the slot back with every word one age older.
        aged = Cat(loaded_sideband, self._top_bits(0))
        m.submodules.ram = ram = Ram(len(aged), self._slots, clocked=latency > 0)
        m.d.comb += assign(
            ram, read_address=self.slot, write_enable=loading, write_address=loaded_slot, write_data=aged
        )
        stored = delay(m, ram.read_data, cycles=latency // 2)
        m.d.comb += Cat(self.newest_sideband, self._top_bits(1)).eq(stored)
        with m.If(loading):
            m.d.comb += self.newest_sideband.eq(loaded_sideband)

        if latency:
            was_loading = delay_with_reset(m, self.valid & self.load)
            previous_slot = delay(m, self.slot)
            in_flight = (was_loading & (previous_slot == self.slot)) | (loading & (loaded_slot == self.slot))
            require(m, "a slot is not read before its last load has been written", ~in_flight, given=self.valid)
        return m
