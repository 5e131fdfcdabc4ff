"""The bin accumulator: the sum or maximum of a bin's samples, used across and then down."""

from functools import reduce
from operator import or_
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib.pipeline import assign, assign_lanes, flagged, flow, registered, zero_unless
from alignpool.hdl.lib.queues import LUT_RAM_DEPTH
from alignpool.hdl.lib.ram import Ram

BLOCK_RAM_LOOP = 4  # cycles before a slot in block RAM may come again; in LUT RAM it may come at once


def normalise(total: Value, select: Value, width: int) -> Value:
    """A total shifted back to a sample's width. `select` is the `shift_select` of its count."""
    return reduce(or_, (Mux(chosen, total[2 * index : 2 * index + width], 0) for index, chosen in enumerate(select)))


class BinAccumulator(wiring.Component):
    """Keeps a running total for each slot, and gives it out `latency` cycles after a bin's `last` sample.

    A maximum compares only the bits in `compared`; no other bit of its samples may be set. The lowest
    `zero_bits` of every sample are 0, and are not stored.
    """

    def __init__(
        self, lanes: int, sample_bits: int, total_bits: int, depth: int, compared: slice, zero_bits: int = 0
    ) -> None:
        self._zero_bits = zero_bits
        self._lanes, self._total_bits, self._depth, self._compared = lanes, total_bits, depth, compared
        self.latency = BLOCK_RAM_LOOP - 1 if depth > 1 else 1
        super().__init__(
            {
                "average": In(1),
                "i": In(flow(slot=range(depth), first=1, last=1, lanes=data.ArrayLayout(sample_bits, lanes))),
                "o": Out(flow(lanes=data.ArrayLayout(total_bits, lanes))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        word, compared, zero_bits = self.i.payload, self._compared, self._zero_bits
        # Cycle 0 addresses the slot, cycle 1 fetches its total, cycle 2 adds. A lone slot needs only the last.
        staged, deep = int(self._depth > 1), self._depth > LUT_RAM_DEPTH
        m.submodules.ram = ram = Ram(self._lanes * (self._total_bits - zero_bits), self._depth, clocked=deep)
        fetching = flagged(m, self.i.valid, "fetching", cycles=staged)
        fetched_slot = registered(m, word.slot, "fetched_slot", cycles=staged)
        adding = flagged(m, fetching, "adding", cycles=staged)
        adds = registered(m, ~word.first & self.average, "adds", cycles=staged)
        competes = registered(m, ~word.first & ~self.average, "competes", cycles=2 * staged)
        repeats = registered(m, fetching & (fetched_slot == word.slot), "repeats")

        updates, totals = [], []
        for lane, incoming in enumerate(word.lanes):
            sample = registered(m, incoming, f"sample{lane}", cycles=2 * staged)
            update = Signal(self._total_bits, name=f"update{lane}")
            stored = ram.read_data.word_select(lane, self._total_bits - zero_bits)
            if staged and not deep:
                stored = Mux(repeats, update[zero_bits:], stored)
            stored = stored.shift_left(zero_bits)
            addend = zero_unless(m, adds, stored, f"addend{lane}") if staged else Mux(adds, stored, 0)
            rival = registered(m, stored[compared], f"rival{lane}", cycles=staged)
            # In a maximum the addend is 0, so the adder passes the sample on.
            total = addend + sample
            winner = Mux(competes & (rival > sample[compared]), rival, total[compared])
            m.d.comb += update.eq(Cat(total[: compared.start], winner, total[compared.stop :]))
            updates.append(update)
            # A lone slot and the output register then hold the same, and synthesis keeps only one of them.
            totals.append(registered(m, update, f"total{lane}", when=bool(staged) or adding))

        m.d.comb += assign(
            ram,
            read_address=word.slot if deep else fetched_slot,
            write_enable=flagged(m, adding, "write", cycles=deep),
            write_address=registered(m, fetched_slot, "written_slot", cycles=staged + deep),
            write_data=Cat(value[zero_bits:] for value in (totals if deep else updates)),
        )
        m.d.comb += self.o.valid.eq(flagged(m, self.i.valid & word.last, "closes", cycles=self.latency))
        m.d.comb += assign_lanes(self.o.payload.lanes, totals)
        return m
