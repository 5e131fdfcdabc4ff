"""A stand-in for the block that reads and writes evenly spaced bursts, as fast as the memory takes them."""

from dataclasses import astuple, dataclass
from pathlib import Path

from amaranth import Module, Signal
from amaranth.lib import wiring

from alignpool.hdl.lib.pipeline import fired
from alignpool.hdl.memory.axi import BURST_INCR, block_signature
from alignpool.sim.bench import Bench, build_bench
from alignpool.sim.netlist import write_netlist
from alignpool.spec.config import Config


@dataclass(frozen=True)
class Bursts:
    count: int = 0
    beats: int = 1
    stride: int = 0
    address: int = 0


# Registers: the `Bursts` to read, those to write, and then these. The last four count the transfers on a channel.
TAKES_DATA, BUSY, CYCLES, AR, R, AW, W = range(32, 60, 4)


class Traffic(wiring.Component):
    def __init__(self, bus_bytes):
        self.bus_bytes = bus_bytes
        super().__init__(block_signature(Config(lanes=bus_bytes)))

    def elaborate(self, platform):
        m = Module()
        port, bus = self.s_axi, self.m_axi
        registers = [Signal(32, name=f"register{index}") for index in range(15)]
        reads, writes = Bursts(*registers[:4]), Bursts(*registers[4:8])
        takes_data, busy, cycles, ar, r, aw, w = registers[8:]
        beat, answered = Signal(8), Signal(32)
        for channel, bursts, sent in [(bus.ar, reads, ar), (bus.aw, writes, aw)]:
            m.d.comb += [
                channel.valid.eq(busy & (sent < bursts.count)),
                channel.p.addr.eq(bursts.address + sent * bursts.stride),
                channel.p.len.eq(bursts.beats - 1),
                channel.p.size.eq(self.bus_bytes.bit_length() - 1),
                channel.p.burst.eq(BURST_INCR),
            ]
        m.d.comb += [
            bus.r.ready.eq(takes_data),
            bus.w.valid.eq(busy & (w < writes.count * writes.beats)),
            bus.w.p.last.eq(beat == writes.beats - 1),
            bus.b.ready.eq(1),
            self.irq.eq((cycles != 0) & (r == reads.count * reads.beats) & (answered == writes.count)),
        ]
        for count, channel in [(ar, bus.ar), (r, bus.r), (aw, bus.aw), (w, bus.w), (answered, bus.b)]:
            m.d.sync += count.eq(count + fired(channel))
        m.d.sync += cycles.eq(cycles + (busy & ~self.irq))
        with m.If(fired(bus.w)):
            m.d.sync += beat.eq((beat + 1) * ~bus.w.p.last)

        m.d.comb += [port.aw.ready.eq(1), port.w.ready.eq(1), port.ar.ready.eq(1)]
        m.d.sync += [port.b.valid.eq(port.aw.valid), port.r.valid.eq(port.ar.valid)]
        for index, register in enumerate(registers):
            with m.If(port.ar.p.addr == 4 * index):
                m.d.sync += port.r.p.data.eq(register)
            with m.If(port.aw.valid & (port.aw.p.addr == 4 * index)):
                m.d.sync += register.eq(port.w.p.data)
        return m


NOTHING = Bursts()


def start(memory, bus_bytes, reads=NOTHING, writes=NOTHING, *, takes_data=True, **options):
    build = build_bench([Path(__file__), bus_bytes], lambda to: write_netlist(Traffic(bus_bytes), to), bus_bytes)
    bench = Bench(Config(lanes=bus_bytes), build=build, memory=memory, **options)
    for index, value in enumerate([*astuple(reads), *astuple(writes), int(takes_data), 1]):
        bench.write_register(4 * index, value)
    return bench


def run(*arguments, **options):
    """The cycles until the last transfer, and the DRAM's counts."""
    bench = start(*arguments, **options)
    bench.wait_for_interrupt()
    return bench.read_register(CYCLES), bench.dram_counts
