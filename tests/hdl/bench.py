"""Helpers for running one unit in Amaranth's simulator."""

import itertools
from operator import attrgetter

from amaranth.hdl import Fragment, Module, ResetInserter, Signal
from amaranth.sim import Simulator

from alignpool.hdl import layouts
from alignpool.spec import bitfields, modes
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job

DEFAULT = Config()
RESET_CYCLES = 3  # between jobs it lasts while a descriptor is fetched, so registers without a reset settle too


def simulate(unit, testbench):
    top = Module()
    top.submodules.unit = Fragment.get(unit, None)
    simulator = Simulator(top)
    simulator.add_clock(1e-8)
    simulator.add_testbench(testbench)
    simulator.run()


def simulate_jobs(unit, run, jobs, *, reset=None, before=None):
    """Awaits `run(ctx, job)` for each job, after a reset such as the block gives its units between two jobs.

    `reset` is the unit's own port for that, if it has one. `before(ctx, job)` is called as the reset begins.
    """
    if reset is None:
        reset = Signal()
        unit = ResetInserter(reset)(unit)

    async def bench(ctx):
        for job in jobs:
            ctx.set(reset, 1)
            if before:
                before(ctx, job)
            await ctx.tick().repeat(RESET_CYCLES)
            ctx.set(reset, 0)
            await run(ctx, job)

    simulate(unit, bench)


def drive(ctx, target, **values):
    for name, value in values.items():
        ctx.set(getattr(target, name), value)


def drive_descriptor(ctx, port, job):
    for field in bitfields.fields(Job):
        ctx.set(attrgetter(field.path)(port), int(attrgetter(field.path)(job)))


def drive_job(ctx, port, job, config=DEFAULT):
    """Sets what the job decoder would give."""
    drive_descriptor(ctx, port, job)
    for name in layouts.JOB_MODES:
        ctx.set(getattr(port.mode, name), bool(getattr(modes, name)(job)))
    for name in layouts.BUILD_MODES:
        ctx.set(getattr(port.mode, name), bool(getattr(modes, name)(job, config)))
    for axis, name in itertools.product(modes.AXES, layouts.AXIS_MODES):
        ctx.set(attrgetter(f"{axis}.{name}")(port.mode), bool(getattr(modes, name)(job, axis, config)))


async def expect_pipeline(ctx, cycles, latency, observe):
    """`cycles` sets a cycle's inputs and yields what `observe()` must return exactly `latency` cycles later."""
    due = []
    for expected in cycles:
        due.append(expected)
        if len(due) > latency:
            assert observe() == due.pop(0)
        await ctx.tick()
    for expected in due:
        assert observe() == expected
        await ctx.tick()
