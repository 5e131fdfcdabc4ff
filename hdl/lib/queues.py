"""FIFOs.

A producer here never stalls in mid-pipeline. It starts work only while the FIFO at its end shows `room`, and declares
its latency: the cycles from a cycle with `room` to the last word that this lets in. The FIFO keeps that much slack.
"""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Shape, ShapeLike, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib.contracts import require
from alignpool.hdl.lib.pipeline import assign, assigned_name, delay, delay_with_reset, fired
from alignpool.hdl.lib.ram import LUT_RAM_DEPTH, Ram

ROOM_LAG = 2  # words that arrive while the level is counted and compared


def fifo_read_port(shape: ShapeLike) -> wiring.Signature:
    """`take` a word while one is `available`, and it is on `data` `WordFifo.LATENCY` cycles later."""
    return wiring.Signature({"available": Out(1), "take": In(1), "data": Out(shape)})


class _Fifo(wiring.Component):
    """The RAM and the pointers of both FIFOs. Without a `producer_latency`, the producer counts the space itself."""

    def __init__(
        self, name: str, shape: ShapeLike, depth: int, producer_latency: int | None, members: dict[str, wiring.Member]
    ) -> None:
        self._name, self._shape, self._depth, self._producer_latency = name, shape, depth, producer_latency
        self._threshold = depth - (producer_latency or 0) - ROOM_LAG
        assert self._threshold > 0, f"the queue {name} is too short for its producer's latency"
        super().__init__({"i": In(stream.Signature(shape, always_ready=True)), "room": Out(1), **members})

    def _store(self, m: Module, pop: Value) -> tuple[Ram, Signal]:
        """The RAM, addressed by both pointers, and whether it holds a word."""
        m.submodules.ram = ram = Ram(Shape.cast(self._shape).width, self._depth, clocked=True)
        push = self.i.valid
        head = Signal(range(self._depth))
        tail = Signal(range(self._depth))
        m.d.comb += assign(ram, write_enable=push, write_address=tail, write_data=self.i.payload, read_address=head)
        with m.If(push):
            m.d.sync += tail.eq(tail + 1)
        with m.If(pop):
            m.d.sync += head.eq(head + 1)
        # `pop` settles late, so it only enables registers; the direction of the count comes from `push`.
        level = Signal(range(self._depth))
        filled = Signal()
        with m.If(push != pop):
            m.d.sync += level.eq(level + Cat(1, (~push).replicate(len(level) - 1)))
        m.d.sync += filled.eq(push | (filled & ~(pop & (level == 1))))
        m.d.sync += self.room.eq(level < self._threshold)

        require(m, f"the queue {self._name} does not overflow", ~level.all() | pop, given=push)
        if self._producer_latency is not None:
            earlier_room = Signal(self._producer_latency)
            m.d.sync += earlier_room.eq(Cat(self.room, earlier_room))
            text = f"the producer of the queue {self._name} stops within its declared latency"
            require(m, text, self.room | earlier_room.any(), given=push)
        return ram, filled


class WordFifo(_Fifo):
    """A FIFO for wide words, read at a fixed latency so that no handshake has to reach every lane.

    Ports:
        i: words in, at any time that `room` has allowed.
        room: the producer may start another word.
        o: a `fifo_read_port`.
    """

    LATENCY = 2

    def __init__(self, shape: ShapeLike, depth: int, *, producer_latency: int | None) -> None:
        super().__init__(assigned_name(None), shape, depth, producer_latency, {"o": Out(fifo_read_port(shape))})

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        ram, filled = self._store(m, self.o.take)
        word = delay(m, ram.read_data)
        m.d.comb += assign(self.o, available=filled, data=word)
        require(m, f"no word is taken from the empty queue {self._name}", filled, given=self.o.take)
        return m


class Queue(_Fifo):
    """A FIFO whose output is a registered stream.

    Ports:
        i: words in, at any time that `room` has allowed.
        room: the producer may start another word.
        o: words out, two cycles after `i` at the soonest, or three from block RAM.
        empty: from the cycle after the last word has left.
    """

    def __init__(self, shape: ShapeLike, depth: int, *, producer_latency: int | None) -> None:
        members = {"o": Out(stream.Signature(shape)), "empty": Out(1)}
        super().__init__(assigned_name(None), shape, depth, producer_latency, members)

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        pop = Signal()
        advance = ~self.o.valid | self.o.ready
        in_block_ram = self._depth > LUT_RAM_DEPTH
        ram, filled = self._store(m, pop)
        fetch, fetched = advance, filled
        if in_block_ram:
            # Block RAM is slow to answer, so its word passes through a second register.
            fetch = Signal()
            fetched = delay_with_reset(m, filled, enable=fetch)
            m.d.comb += fetch.eq(~fetched | advance)
        valid = delay_with_reset(m, fetched, enable=advance)
        word = delay(m, ram.read_data, cycles=int(in_block_ram), enable=advance)
        m.d.comb += [ram.read_enable.eq(fetch), pop.eq(filled & fetch), self.empty.eq(~(filled | fetched | valid))]
        m.d.comb += assign(self.o, valid=valid, payload=word)
        return m


class SkidBuffer(wiring.Component):
    """A register slice at full rate. All of its outputs come from flip-flops.

    Ports:
        i: words in.
        o: the same words, a cycle later at the soonest.
    """

    def __init__(self, shape: ShapeLike) -> None:
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        held = Signal()
        advance = ~self.o.valid | self.o.ready
        spare = delay(m, Value.cast(self.i.payload), enable=~held)
        valid = delay_with_reset(m, held | self.i.valid, enable=advance)
        word = delay(m, Mux(held, spare, self.i.payload), enable=advance)
        m.d.sync += held.eq((held | fired(self.i)) & ~advance)
        m.d.comb += [self.i.ready.eq(~held), *assign(self.o, valid=valid, payload=word)]
        return m
