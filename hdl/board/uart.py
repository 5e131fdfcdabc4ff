"""An 8N1 serial port. A bit lasts `divisor` cycles, 1 or more."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import cdc, stream, wiring
from amaranth.lib.wiring import In, Out


class Receiver(wiring.Component):
    """Samples each bit of `rx` in its middle.

    A missing stop bit is not reported: the frame's checksum catches the damage.

    Ports:
        rx: the line, which need not be in step with the clock.
        o: each byte for one cycle, in the middle of its stop bit.
    """

    def __init__(self, divisor: int) -> None:
        self.divisor = divisor
        super().__init__({"rx": In(1, init=1), "o": Out(stream.Signature(8, always_ready=True))})

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        line = Signal()
        m.submodules.synchroniser = cdc.FFSynchronizer(self.rx, line, init=1)

        to_first_bit = self.divisor + (self.divisor - 1) // 2
        timer = Signal(range(to_first_bit), reset_less=True)
        bits_left = Signal(range(10))
        m.d.sync += [timer.eq(timer - 1), self.o.valid.eq(0)]
        with m.If(bits_left == 0):
            m.d.sync += timer.eq(to_first_bit - 1)
            with m.If(~line):
                m.d.sync += bits_left.eq(9)
        with m.Elif(timer == 0):
            m.d.sync += [timer.eq(self.divisor - 1), bits_left.eq(bits_left - 1)]
            with m.If(bits_left == 1):
                m.d.sync += self.o.valid.eq(1)
            with m.Else():
                m.d.sync += self.o.payload.eq(Cat(self.o.payload[1:], line))
        return m


class Transmitter(wiring.Component):
    """Sends bytes, back to back if they come in time.

    Ports:
        i: the bytes.
        tx: the line. A byte's start bit begins in the cycle after it is taken.
    """

    def __init__(self, divisor: int) -> None:
        self.divisor = divisor
        super().__init__({"i": In(stream.Signature(8)), "tx": Out(1, init=1)})

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        timer = Signal(range(self.divisor))
        bits_left = Signal(range(10))
        rest = Signal(8, reset_less=True)

        m.d.comb += self.i.ready.eq((timer == 0) & (bits_left == 0))
        with m.If(timer != 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Elif(bits_left != 0):
            m.d.sync += [Cat(self.tx, rest).eq(Cat(rest, 1)), timer.eq(self.divisor - 1), bits_left.eq(bits_left - 1)]
        with m.Elif(self.i.valid):
            m.d.sync += [self.tx.eq(0), rest.eq(self.i.payload), timer.eq(self.divisor - 1), bits_left.eq(9)]
        return m
