"""The cells of the board's RAM."""

from amaranth.build import Platform
from amaranth.hdl import Array, ClockSignal, Instance, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.vendor import SiliconBluePlatform

from alignpool.hdl.lib.pipeline import assign, delay
from alignpool.hdl.lib.ram import Ram

SPRAM_ADDRESS_BITS = 14
SPRAM_BYTES = 2


class Storage(wiring.Component):
    """2**address_bits words of `lanes` bytes.

    Ports:
        read_address, read_data: the word comes a cycle after its address. It is undefined after a write to the same
            word or, with `single_port`, after any write.
        write_address, write_data: take effect at the clock edge. A single port writes at `read_address`.
        strobes: a bit for each byte that is written.
    """

    def __init__(self, lanes: int, address_bits: int, *, single_port: bool) -> None:
        self.lanes, self.address_bits, self.single_port = lanes, address_bits, single_port
        super().__init__(
            {
                "read_address": In(address_bits),
                "read_data": Out(8 * lanes),
                "write_address": In(address_bits),
                "write_data": In(8 * lanes),
                "strobes": In(lanes),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        return self._spram() if self.single_port and isinstance(platform, SiliconBluePlatform) else self._inferred()

    def _inferred(self) -> Module:
        m = Module()
        for lane, strobe in enumerate(self.strobes):
            m.submodules[f"lane{lane}"] = ram = Ram(8, 1 << self.address_bits, clocked=True)
            m.d.comb += assign(
                ram,
                write_enable=strobe,
                write_address=self.read_address if self.single_port else self.write_address,
                write_data=self.write_data.word_select(lane, 8),
                read_address=self.read_address,
            )
            m.d.comb += self.read_data.word_select(lane, 8).eq(ram.read_data)
        return m

    def _spram(self) -> Module:
        """The UltraPlus's large RAMs. They cannot be inferred, because Amaranth initialises every memory."""
        m = Module()
        row = Signal(SPRAM_ADDRESS_BITS)
        m.d.comb += row.eq(self.read_address)
        bank = self.read_address[SPRAM_ADDRESS_BITS:]
        words = [Signal.like(self.read_data, name=f"words_{number}") for number in range(1 << len(bank))]
        read_bank = delay(m, bank)
        m.d.comb += self.read_data.eq(Array(words)[read_bank])
        for number, word in enumerate(words):
            for column in range(self.lanes // SPRAM_BYTES):
                strobes = self.strobes.word_select(column, SPRAM_BYTES)
                m.submodules[f"bank{number}_column{column}"] = Instance(
                    "SB_SPRAM256KA",
                    i_CLOCK=ClockSignal(),
                    i_CHIPSELECT=bank == number,
                    i_ADDRESS=row,
                    i_WREN=strobes.any(),
                    i_MASKWREN=Mux(strobes[0], 0b0011, 0) | Mux(strobes[1], 0b1100, 0),
                    i_DATAIN=self.write_data.word_select(column, 8 * SPRAM_BYTES),
                    o_DATAOUT=word.word_select(column, 8 * SPRAM_BYTES),
                    i_STANDBY=0,
                    i_SLEEP=0,
                    i_POWEROFF=1,  # active low
                )
        return m
