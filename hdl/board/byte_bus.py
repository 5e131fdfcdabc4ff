"""The bridge's own bus, which moves one byte at a time, and its adapter to the block's registers."""

from amaranth.build import Platform
from amaranth.hdl import Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.memory.axi import register_bus
from alignpool.spec import registers

WRITABLE_BITS = registers.DESCRIPTOR.offset.bit_length()


def byte_bus(address_bits: int) -> wiring.Signature:
    """`start` is high for one cycle. The outputs then hold until `done`, at least a cycle later, brings `read_data`."""
    return wiring.Signature(
        {
            "start": Out(1),
            "write": Out(1),
            "address": Out(address_bits),
            "write_data": Out(8),
            "done": In(1),
            "read_data": In(8),
        }
    )


class RegisterPort(wiring.Component):
    """Makes each access on `host` an AXI4-Lite transfer. A write strobes one byte of its register.

    Writes past DESCRIPTOR do nothing. The RAM is the block's alone and needs no write window, so synthesis may drop it.

    Ports:
        host: a `byte_bus` from the bridge.
        axi: AXI4-Lite, to the block's registers.
    """

    def __init__(self) -> None:
        super().__init__({"host": In(byte_bus(registers.ADDRESS_BITS)), "axi": Out(register_bus())})

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        host, axi = self.host, self.axi
        for channel, wanted in [(axi.aw, host.write), (axi.w, host.write), (axi.ar, ~host.write)]:
            m.d.sync += channel.valid.eq((host.start & wanted) | (channel.valid & ~channel.ready))
        lane, beyond = host.address[:2], host.address[WRITABLE_BITS:].any()
        m.d.comb += [
            axi.aw.payload.addr[2:].eq(Mux(beyond, registers.IDENTITY.offset // 4, host.address[2:WRITABLE_BITS])),
            axi.ar.payload.addr[2:].eq(host.address[2:]),
            axi.w.payload.data.eq(host.write_data.replicate(4)),
            axi.w.payload.strb.eq(1 << lane),
            axi.b.ready.eq(1),
            axi.r.ready.eq(1),
            host.done.eq(axi.b.valid | axi.r.valid),
            host.read_data.eq(axi.r.payload.data.word_select(lane, 8)),
        ]
        return m
