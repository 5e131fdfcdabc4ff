"""The whole block."""

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import connect, flipped

from alignpool.hdl.control.job_sequencer import JobSequencer
from alignpool.hdl.control.registers import Registers
from alignpool.hdl.core import Core
from alignpool.hdl.lib.pipeline import assign
from alignpool.hdl.memory import axi
from alignpool.hdl.memory.reader import Reader
from alignpool.hdl.memory.writer import Writer
from alignpool.spec.config import Config


class Block(wiring.Component):
    """Registers on `s_axi`, memory on `m_axi`, and an interrupt. One clock, with a synchronous reset."""

    def __init__(self, config: Config) -> None:
        self.config = config
        super().__init__(axi.block_signature(config))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self.config
        m.submodules.registers = registers = Registers(config)
        m.submodules.jobs = jobs = JobSequencer(config)
        m.submodules.reader = reader = Reader(config)
        m.submodules.core = core = Core(config)
        m.submodules.writer = writer = Writer(config)

        connect(m, flipped(self.s_axi), registers.bus)
        for unit, channels in [(reader, ("ar", "r")), (writer, ("aw", "w", "b"))]:
            for channel in channels:
                connect(m, getattr(unit, channel), flipped(getattr(self.m_axi, channel)))
            m.d.comb += assign(unit, address_high=registers.address_high, clear=jobs.clear, halt=jobs.halt)
        m.d.comb += assign(self, irq=registers.irq, idle=~registers.chain.busy)

        connect(m, registers.chain, jobs.chain)
        connect(m, jobs.descriptor, reader.descriptor)
        connect(m, jobs.job, core.job)
        connect(m, core.boxes, reader.boxes)
        connect(m, core.reads, reader.requests)
        connect(m, reader.pixels, core.pixels)
        connect(m, core.writes, writer.requests)
        connect(m, core.words, writer.words)
        m.d.comb += assign(registers, bad_box=core.bad_box, word_read=reader.beat, word_written=writer.beat)
        m.d.comb += assign(core, clear=jobs.clear, cleared=jobs.cleared, read_room=reader.room, write_room=writer.room)
        m.d.comb += reader.cleared.eq(jobs.cleared)
        m.d.comb += assign(
            writer,
            window_first=registers.window_first,
            window_last=registers.window_last,
            partial_bytes=jobs.job.channels,
            flush=core.done,
        )
        m.d.comb += assign(
            jobs,
            finished=core.done & writer.drained & reader.quiet,
            quiet=reader.quiet & writer.quiet,
            overflow=core.overflow,
            read_error=reader.error,
            write_error=writer.error,
            outside=writer.outside,
        )
        return m
