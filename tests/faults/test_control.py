"""The registers as a driver uses them, and chains."""

from dataclasses import replace

import numpy as np
import pytest

from alignpool.spec import registers
from alignpool.spec.bitfields import pack, unpack
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Axis, Kind
from alignpool.spec.registers import Control, Fault, Status
from tests.faults.cases import Case, busy_case, small_case
from tests.faults.runs import check, run
from tests.hdl.jobs import BOXES, DESCRIPTOR, store


def status(sim):
    return unpack(Status, sim.read_register(registers.STATUS))


def test_a_chained_job_reads_what_the_one_before_wrote(sim):
    first = busy_case(sim.config, rows=1, columns=1)
    copy = Axis(size=1, outputs=1)
    memory = Case.holding(first.before, first.job, next=DESCRIPTOR_BYTES)
    back = {"source": first.job.target, "target": first.job.source, "x": copy, "y": copy}
    case = Case.of(sim.config, first.job, Case.holding(memory, first.job, DESCRIPTOR_BYTES, **back))
    outcome, after = run(sim, case.before)
    assert (outcome.fault, outcome.descriptor) == (Fault.NONE, DESCRIPTOR_BYTES)
    assert np.array_equal(after, case.after)


@pytest.mark.parametrize("offset", [1, 4, 64])
def test_a_misaligned_chain_is_refused_unread(sim, offset):
    case = busy_case(sim.config, rows=1)
    outcome, _ = run(sim, case.before, DESCRIPTOR + offset)
    assert (outcome.fault, outcome.descriptor) == (Fault.ILLEGAL_DESCRIPTOR, DESCRIPTOR + offset)
    assert outcome.words_read == 0
    check(sim, case)


def test_start_is_ignored_while_busy(sim):
    case = busy_case(sim.config, rows=3)
    alone = check(sim, case)
    sim.write(0, case.before)
    sim.start(DESCRIPTOR)
    sim.step(60)
    assert status(sim) == Status(busy=True)
    sim.start(0)
    assert replace(sim.finish(), cycles=alone.cycles) == alone


def test_the_interrupt_is_done_and_enabled(sim):
    sim.write(0, busy_case(sim.config, rows=1).before)
    sim.write_register(registers.DESCRIPTOR, DESCRIPTOR)
    sim.write_register(registers.CONTROL, pack(Control(start=True)))
    sim.step(500)
    assert status(sim) == Status(done=True) and not sim.irq
    sim.write_register(registers.INTERRUPT, 1)
    assert status(sim) == Status(done=True) and sim.irq
    sim.write_register(registers.CONTROL, pack(Control(acknowledge=True)))
    assert status(sim) == Status() and not sim.irq


def test_writes_honour_byte_strobes(sim):
    sim.write_register(registers.DESCRIPTOR, 0x11223344)
    sim.write_register(registers.DESCRIPTOR, 0xAABBCCDD, 0b0110)
    sim.write_register(registers.CONTROL, pack(Control(start=True)), 0b1110)
    assert (sim.read_register(registers.DESCRIPTOR), status(sim)) == (0x11BBCC44, Status())


@pytest.mark.parametrize("kind", [Kind.ROI_ALIGN, Kind.ROI_POOL])
def test_any_bits_in_a_box_are_safe(sim, kind):
    rng, flags = np.random.default_rng(3), set()
    for _ in range(25):
        case = small_case(rng, sim.config, kind)
        words = rng.integers(-(2**31), 2**31, 40) >> rng.choice([0, 8, 26, 31, 31], 40)
        store(case.before, BOXES, words.astype("<i4").tobytes())
        flags.add(check(sim, Case.of(sim.config, case.job, case.before)).bad_box)
    assert flags == {False, True}
