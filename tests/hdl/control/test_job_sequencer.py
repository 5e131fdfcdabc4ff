from collections import deque
from dataclasses import replace

import numpy as np
import pytest

from alignpool.hdl.control.job_sequencer import JobSequencer
from alignpool.spec.config import Config
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Kind
from alignpool.spec.registers import Fault
from tests.hdl.bench import simulate
from tests.hdl.jobs import random_job

CONFIG = Config(lanes=16)
FIRST, SECOND, ILLEGAL = (index * DESCRIPTOR_BYTES for index in (3, 1, 2))
JOB = random_job(np.random.default_rng(0), CONFIG, Kind.WINDOW)[0]
JOBS = {FIRST: replace(JOB, items=7, next=SECOND), SECOND: replace(JOB, items=9), ILLEGAL: replace(JOB, tile=0)}


class Chain:
    """The sequencer, with a reader that serves `JOBS`."""

    def __init__(self, ctx, unit):
        self.ctx, self.unit, self._owed, self.ends = ctx, unit, deque(), 0
        self._words_from = {
            address + offset >> CONFIG.bus_bits: np.frombuffer(job.to_bytes()[offset:], f"V{CONFIG.lanes}")
            for address, job in JOBS.items()
            for offset in range(0, DESCRIPTOR_BYTES, CONFIG.lanes)
        }

    async def step(self, cycles=1):
        ctx, bus = self.ctx, self.unit.descriptor
        for _ in range(cycles):
            ctx.set(bus.burst.ready, not ctx.get(self.unit.halt))
            ctx.set(bus.data.valid, bool(self._owed))
            if self._owed:
                ctx.set(bus.data.payload, int.from_bytes(self._owed.popleft().tobytes(), "little"))
            if ctx.get(bus.burst.valid & bus.burst.ready):
                burst = ctx.get(bus.burst.payload)
                self._owed.extend(self._words_from[burst.address][: burst.beats_minus_1 + 1])
            self.ends += ctx.get(self.unit.chain.ends)
            await ctx.tick()

    async def pulse(self, signal):
        self.ctx.set(signal, 1)
        await self.step()
        self.ctx.set(signal, 0)

    async def start(self, address):
        self.ctx.set(self.unit.chain.first, address)
        await self.pulse(self.unit.chain.start)

    async def expect_job(self, address):
        """The core is held in reset, and let go before the job is valid."""
        get, unit, states = self.ctx.get, self.unit, []
        await self.step(3)
        for _ in range(20):
            states.append((get(unit.job_reset), get(unit.job_valid)))
            await self.step()
        assert list(dict.fromkeys(states)) == [(1, 0), (0, 0), (0, 1)]
        assert (get(unit.chain.current), get(unit.job.items)) == (address, JOBS[address].items)
        assert get(unit.chain.busy & ~unit.halt)

    async def expect_stop(self, fault, address):
        """The chain halts at once, and ends only when the bus is quiet."""
        get, unit = self.ctx.get, self.unit
        for _ in range(6):
            assert get(unit.halt & unit.chain.busy) and not self.ends
            await self.step()
        await self.pulse(unit.quiet)
        assert (self.ends, get(unit.chain.busy), get(unit.chain.fault), get(unit.chain.current)) == (
            1,
            0,
            fault,
            address,
        )
        self.ends = 0
        await self.step(3)


def run(scenario):
    unit = JobSequencer(CONFIG)

    async def bench(ctx):
        await scenario(Chain(ctx, unit), ctx, unit)

    simulate(unit, bench)


def test_a_chain_runs_job_by_job_and_ends_once():
    async def scenario(chain, ctx, unit):
        await chain.start(FIRST)
        for address in (FIRST, SECOND):
            await chain.expect_job(address)
            assert not chain.ends
            await chain.pulse(unit.finished)
        await chain.step(5)
        assert (chain.ends, ctx.get(unit.chain.fault)) == (1, Fault.NONE)
        assert ctx.get(unit.halt & unit.job_reset & ~unit.chain.busy & ~unit.job_valid)

    run(scenario)


def test_each_fault_is_named_and_the_next_chain_starts_clean():
    async def scenario(chain, ctx, unit):
        for cause, fault in [
            (unit.chain.abort, Fault.ABORTED),
            (unit.overflow, Fault.ILLEGAL_DESCRIPTOR),
            (unit.read_error, Fault.READ_ERROR),
            (unit.write_error, Fault.WRITE_ERROR),
            (unit.outside_window, Fault.OUTSIDE_WINDOW),
        ]:
            await chain.start(FIRST)
            await chain.expect_job(FIRST)
            assert ctx.get(unit.chain.fault) == Fault.NONE
            await chain.pulse(cause)
            assert not ctx.get(unit.job_reset)  # a write burst that has begun still needs its data
            await chain.expect_stop(fault, FIRST)

    run(scenario)


@pytest.mark.parametrize("address", [ILLEGAL, FIRST + 64], ids=["illegal", "misaligned"])
def test_a_bad_descriptor_never_becomes_valid(address):
    async def scenario(chain, ctx, unit):
        await chain.start(address)
        for _ in range(20):
            assert not ctx.get(unit.job_valid)
            await chain.step()
        await chain.expect_stop(Fault.ILLEGAL_DESCRIPTOR, address)

    run(scenario)


def test_an_abort_between_two_jobs_is_not_lost():
    async def scenario(chain, ctx, unit):
        await chain.start(FIRST)
        await chain.expect_job(FIRST)
        await chain.pulse(unit.finished)
        await chain.pulse(unit.chain.abort)
        await chain.expect_stop(Fault.ABORTED, SECOND)

    run(scenario)
