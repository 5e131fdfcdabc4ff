"""Abort and reset, in every cycle of a chain."""

import numpy as np
import pytest

from alignpool.spec import registers
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Kind
from alignpool.spec.registers import Fault
from tests.faults.cases import Case, busy_case, small_case
from tests.faults.runs import abort, check
from tests.hdl.jobs import DESCRIPTOR

SECOND = DESCRIPTOR_BYTES


def twice(config, kind):
    """A chain that runs one job two times."""
    case = small_case(np.random.default_rng(2), config, kind) if kind else busy_case(config, rows=2)
    memory = Case.holding(Case.holding(case.before, case.job, SECOND), case.job, next=SECOND)
    return Case.of(config, case.job, memory)


def moments(sim, case, every):
    """Starts the chain again and again, and yields after ever more cycles until the chain has ended by itself."""
    for cycles in range(0, 10_000, every):
        sim.write(0, case.before)
        sim.start(DESCRIPTOR)
        sim.step(cycles)
        if sim.irq:
            sim.finish()
            return
        yield cycles
    pytest.fail("the chain never ended")


@pytest.mark.parametrize(("kind", "every"), [(Kind.WINDOW, 1), (Kind.ROI_ALIGN, 17)])
def test_abort_in_any_cycle(sim, kind, every):
    case, following, stopped_at = twice(sim.config, kind), busy_case(sim.config, rows=1), set()
    for cycles in moments(sim, case, every):
        abort(sim)
        ended = sim.irq
        outcome, memory = sim.finish(), sim.read(0, len(case.before))
        assert case.is_partial_result(memory)
        assert outcome.fault == Fault.ABORTED or np.array_equal(memory, case.after)
        if outcome.fault != Fault.ABORTED:
            assert outcome.fault == Fault.NONE and (ended or outcome.cycles <= cycles + 4), "the abort was lost"
        stopped_at.add(outcome.descriptor)
        check(sim, following)
    assert stopped_at == {DESCRIPTOR, SECOND}


@pytest.mark.parametrize(("kind", "every"), [(Kind.WINDOW, 3), (Kind.ROI_ALIGN, 29)])
def test_reset_in_any_cycle(sim, kind, every):
    case, following = twice(sim.config, kind), busy_case(sim.config, rows=1)
    for _ in moments(sim, case, every):
        sim.reset()
        assert sim.read_register(registers.STATUS) == 0 and sim.idle
        assert case.is_partial_result(sim.read(0, len(case.before)))
        check(sim, following)


def test_abort_ends_a_chain_that_loops(sim):
    case = busy_case(sim.config, rows=2)
    sim.write(0, Case.holding(case.before, case.job, next=DESCRIPTOR))
    sim.start(DESCRIPTOR)
    sim.step(2000)
    assert not sim.idle
    abort(sim)
    outcome = sim.finish()
    assert outcome.fault == Fault.ABORTED and outcome.cycles < 2200
    check(sim, case)


def test_abort_while_idle_does_nothing(sim):
    abort(sim)
    assert sim.read_register(registers.STATUS) == 0
    check(sim, busy_case(sim.config, rows=1))
