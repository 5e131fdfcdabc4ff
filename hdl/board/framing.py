"""Escapes bytes on their way to the wire and back, so that a flag byte can only mean the edge of a frame."""

from amaranth.build import Platform
from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.spec.link import ESCAPE, ESCAPE_MASK, FLAG

SYMBOL = data.StructLayout({"byte": 8, "flag": 1})
"""A byte of a frame or, with `flag`, a frame's edge."""


class Unescaper(wiring.Component):
    """Drops each ESCAPE, and restores the byte after it.

    Ports:
        i: bytes from the wire.
        o: their symbols, a cycle later.
    """

    def __init__(self) -> None:
        super().__init__(
            {"i": In(stream.Signature(8, always_ready=True)), "o": Out(stream.Signature(SYMBOL, always_ready=True))}
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        escaped = Signal()
        with m.If(self.i.valid):
            m.d.sync += escaped.eq(self.i.payload == ESCAPE)
        m.d.sync += [
            self.o.valid.eq(self.i.valid & (self.i.payload != ESCAPE)),
            self.o.payload.flag.eq(self.i.payload == FLAG),
            self.o.payload.byte.eq(self.i.payload ^ Mux(escaped, ESCAPE_MASK, 0)),
        ]
        return m


class Escaper(wiring.Component):
    """Sends a byte that equals FLAG or ESCAPE as two: an ESCAPE, and then the byte with `ESCAPE_MASK` flipped.

    Ports:
        i: symbols.
        o: their bytes for the wire, from the same cycle on.
    """

    def __init__(self) -> None:
        super().__init__({"i": In(stream.Signature(SYMBOL)), "o": Out(stream.Signature(8))})

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        symbol = self.i.payload
        escaped = Signal()
        escaping = ~symbol.flag & symbol.byte.matches(FLAG, ESCAPE) & ~escaped
        m.d.comb += [
            self.o.valid.eq(self.i.valid),
            self.o.payload.eq(
                Mux(symbol.flag, FLAG, Mux(escaping, ESCAPE, symbol.byte ^ Mux(escaped, ESCAPE_MASK, 0)))
            ),
            self.i.ready.eq(self.o.ready & ~escaping),
        ]
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += escaped.eq(escaping)
        return m
