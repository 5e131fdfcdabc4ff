"""The board's on-chip RAM, as an AXI4 subordinate with a back door for the bridge."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In

from alignpool.hdl.board.byte_bus import byte_bus
from alignpool.hdl.board.storage import Storage
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset
from alignpool.hdl.memory.axi import memory_bus
from alignpool.spec.config import Config


class AxiRam(wiring.Component):
    """Fills the block's address space. It reads and writes a word every cycle; with `single_port`, one of the two.

    Read data follows its address by three cycles, or one with `single_port`. Bursts do not cross a multiple of
    `config.burst_beats`.

    Ports:
        axi: AXI4, from the block.
        host: a `byte_bus` from the bridge. It may be used only while `axi` is at rest.
    """

    def __init__(self, config: Config, *, single_port: bool) -> None:
        self.config, self.single_port = config, single_port
        super().__init__({"axi": In(memory_bus(config)), "host": In(byte_bus(config.address_bits))})

    def _burst(self, m: Module, channel: stream.Interface, step: Value, name: str) -> tuple[Value, Value]:
        """The word that a burst has reached, and whether it is the last. The burst waits on its channel until then."""
        beat = Signal(range(self.config.burst_beats), name=f"beat_{name}")
        first = channel.payload.addr[self.config.lane_bits :]
        last = beat == channel.payload.len[: len(beat)]
        m.d.comb += channel.ready.eq(step & last)
        with m.If(step):
            m.d.sync += beat.eq(Mux(last, 0, beat + 1))
        return Cat((first[: len(beat)] + beat)[: len(beat)], first[len(beat) :]), last

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, axi, host = self.config, self.axi, self.host
        storage = Storage(config.lanes, config.word_address_bits, single_port=self.single_port)
        m.submodules.storage = storage
        host_lane, host_word = host.address[: config.lane_bits], host.address[config.lane_bits :]
        # Block RAMs lie all over the chip, so the way there and the way back take a cycle each.
        distance = 0 if self.single_port else 1

        writing = axi.aw.valid & axi.w.valid & (axi.b.ready | ~axi.b.valid)
        write_word, write_ends = self._burst(m, axi.aw, writing, "write")
        with m.If(writing & write_ends):
            m.d.sync += [axi.b.valid.eq(1), axi.b.payload.id.eq(axi.aw.payload.id)]
        with m.Elif(axi.b.ready):
            m.d.sync += axi.b.valid.eq(0)

        advance = axi.r.ready | ~axi.r.valid
        reading = axi.ar.valid & advance & ~(writing & self.single_port)
        read_word, read_ends = self._burst(m, axi.ar, reading, "read")

        write_word = Mux(host.start, host_word, write_word)
        if self.single_port:
            read_word = Mux(writing, write_word, read_word)
        host_data, host_strobes = host.write_data.replicate(config.lanes), (host.start & host.write) << host_lane
        write_address = delay(m, write_word, cycles=distance)
        write_data = delay(m, Mux(host.start, host_data, axi.w.payload.data), cycles=distance)
        strobes = delay(m, Mux(writing, axi.w.payload.strb, host_strobes), cycles=distance)
        read_address = delay(m, Mux(host.start, host_word, read_word), cycles=distance, enable=advance)
        m.d.comb += axi.w.ready.eq(writing)
        m.d.comb += assign(
            storage, write_address=write_address, write_data=write_data, strobes=strobes, read_address=read_address
        )

        # The storage's output does not hold while `r` waits. Synthesis drops this copy if `r` never does.
        word = Signal(len(storage.read_data))
        stalled = delay_with_reset(m, ~advance)
        held_word = delay(m, word)
        m.d.comb += word.eq(Mux(stalled, held_word, storage.read_data))
        latency = 1 + 2 * distance
        read_valid = delay_with_reset(m, reading, cycles=latency, enable=advance)
        read_data = delay(m, word, cycles=distance, enable=advance)
        read_id = delay(m, axi.ar.payload.id, cycles=latency, enable=advance)
        read_is_last = delay(m, read_ends, cycles=latency, enable=advance)
        m.d.comb += [axi.r.valid.eq(read_valid), *assign(axi.r.payload, data=read_data, id=read_id, last=read_is_last)]
        host_done = delay_with_reset(m, host.start, cycles=latency)
        m.d.sync += [host.done.eq(host_done), host.read_data.eq(axi.r.payload.data.word_select(host_lane, 8))]
        return m
