"""Escapes bytes on their way to the wire and back, so that a flag byte can only mean the edge of a frame."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.spec.link import ESCAPE, ESCAPE_MASK, FLAG

SYMBOL = data.StructLayout({"byte": 8, "flag": 1})
"""A byte of a frame or, with `flag`, a frame's edge."""


class Unescaper(wiring.Component):
    """Wire bytes in, symbols out, one cycle later."""

    def __init__(self) -> None:
        super().__init__(
            {"i": In(stream.Signature(8, always_ready=True)), "o": Out(stream.Signature(SYMBOL, always_ready=True))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        escaped = Signal()
        with m.If(self.i.valid):
            m.d.sync += escaped.eq(self.i.payload == ESCAPE)
        m.d.sync += [
            self.o.valid.eq(self.i.valid & (self.i.payload != ESCAPE)),
            self.o.p.flag.eq(self.i.payload == FLAG),
            self.o.p.byte.eq(self.i.payload ^ Mux(escaped, ESCAPE_MASK, 0)),
        ]
        return m


class Escaper(wiring.Component):
    """Symbols in, wire bytes out, in the same cycle."""

    def __init__(self) -> None:
        super().__init__({"i": In(stream.Signature(SYMBOL)), "o": Out(stream.Signature(8))})

    def elaborate(self, platform: object) -> Module:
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
