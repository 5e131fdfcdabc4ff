"""Abort and reset, in every cycle of a chain."""

import numpy as np
import pytest

from alignpool.spec import registers
from alignpool.spec.config import Config
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Kind
from alignpool.spec.registers import Fault
from tests.faults.cases import Case, busy_case, small_case
from tests.faults.overlaps import small_cached_case
from tests.faults.runs import abort, check
from tests.hdl.jobs import DESCRIPTOR

SECOND = DESCRIPTOR_BYTES


def twice(config, kind):
    """A chain that runs one job two times."""
    rng = np.random.default_rng(2)
    if kind == Kind.WINDOW:
        case = busy_case(config, rows=2, dense=config != Config())
    else:
        case = small_cached_case(rng, config, kind) if config.pixel_cache_bytes else small_case(rng, config, kind)
    memory = Case.holding(Case.holding(case.before, case.job, SECOND), case.job, next=SECOND)
    return Case.of(config, case.job, memory)


def following_case(config):
    """A job that would show anything left over, in the pixel cache too."""
    if config.pixel_cache_bytes:
        case = small_cached_case(np.random.default_rng(2), config, Kind.ROI_ALIGN)
        case.before[case.job.source.address :] ^= 0x55
        return Case.of(config, case.job, case.before)
    return busy_case(config, rows=1)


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


@pytest.mark.parametrize(
    ("build", "kind", "every"),
    [
        ("4", Kind.WINDOW, 1),
        ("4", Kind.ROI_ALIGN, 17),
        ("4", Kind.EXTENDED_WINDOW, 17),
        ("wide-bus", Kind.WINDOW, 3),
        ("cached", Kind.WINDOW, 5),
        ("cached", Kind.ROI_ALIGN, 97),
    ],
)
def test_abort_in_any_cycle(sim, kind, every):
    case, following, stopped_at = twice(sim.config, kind), following_case(sim.config), set()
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


@pytest.mark.parametrize(
    ("build", "kind", "every"),
    [("4", Kind.WINDOW, 3), ("4", Kind.ROI_ALIGN, 29), ("wide-bus", Kind.WINDOW, 7), ("cached", Kind.ROI_ALIGN, 151)],
)
def test_reset_in_any_cycle(sim, kind, every):
    case, following = twice(sim.config, kind), following_case(sim.config)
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
