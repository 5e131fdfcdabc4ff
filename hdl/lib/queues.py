"""FIFOs. A producer here never stalls mid-pipeline: it starts work only while the FIFO at its end has `room`."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Shape, ShapeLike, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib.pipeline import assign, fired, flagged, registered
from alignpool.hdl.lib.ram import Ram

LUT_RAM_DEPTH = 16


def pull(shape: ShapeLike) -> wiring.Signature:
    """The reading end of a `Ring`: `take` a word while one is `available`, and it is on `data` two cycles later."""
    return wiring.Signature({"available": Out(1), "take": In(1), "data": Out(shape)})


class _Fifo(wiring.Component):
    """`room` falls early enough for `slack` more words to arrive."""

    def __init__(self, shape: ShapeLike, depth: int, slack: int, members: dict[str, wiring.Member]) -> None:
        self._shape, self._depth, self._slack = shape, depth, slack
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
        m.d.sync += self.room.eq(level < self._depth - self._slack - 2)
        return ram, filled


class Ring(_Fifo):
    """A FIFO for wide words, read at a fixed latency so that no handshake has to reach every lane."""

    LATENCY = 2

    def __init__(self, shape: ShapeLike, depth: int, *, slack: int = 0) -> None:
        super().__init__(shape, depth, slack, {"o": Out(pull(shape))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        ram, filled = self._store(m, self.o.take)
        m.d.comb += assign(self.o, available=filled, data=registered(m, ram.read_data, "word"))
        return m


class Queue(_Fifo):
    """A FIFO whose output is a registered stream. It is `empty` from the cycle after its last word leaves."""

    def __init__(self, shape: ShapeLike, depth: int, *, slack: int) -> None:
        super().__init__(shape, depth, slack, {"o": Out(stream.Signature(shape)), "empty": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pop = Signal()
        advance = ~self.o.valid | self.o.ready
        deep = self._depth > LUT_RAM_DEPTH
        ram, filled = self._store(m, pop)
        fetch, fetched = advance, filled
        if deep:
            # Block RAM is slow to answer, so its word passes through a second register.
            fetch = Signal()
            fetched = flagged(m, filled, "fetched", when=fetch)
            m.d.comb += fetch.eq(~fetched | advance)
        m.d.comb += ram.read_enable.eq(fetch)
        m.d.comb += [pop.eq(filled & fetch), self.empty.eq(~(filled | fetched | self.o.valid))]
        m.d.comb += assign(
            self.o,
            valid=flagged(m, fetched, "valid", when=advance),
            payload=registered(m, ram.read_data, "word", cycles=int(deep), when=advance),
        )
        return m


class Skid(wiring.Component):
    """A register slice at full rate. All of its outputs come from flip-flops."""

    def __init__(self, shape: ShapeLike) -> None:
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        held = Signal()
        advance = ~self.o.valid | self.o.ready
        spare = registered(m, Value.cast(self.i.payload), "spare", when=~held)
        m.d.sync += held.eq((held | fired(self.i)) & ~advance)
        m.d.comb += self.i.ready.eq(~held)
        m.d.comb += assign(
            self.o,
            valid=flagged(m, held | self.i.valid, "valid", when=advance),
            payload=registered(m, Mux(held, spare, self.i.payload), "word", when=advance),
        )
        return m
