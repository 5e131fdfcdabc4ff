"""What runs inside the Verilog simulator. All memory around the outputs is noise, and is compared too."""

import itertools
import os

import cocotb
from cocotb.triggers import ClockCycles

from alignpool.spec import registers
from alignpool.spec.descriptor import Kind
from alignpool.spec.registers import Control, Fault
from tests.cocotb.soc import Soc
from tests.faults.cases import Case, busy_case, small_case
from tests.hdl.jobs import DESCRIPTOR

SEED, JOBS = int(os.environ["ALIGNPOOL_SEED"]), int(os.environ["ALIGNPOOL_JOBS"])


def kinds_of(config):
    if not config.roi:
        return [Kind.WINDOW]
    return [kind for kind in Kind if config.long_windows or kind != Kind.EXTENDED_WINDOW]


async def check(soc, case):
    await soc.start(case.before, DESCRIPTOR)
    status = await soc.finish()
    assert status.bad_box == case.bad_box
    assert (soc.memory.image == case.after).all(), case.job


async def check_stopped(soc, case, fault):
    await soc.finish(fault)
    assert await soc.read(registers.CURRENT) == DESCRIPTOR
    assert case.is_partial_result(soc.memory.image)


@cocotb.test()
async def first_job_after_power_up(dut):
    """This runs first, so every RAM word and every register without a reset is X."""
    soc = await Soc.boot(dut, SEED, stall=0.2 * (SEED % 2))
    assert await soc.read(registers.IDENTITY) == registers.MAGIC
    kinds = kinds_of(soc.config)
    await check(soc, small_case(soc.rng, soc.config, kinds[(SEED + 1) % len(kinds)]))


@cocotb.test()
async def random_jobs_under_stalls(dut):
    soc = await Soc.boot(dut, SEED + 1, stall=0.3)
    for kind in itertools.islice(itertools.cycle(kinds_of(soc.config)), JOBS):
        await check(soc, small_case(soc.rng, soc.config, kind))


@cocotb.test()
async def error_responses(dut):
    soc = await Soc.boot(dut, SEED + 2, stall=0.3)
    case = busy_case(soc.config, rows=2)
    source, target = (range(tensor.address, tensor.address + 1) for tensor in (case.job.source, case.job.target))
    for reads, writes, fault in [
        (range(DESCRIPTOR, DESCRIPTOR + 1), range(0), Fault.READ_ERROR),
        (source, range(0), Fault.READ_ERROR),
        (range(0), target, Fault.WRITE_ERROR),
    ]:
        soc.memory.bad_reads, soc.memory.bad_writes = reads, writes
        await soc.start(case.before, DESCRIPTOR)
        await check_stopped(soc, case, fault)
    soc.memory.bad_writes = range(0)
    await check(soc, case)


@cocotb.test()
async def illegal_descriptor_and_write_window(dut):
    soc = await Soc.boot(dut, SEED + 3)
    case = busy_case(soc.config, rows=2)
    await soc.start(Case.holding(case.before, case.job, tile=0), DESCRIPTOR)
    await soc.finish(Fault.ILLEGAL_DESCRIPTOR)
    assert soc.beats["w"] == 0
    await soc.write(registers.WINDOW_LAST, case.job.target.address - 1)
    await soc.start(case.before, DESCRIPTOR)
    await check_stopped(soc, case, Fault.OUTSIDE_WINDOW)
    assert soc.beats["w"] == 0


@cocotb.test()
async def abort_and_reset_in_mid_job(dut):
    soc = await Soc.boot(dut, SEED + 4, stall=0.3)
    case = busy_case(soc.config, rows=14)
    await soc.start(case.before, DESCRIPTOR)
    await soc.until(lambda: soc.beats["w"])
    await soc.write(registers.CONTROL, Control(abort=True))
    await check_stopped(soc, case, Fault.ABORTED)

    await soc.start(case.before, DESCRIPTOR)
    await soc.until(lambda: soc.beats["w"])
    assert not dut.idle.value
    await soc.reset()
    await ClockCycles(dut.aclk, 20)
    assert dut.idle.value and not dut.irq.value and case.is_partial_result(soc.memory.image)
    assert await soc.read(registers.STATUS) == 0
    await check(soc, small_case(soc.rng, soc.config))
