"""Runs a chain of jobs, and ends it cleanly on a fault."""

from typing import Any

from amaranth.hdl import Cat, Const, Module, ResetInserter, Signal
from amaranth.lib import enum, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from alignpool.hdl import layouts
from alignpool.hdl.control.descriptor_loader import DescriptorLoader, descriptor_bus
from alignpool.hdl.control.registers import chain_port
from alignpool.hdl.lib.pipeline import flagged, registered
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
    """Holds the core and the queues in reset (`clear`) between jobs, so each job starts from the same state.

    A job is `finished` when its last write has had its response. After a fault, `halt` stops new bursts, and
    the core keeps running until the bus is `quiet`, since a write burst that has begun needs its data.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "chain": In(chain_port(config)),
                "descriptor": Out(descriptor_bus(config)),
                "job": Out(layouts.job_signature()),
                "clear": Out(1),
                "cleared": Out(1),
                "halt": Out(1, init=1),
                "finished": In(1),
                "quiet": In(1),
                "overflow": In(1),
                "read_error": In(1),
                "write_error": In(1),
                "outside": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, chain = self._config, self.chain
        state = Signal(ChainState)
        unloaded = Signal(init=1)
        loader = DescriptorLoader(config)
        m.submodules.loader = ResetInserter(unloaded)(loader)
        connect(m, loader.bus, flipped(self.descriptor))
        connect(m, loader.job, flipped(self.job))
        aligned = Cat(Const(0, ALIGNMENT_BITS), chain.current[ALIGNMENT_BITS:])
        m.d.comb += loader.address.eq(aligned[config.lane_bits :])
        m.d.comb += [self.cleared.eq(loader.legal), self.clear.eq(~flagged(m, loader.axes_loaded, "running"))]
        m.d.comb += chain.busy.eq(state != ChainState.IDLE)

        causes = {
            Fault.ABORTED: chain.abort,
            Fault.ILLEGAL_DESCRIPTOR: loader.illegal | (self.overflow & loader.legal),
            Fault.OUTSIDE_WINDOW: self.outside & loader.legal,
            Fault.READ_ERROR: self.read_error,
            Fault.WRITE_ERROR: self.write_error,
        }

        def fail(fault: Fault) -> None:
            m.d.sync += [chain.fault.eq(fault), state.eq(ChainState.STOP), self.halt.eq(1)]

        def end() -> None:
            m.d.sync += [state.eq(ChainState.IDLE), self.halt.eq(1), unloaded.eq(1)]
            m.d.comb += chain.ends.eq(1)

        last_job = registered(m, self.job.next == 0, "last_job")
        with m.Switch(state):
            with m.Case(ChainState.IDLE), m.If(chain.start):
                m.d.sync += [chain.current.eq(chain.first), chain.fault.eq(Fault.NONE)]
                m.d.sync += [state.eq(ChainState.RUN), self.halt.eq(0), unloaded.eq(0)]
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
                        m.d.sync += [state.eq(ChainState.NEXT), self.halt.eq(1), unloaded.eq(1)]
            with m.Case(ChainState.NEXT):
                m.d.sync += chain.current.eq(self.job.next)
                m.d.sync += [state.eq(ChainState.RUN), self.halt.eq(0), unloaded.eq(0)]
                with m.If(chain.abort):
                    fail(Fault.ABORTED)
            with m.Case(ChainState.STOP):
                m.d.sync += state.eq(ChainState.DRAIN)
            with m.Case(ChainState.DRAIN), m.If(self.quiet):
                end()
        return m
