"""The one kind of RAM in the block."""

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib.pipeline import registered


class Ram(wiring.Component):
    """One write port and one read port. With `clocked`, `read_data` follows an enabled clock edge; else at once.

    No user depends on the initial contents, nor on what a clocked read returns of a word that the same edge writes.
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

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # Without the attribute, Yosys builds a bypass around each block RAM to define those collisions.
        attrs = {"no_rw_check": 1} if self._clocked else {}
        m.submodules.words = words = memory.Memory(shape=self._width, depth=self._depth, init=[], attrs=attrs)
        write, read = words.write_port(), words.read_port(domain="comb")
        m.d.comb += [
            write.en.eq(self.write_enable),
            write.addr.eq(self.write_address),
            write.data.eq(self.write_data),
            read.addr.eq(self.read_address),
            self.read_data.eq(registered(m, read.data, "word", cycles=int(self._clocked), when=self.read_enable)),
        ]
        return m
