"""The bin accumulator: the sum or maximum of a bin's samples, used across and then down."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Shape, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib.compare import less_than
from alignpool.hdl.lib.contracts import require
from alignpool.hdl.lib.pipeline import assign, assign_lanes, delay, delay_or_zero, delay_with_reset, flow
from alignpool.hdl.lib.ram import LUT_RAM_DEPTH, Ram

BLOCK_RAM_LOOP = 4  # cycles before a slot in block RAM may come again; in LUT RAM it may come at once


def normalise(total: Value, shift_pairs: Value, width: int) -> Value:
    """A total shifted back to a sample's width. `shift_pairs` comes from its count."""
    most = len(total) - width
    for bit in reversed(range(len(shift_pairs))):
        shift = 2 << bit
        # No count asks for more than `most` in all, so the bits that only a longer shift would fill stay as they are.
        moved = total[shift:][: width + min(shift - 2, most)]
        total = Cat(Mux(shift_pairs[bit], moved, total[: len(moved)]), total[len(moved) :])
    return total[:width]


class BinAccumulator(wiring.Component):
    """Keeps a running total for each slot.

    A maximum compares only the bits in `compared`; no other bit of its samples may be set. The lowest
    `zero_bits` of every sample are 0, and are not stored.

    Ports:
        average: totals are sums, not maxima. It holds for a whole job.
        i: a sample, its slot, and whether it is its bin's `first` and its `last`.
        o: a bin's total, `latency` cycles after its last sample.
    """

    def __init__(
        self, lanes: int, *, sample: Shape | int, total_bits: int, slots: int, compared: slice, zero_bits: int = 0
    ) -> None:
        self._lanes, self._total_bits, self._slots = lanes, total_bits, slots
        self._compared, self._zero_bits = compared, zero_bits
        self.latency = BLOCK_RAM_LOOP - 1 if slots > 1 else 1
        super().__init__(
            {
                "average": In(1),
                "i": In(flow(slot=range(slots), first=1, last=1, lanes=data.ArrayLayout(sample, lanes))),
                "o": Out(flow(lanes=data.ArrayLayout(total_bits, lanes))),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        word, compared, zero_bits = self.i.payload, self._compared, self._zero_bits
        # Cycle 0 addresses the slot, cycle 1 fetches its total, cycle 2 adds. A lone slot needs only the last.
        stage, in_block_ram = int(self._slots > 1), self._slots > LUT_RAM_DEPTH
        m.submodules.ram = ram = Ram(self._lanes * (self._total_bits - zero_bits), self._slots, clocked=in_block_ram)
        fetching = delay_with_reset(m, self.i.valid, cycles=stage)
        fetched_slot = delay(m, word.slot, cycles=stage)
        adding = delay_with_reset(m, fetching, cycles=stage)
        added_slot = delay(m, fetched_slot, cycles=stage)
        continues_sum = delay(m, ~word.first & self.average, cycles=stage)
        continues_maximum = delay(m, ~word.first & ~self.average, cycles=2 * stage)
        slot_repeats = delay(m, fetching & (fetched_slot == word.slot))

        updates, totals = [], []
        for lane, incoming in enumerate(word.lanes):
            sample = delay(m, incoming, cycles=2 * stage, index=lane)
            update = Signal(self._total_bits, name=f"update_{lane}")
            stored = ram.read_data.word_select(lane, self._total_bits - zero_bits)
            if stage and not in_block_ram:
                stored = Mux(slot_repeats, update[zero_bits:], stored)
            stored = stored.shift_left(zero_bits)
            if stage:
                addend = delay_or_zero(m, stored, keep=continues_sum, index=lane)
            else:
                addend = Mux(continues_sum, stored, 0)
            maximum = delay(m, stored[compared], cycles=stage, index=lane)
            # In a maximum the addend is 0, so the adder passes the sample on.
            added = addend + sample
            larger = Mux(continues_maximum & less_than(sample[compared], maximum), maximum, added[compared])
            m.d.comb += update.eq(Cat(added[: compared.start], larger, added[compared.stop : self._total_bits]))
            # A lone slot and the output register then hold the same, and synthesis keeps only one of them.
            total = delay(m, update, enable=bool(stage) or adding, index=lane)
            updates.append(update)
            totals.append(total)

        # Block RAM is written a cycle later, from the output register.
        writing = delay_with_reset(m, adding, cycles=in_block_ram)
        written_slot = delay(m, added_slot, cycles=in_block_ram)
        m.d.comb += assign(
            ram,
            read_address=word.slot if in_block_ram else fetched_slot,
            write_enable=writing,
            write_address=written_slot,
            write_data=Cat(value[zero_bits:] for value in (totals if in_block_ram else updates)),
        )
        bin_ended = delay_with_reset(m, self.i.valid & word.last, cycles=self.latency)
        m.d.comb += [self.o.valid.eq(bin_ended), *assign_lanes(self.o.payload.lanes, totals)]

        if in_block_ram:
            stages = [(fetching, fetched_slot), (adding, added_slot), (writing, written_slot)]
            in_flight = Cat(valid & (slot == word.slot) for valid, slot in stages).any()
            text = "a total is not read before its last sample has been written"
            require(m, text, ~in_flight, given=self.i.valid & ~word.first)
        return m
