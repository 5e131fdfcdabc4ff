"""The one kind of RAM in the block."""

from amaranth.build import Platform
from amaranth.hdl import Module
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib.pipeline import assign, delay

LUT_RAM_DEPTH = 16  # a deeper RAM is block RAM, which is slower to answer


class Ram(wiring.Component):
    """One write port and one read port.

    No user depends on the initial contents, nor on what a clocked read returns of a word that the same edge writes.

    Ports:
        write_enable, write_address, write_data: take effect at the clock edge.
        read_enable: if `clocked`, `read_data` holds while this is low.
        read_address, read_data: the word follows an enabled clock edge if `clocked`, and otherwise at once.
    """

    def __init__(self, width: int, depth: int, *, clocked: bool) -> None:
        self._width, self._depth, self._clocked = width, depth, clocked
        super().__init__(
            {
                "write_enable": In(1),
                "write_address": In(range(depth)),
                "write_data": In(width),
                "read_enable": In(1, init=1),
                "read_address": In(range(depth)),
                "read_data": Out(width),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        # Without the attribute, Yosys builds a bypass around each block RAM to define those collisions.
        attrs = {"no_rw_check": 1} if self._clocked else {}
        m.submodules.words = words = memory.Memory(shape=self._width, depth=self._depth, init=[], attrs=attrs)
        write = words.write_port()
        read = words.read_port(domain="comb")
        word = delay(m, read.data, cycles=int(self._clocked), enable=self.read_enable)
        m.d.comb += assign(write, en=self.write_enable, addr=self.write_address, data=self.write_data)
        m.d.comb += [read.addr.eq(self.read_address), self.read_data.eq(word)]
        return m
