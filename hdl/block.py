"""The whole block."""

from amaranth.build import Platform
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
    """RoiAlign and pooling on tensors in memory. It has one clock domain, `sync`, with a synchronous reset.

    Ports:
        s_axi: the registers, on AXI4-Lite.
        m_axi: descriptors, boxes and tensors, on AXI4.
        irq: a chain has ended and has not been acknowledged.
        idle: no chain runs and no burst is under way.
    """

    def __init__(self, config: Config) -> None:
        self.config = config
        super().__init__(axi.block_signature(config))

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config = self.config
        m.submodules.registers = registers = Registers(config)
        m.submodules.jobs = jobs = JobSequencer(config)
        m.submodules.core = core = Core(config)
        m.submodules.reader = reader = Reader(config, request_latency=core.read_latency)
        m.submodules.writer = writer = Writer(
            config, request_latency=core.write_latency, chunk_latency=core.chunk_latency
        )

        connect(m, flipped(self.s_axi), registers.bus)
        for unit, channels in [(reader, ("ar", "r")), (writer, ("aw", "w", "b"))]:
            for channel in channels:
                connect(m, getattr(unit, channel), flipped(getattr(self.m_axi, channel)))
            m.d.comb += assign(unit, address_high=registers.address_high, job_reset=jobs.job_reset, halt=jobs.halt)
        m.d.comb += assign(self, irq=registers.irq, idle=~registers.chain.busy)

        connect(m, registers.chain, jobs.chain)
        connect(m, jobs.descriptor, reader.descriptor)
        connect(m, jobs.job, core.job)
        connect(m, core.boxes, reader.boxes)
        connect(m, core.reads, reader.requests)
        connect(m, reader.pixels, core.pixels)
        connect(m, core.writes, writer.requests)
        connect(m, core.chunks, writer.chunks)
        m.d.comb += assign(
            registers,
            bad_box=core.bad_box,
            region_begun=core.region_begun,
            word_read=reader.beat,
            word_written=writer.beat,
        )
        m.d.comb += assign(
            core, job_reset=jobs.job_reset, job_valid=jobs.job_valid, read_room=reader.room, write_room=writer.room
        )
        m.d.comb += reader.job_valid.eq(jobs.job_valid)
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
            outside_window=writer.outside_window,
        )
        return m
