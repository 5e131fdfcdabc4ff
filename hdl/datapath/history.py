"""The delay line that both the bilinear MAC and the sliding window read."""

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib.pipeline import assign, flagged, registered
from alignpool.hdl.lib.queues import LUT_RAM_DEPTH
from alignpool.hdl.lib.ram import Ram


class History(wiring.Component):
    """For each slot, the last few words that were loaded into it, newest first.

    `kept[i]` is how many top bits of each lane survive to age i + 1; the rest read as 0. `cells` shows, `latency`
    cycles after `slot`, the incoming word and then the slot's earlier ones. A slot may come again after
    `latency` + 1 cycles. `note` is a side value of which only the newest is kept.
    """

    def __init__(self, lanes: int, width: int, kept: Sequence[int], depth: int, note_bits: int) -> None:
        self._width, self._kept, self._depth = width, kept, depth
        self.latency = 2 if depth > LUT_RAM_DEPTH else 0
        word = data.ArrayLayout(width, lanes)
        super().__init__(
            {
                "load": In(1),
                "slot": In(range(depth)),
                "word": In(word),
                "note": In(note_bits),
                "cells": Out(data.ArrayLayout(word, len(kept) + 1)),
                "newest_note": Out(note_bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        latency = self.latency
        load = flagged(m, self.load, "load", cycles=latency)
        note = registered(m, self.note, "note", cycles=latency)
        for lane, value in enumerate(self.word):
            m.d.comb += self.cells[0][lane].eq(registered(m, value, f"lane{lane}", cycles=latency))

        def top_bits(age: int, bits: int) -> list[Any]:
            return [value[self._width - bits :] for value in self.cells[age]]

        shifted = Cat(note, *(top_bits(age, bits) for age, bits in enumerate(self._kept)))
        m.submodules.ram = ram = Ram(len(shifted), self._depth, clocked=latency > 0)
        slot = registered(m, self.slot, "slot", cycles=latency)
        m.d.comb += assign(ram, read_address=self.slot, write_enable=load, write_address=slot, write_data=shifted)
        stored = registered(m, ram.read_data, "stored", cycles=latency // 2)
        m.d.comb += Cat(self.newest_note, *(top_bits(age + 1, bits) for age, bits in enumerate(self._kept))).eq(stored)
        with m.If(load):
            m.d.comb += self.newest_note.eq(note)
        return m
