"""An AXI4 address channel, read or write."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Const, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.lib.pipeline import assign, delay_with_reset, fired
from alignpool.hdl.lib.queues import SkidBuffer
from alignpool.hdl.memory import axi
from alignpool.spec.config import Config


class AddressChannel(wiring.Component):
    """Puts bursts on the bus, and counts them until each is answered. About `most_bursts` may be in flight.

    Ports:
        i: a burst and its ID.
        address_high: bits 32 and up of its address.
        halt: take no burst.
        answered: a pulse for each burst's last beat of data, or its response.
        o: AR or AW.
        quiet: every burst that was taken has been answered.
    """

    def __init__(self, config: Config, most_bursts: int) -> None:
        self._config, self._most_bursts = config, most_bursts
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout({"burst": layouts.burst(config), "id": 1}))),
                "address_high": In(config.address_bits - config.offset_bits),
                "halt": In(1),
                "answered": In(1),
                "o": Out(axi.memory_bus(config).members["ar"].signature),
                "quiet": Out(1),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config = self._config
        m.submodules.slice = skid = SkidBuffer(self.i.payload.shape())
        pending = Signal(range(2 * self._most_bursts))
        sent = delay_with_reset(m, fired(self.i))
        with m.If(sent != self.answered):
            m.d.sync += pending.eq(pending + Cat(1, self.answered.replicate(len(pending) - 1)))
        allowed = ~self.halt & ~pending[-1]
        m.d.comb += [self.quiet.eq((pending == 0) & ~sent), self.i.ready.eq(skid.i.ready & allowed)]
        m.d.comb += assign(skid.i, valid=self.i.valid & allowed, payload=self.i.payload)

        burst = skid.o.payload.burst
        m.d.comb += [self.o.valid.eq(skid.o.valid), skid.o.ready.eq(self.o.ready)]
        m.d.comb += assign(
            self.o.payload,
            id=skid.o.payload.id,
            addr=Cat(Const(0, config.bus_bits), burst.address, self.address_high),
            len=burst.beats_minus_1,
            size=config.bus_bits,
            burst=axi.BURST_INCR,
            cache=config.cache,
            prot=config.prot,
        )
        return m
