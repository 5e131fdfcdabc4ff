"""The box sorter: puts a batch of boxes in an order in which neighbours follow each other."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data, enum, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib.contracts import require
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset, fired
from alignpool.hdl.lib.ram import Ram

READ_CYCLES = 2


class SortState(enum.Enum, shape=2):  # type: ignore[call-arg]
    IDLE = 0
    SORT = 1
    REPLAY = 2


def entry(key_bits: int, index_bits: int) -> data.StructLayout:
    return data.StructLayout({"key": key_bits, "index": index_bits})


class BoxSorter(wiring.Component):
    """A radix sort, a bit a pass and a box a cycle, between the two halves of one RAM.

    A pass writes the boxes whose bit is 0 from the bottom up and the others from the top down, so it needs no counts.
    That reverses the second group, and the result is the order of the Gray code: 00, 01, 11, 10. For a key made of
    the Gray codes of a band and of a place in it, that is a snake: along one band, and back along the next.

        IDLE ── `sort` ──► SORT ── the last pass ──► IDLE ── `replay` ──► REPLAY ── the last box ──► IDLE

    Ports:
        i: adds a box, while `idle`. There is space for `capacity`. The first after a replay starts a new batch.
        sort: a pulse, while `idle` and not empty.
        replay: likewise. Every box then comes out on `o`, in order.
        o: a box, and whether it is the last.
        idle: neither sorting nor replaying.
    """

    def __init__(self, key_bits: int, index_bits: int, capacity: int) -> None:
        self._entry, self._capacity = entry(key_bits, index_bits), capacity
        super().__init__(
            {
                "i": In(stream.Signature(self._entry, always_ready=True)),
                "sort": In(1),
                "replay": In(1),
                "o": Out(stream.Signature(data.StructLayout({"entry": self._entry, "last": 1}))),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        key_bits = self._entry["key"].width
        state = Signal(SortState)
        half = Signal()  # the one that holds the boxes
        last_place = Signal(range(self._capacity), reset_less=True)
        passes_left = Signal(range(key_bits), reset_less=True)
        m.submodules.ram = ram = Ram(self._entry.size, 2 * self._capacity, clocked=True)
        m.d.comb += self.idle.eq(state == SortState.IDLE)

        # A pass reads a box in every cycle; a replay reads the next once the last has been taken.
        reading = Signal()
        cursor = Signal(range(self._capacity), reset_less=True)
        reads_last = cursor == last_place
        arrived = delay_with_reset(m, reading, cycles=READ_CYCLES)
        is_last = delay(m, reads_last, cycles=READ_CYCLES)
        box = delay(m, self._entry(ram.read_data))
        m.d.comb += [ram.read_address.eq(Cat(cursor, half)), *assign(self.o.payload, entry=box, last=is_last)]

        bottom = Signal(range(self._capacity))  # where the next new box goes, or in a pass the next with a 0
        top = Signal(range(self._capacity), reset_less=True)

        def read_from_start() -> None:
            m.d.sync += [reading.eq(1), cursor.eq(0), bottom.eq(0), top.eq(last_place)]

        with m.Switch(state):
            with m.Case(SortState.IDLE):
                m.d.comb += assign(ram, write_enable=self.i.valid, write_address=Cat(bottom, half))
                m.d.comb += ram.write_data.eq(self.i.payload)
                with m.If(self.i.valid):
                    m.d.sync += [last_place.eq(bottom), bottom.eq(bottom + 1)]
                with m.If(self.sort | self.replay):
                    read_from_start()
                    m.d.sync += [
                        state.eq(Mux(self.sort, SortState.SORT, SortState.REPLAY)),
                        passes_left.eq(key_bits - 1),
                    ]
            with m.Case(SortState.SORT):
                # The key turns by a bit in each pass, so bit 0 always decides, and the last pass restores it.
                m.d.comb += assign(ram, write_enable=arrived, write_address=Cat(Mux(box.key[0], top, bottom), ~half))
                m.d.comb += ram.write_data.eq(Cat(box.key.rotate_right(1), box.index))
                m.d.sync += [cursor.eq(cursor + 1), reading.eq(reading & ~reads_last)]
                with m.If(arrived):
                    m.d.sync += [top.eq(top - box.key[0]), bottom.eq(bottom + ~box.key[0])]
                with m.If(arrived & is_last):
                    m.d.sync += [half.eq(~half), passes_left.eq(passes_left - 1)]
                    with m.If(passes_left == 0):
                        m.d.sync += state.eq(SortState.IDLE)
                    with m.Else():
                        read_from_start()
            with m.Case(SortState.REPLAY):
                m.d.sync += [reading.eq(0), self.o.valid.eq(arrived | (self.o.valid & ~self.o.ready))]
                with m.If(fired(self.o) & is_last):
                    m.d.sync += state.eq(SortState.IDLE)
                with m.Elif(fired(self.o)):
                    m.d.sync += [cursor.eq(cursor + 1), reading.eq(1)]

        commands = self.i.valid | self.sort | self.replay
        require(m, "the sorter is told nothing while it is busy", self.idle, given=commands)
        return m
