"""A stand-in for the block that copies memory, and on request breaks one rule of the bus."""

from enum import IntEnum
from pathlib import Path

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring

from alignpool.hdl.memory.axi import BURST_INCR, block_signature
from alignpool.sim.bench import build_bench
from alignpool.sim.netlist import write_netlist
from alignpool.spec.config import Config

CONFIG = Config(lanes=4)
BEATS = 4
BURST_BYTES = BEATS * CONFIG.lanes

# Registers. A write to BURSTS starts the copy.
SOURCE, TARGET, MISTAKE, BURSTS, CYCLES, FIRST_DATA, RESPONSES, OVERTAKEN = range(0, 32, 4)


class Mistake(IntEnum):
    NONE = 0
    RESTLESS_AR = 1
    RESTLESS_AW = 2
    RESTLESS_W = 3
    NO_WLAST = 4
    EARLY_IRQ = 5
    EARLY_IDLE = 6
    NO_IRQ = 7
    W_WAITS_FOR_AW = 8
    NARROW = 9
    TWO_IDS = 10  # legal, but the copy then depends on the order of the reads
    DEAF = 11


class Copier(wiring.Component):
    def __init__(self):
        super().__init__(block_signature(CONFIG))

    def elaborate(self, platform):
        m = Module()
        port, bus = self.s_axi, self.m_axi
        registers = [Signal(32, name=f"register{index}") for index in range(8)]
        source, target, mistake, bursts, cycles, first_data, responses, overtaken = registers
        asked, addressed, read, beats, answered = (Signal(16) for _ in range(5))
        busy, done = Signal(), Signal()

        def fires(channel):
            return channel.valid & channel.ready

        def restless(kind):
            return Mux(mistake == kind, cycles[0], 0)

        for channel, base, count, kind in [
            (bus.ar, source, asked, Mistake.RESTLESS_AR),
            (bus.aw, target, addressed, Mistake.RESTLESS_AW),
        ]:
            m.d.comb += [
                channel.valid.eq(busy & (count < bursts)),
                channel.p.addr.eq(base + count * BURST_BYTES),
                channel.p.len.eq(BEATS - 1),
                channel.p.size.eq(Mux(mistake == Mistake.NARROW, 0, CONFIG.lane_bits)),
                channel.p.burst.eq(BURST_INCR),
                channel.p.prot.eq(restless(kind)),
            ]
            m.d.sync += count.eq(count + fires(channel))
        may_write = (mistake != Mistake.W_WAITS_FOR_AW) | (beats < addressed * BEATS)
        m.d.comb += [
            bus.ar.p.id.eq((mistake == Mistake.TWO_IDS) & asked[0]),
            bus.w.valid.eq(bus.r.valid & may_write),
            bus.r.ready.eq(bus.w.ready & may_write),
            bus.w.p.data.eq(bus.r.p.data ^ restless(Mistake.RESTLESS_W)),
            bus.w.p.strb.eq(0b1011),
            bus.w.p.last.eq((beats % BEATS == BEATS - 1) & (mistake != Mistake.NO_WLAST)),
            bus.b.ready.eq(1),
            self.irq.eq(Mux(mistake == Mistake.EARLY_IRQ, beats == bursts * BEATS, done) & (beats != 0)),
            self.idle.eq(~busy | (mistake == Mistake.EARLY_IDLE)),
        ]
        m.d.sync += [cycles.eq(cycles + busy), beats.eq(beats + fires(bus.w)), answered.eq(answered + fires(bus.b))]
        with m.If(fires(bus.r)):
            m.d.sync += [read.eq(read + bus.r.p.last), overtaken.eq(overtaken + (bus.r.p.id != read[0]))]
        with m.If(bus.r.valid & (first_data == 0)):
            m.d.sync += first_data.eq(cycles)
        m.d.sync += responses.eq(responses | Mux(bus.r.valid, bus.r.p.resp, 0) | Mux(bus.b.valid, bus.b.p.resp, 0) << 2)
        with m.If(busy & (answered == bursts) & (mistake != Mistake.NO_IRQ)):
            m.d.sync += [busy.eq(0), done.eq(1)]

        m.d.comb += [port.aw.ready.eq(1), port.w.ready.eq(1), port.ar.ready.eq(1)]
        m.d.sync += [port.b.valid.eq(port.aw.valid), port.r.valid.eq(port.ar.valid & (mistake != Mistake.DEAF))]
        for index, register in enumerate(registers):
            with m.If(port.ar.p.addr == 4 * index):
                m.d.sync += port.r.p.data.eq(register)
            with m.If(port.aw.valid & (port.aw.p.addr == 4 * index)):
                m.d.sync += [register.eq(port.w.p.data), busy.eq(register is bursts)]
        return m


def build():
    return build_bench([Path(__file__)], lambda folder: write_netlist(Copier(), folder), CONFIG.lanes)
