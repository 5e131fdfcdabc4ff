"""Runs a chain of jobs, and ends it cleanly on a fault."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Const, Module, ResetInserter, Signal
from amaranth.lib import enum, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from alignpool.hdl import layouts
from alignpool.hdl.control.descriptor_loader import DescriptorLoader, descriptor_bus
from alignpool.hdl.control.job_decoder import JobDecoder
from alignpool.hdl.control.registers import chain_port
from alignpool.hdl.lib.pipeline import delay, delay_with_reset
from alignpool.spec.config import Config
from alignpool.spec.descriptor import DESCRIPTOR_BYTES
from alignpool.spec.registers import Fault

ALIGNMENT_BITS = DESCRIPTOR_BYTES.bit_length() - 1


class ChainState(enum.Enum, shape=3):  # type: ignore[call-arg]
    IDLE = 0
    RUN = 1
    NEXT = 2  # the loader is being reset
    STOP = 3  # after a fault: no new bursts
    DRAIN = 4  # until the bursts under way have ended


class JobSequencer(wiring.Component):
    """Loads each descriptor of a chain, and resets the core between jobs, so that each starts from the same state.

        IDLE ── start ──► RUN ── finished, at the chain's end ──► IDLE
                          RUN ── finished ──► NEXT ──► RUN
                          RUN ── a fault ──► STOP ──► DRAIN ── quiet ──► IDLE

    After a fault the core keeps running until the bus is quiet, since a write burst that has begun needs its data.

    Ports:
        chain: from the registers.
        descriptor: to the reader.
        job: the running job.
        job_reset: holds the core and the queues in reset, until the job's axes have arrived.
        job_valid: the whole job has arrived and is legal.
        halt: no new burst may start.
        finished: the job's last write has had its response.
        quiet: no burst is under way.
        overflow, read_error, write_error, outside_window: each is a fault.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "chain": In(chain_port(config)),
                "descriptor": Out(descriptor_bus(config)),
                "job": Out(layouts.job_signature()),
                "job_reset": Out(1),
                "job_valid": Out(1),
                "halt": Out(1, init=1),
                "finished": In(1),
                "quiet": In(1),
                "overflow": In(1),
                "read_error": In(1),
                "write_error": In(1),
                "outside_window": In(1),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, chain = self._config, self.chain
        state = Signal(ChainState)
        loader_reset = Signal(init=1)
        loader = DescriptorLoader(config)
        m.submodules.loader = ResetInserter(loader_reset)(loader)
        connect(m, loader.bus, flipped(self.descriptor))
        m.submodules.decoder = decoder = JobDecoder(config)
        connect(m, loader.descriptor, decoder.descriptor)
        connect(m, decoder.job, flipped(self.job))
        aligned = Cat(Const(0, ALIGNMENT_BITS), chain.current[ALIGNMENT_BITS:])
        m.d.comb += loader.address.eq(aligned[config.bus_bits :])
        axes_decoded = delay_with_reset(m, loader.axes_loaded)
        m.d.comb += [self.job_valid.eq(loader.legal), self.job_reset.eq(~axes_decoded)]
        m.d.comb += chain.busy.eq(state != ChainState.IDLE)

        causes = {
            Fault.ABORTED: chain.abort,
            Fault.ILLEGAL_DESCRIPTOR: loader.illegal | (self.overflow & loader.legal),
            Fault.OUTSIDE_WINDOW: self.outside_window & loader.legal,
            Fault.READ_ERROR: self.read_error,
            Fault.WRITE_ERROR: self.write_error,
        }

        def fail(fault: Fault) -> None:
            m.d.sync += [chain.fault.eq(fault), state.eq(ChainState.STOP), self.halt.eq(1)]

        def end() -> None:
            m.d.sync += [state.eq(ChainState.IDLE), self.halt.eq(1), loader_reset.eq(1)]
            m.d.comb += chain.ends.eq(1)

        last_job = delay(m, self.job.next == 0)
        with m.Switch(state):
            with m.Case(ChainState.IDLE), m.If(chain.start):
                m.d.sync += [chain.current.eq(chain.first), chain.fault.eq(Fault.NONE)]
                m.d.sync += [state.eq(ChainState.RUN), self.halt.eq(0), loader_reset.eq(0)]
                with m.If(chain.first[:ALIGNMENT_BITS].any()):
                    fail(Fault.ILLEGAL_DESCRIPTOR)
            with m.Case(ChainState.RUN):
                with m.If(Cat(causes.values()).any()):
                    for fault, cause in causes.items():
                        with m.If(cause):
                            fail(fault)
                with m.Elif(self.finished & loader.legal):
                    with m.If(last_job):
                        end()
                    with m.Else():
                        m.d.sync += [state.eq(ChainState.NEXT), self.halt.eq(1), loader_reset.eq(1)]
            with m.Case(ChainState.NEXT):
                m.d.sync += chain.current.eq(self.job.next)
                m.d.sync += [state.eq(ChainState.RUN), self.halt.eq(0), loader_reset.eq(0)]
                with m.If(chain.abort):
                    fail(Fault.ABORTED)
            with m.Case(ChainState.STOP):
                m.d.sync += state.eq(ChainState.DRAIN)
            with m.Case(ChainState.DRAIN), m.If(self.quiet):
                end()
        return m
