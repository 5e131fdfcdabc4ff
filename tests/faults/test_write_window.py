"""No word outside WINDOW_FIRST to WINDOW_LAST is written."""

from dataclasses import replace

import numpy as np
import pytest

from alignpool.spec import registers
from alignpool.spec.registers import Fault
from tests.faults.cases import Case, busy_case, target_hull, whole_words
from tests.faults.runs import check, open_window, run, set_window
from tests.hdl.builds import on_every_bus
from tests.hdl.jobs import DESCRIPTOR


@on_every_bus
@pytest.mark.parametrize("dense", [False, True])
def test_every_window_that_cuts_the_target(sim, dense):
    case, word = busy_case(sim.config, rows=3, dense=dense), sim.config.lanes
    target = whole_words(target_hull(case.job), sim.config)
    for cut in range(word, len(target), word):
        for window in (target[cut:], target[:cut]):
            set_window(sim, window)
            outcome, memory = run(sim, case.before)
            assert (outcome.fault, outcome.descriptor) == (Fault.OUTSIDE_WINDOW, DESCRIPTOR)
            assert case.is_partial_result(memory)
            assert all(address in window for address in np.flatnonzero(memory != case.before).tolist())
    set_window(sim, target)
    check(sim, case)


@on_every_bus
def test_a_tile_that_wraps_past_the_top_of_memory_is_outside_any_window(sim):
    case = busy_case(sim.config, rows=1)
    open_window(sim)
    memory = Case.holding(case.before, case.job, target=replace(case.job.target, address=(1 << 32) - sim.config.lanes))
    outcome, after = run(sim, memory)
    assert (outcome.fault, outcome.words_written) == (Fault.OUTSIDE_WINDOW, 0)
    assert np.array_equal(after, memory)


def test_the_last_word_of_memory_can_be_written(sim):
    case = busy_case(sim.config, rows=1)
    size = case.job.target.row_stride
    target = replace(case.job.target, address=(1 << 32) - size)
    assert run(sim, Case.holding(case.before, case.job, target=target))[0].fault == Fault.NONE
    assert np.array_equal(sim.read(target.address, 8), case.after[case.job.target.address :][:8])


def test_the_window_is_fixed_while_a_chain_runs(sim):
    case = busy_case(sim.config, rows=3)
    set_window(sim, range(4, 8))
    sim.write(0, case.before)
    sim.start(DESCRIPTOR)
    open_window(sim)
    assert sim.finish().fault == Fault.OUTSIDE_WINDOW
    assert (sim.read_register(registers.WINDOW_FIRST), sim.read_register(registers.WINDOW_LAST)) == (4, 4)
