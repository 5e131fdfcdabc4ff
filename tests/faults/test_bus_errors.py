"""An error response ends the chain with its code, writes nothing wrong, and leaves the block ready."""

import numpy as np
import pytest

from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Kind
from alignpool.spec.registers import Fault
from tests.faults.cases import Case, busy_case, small_case, target_hull
from tests.faults.runs import check, run
from tests.hdl.jobs import DESCRIPTOR


def check_error(sim, case, fault, **errors):
    sim.fail(**errors)
    outcome, memory = run(sim, case.before)
    assert (outcome.fault, outcome.descriptor) == (fault, DESCRIPTOR), errors
    assert sim.idle and case.is_partial_result(memory)
    sim.fail()
    return outcome


def test_a_read_error_on_any_word_of_the_source(sim):
    case = busy_case(sim.config, rows=3)
    source = case.job.source
    for address in range(source.address, source.address + 3 * source.row_stride, sim.config.lanes):
        check_error(sim, case, Fault.READ_ERROR, reads=range(address, address + 1))
    check(sim, case)


def test_a_write_error_on_any_word_of_the_target(sim):
    case = busy_case(sim.config, rows=3)
    for address in target_hull(case.job)[:: sim.config.lanes]:
        check_error(sim, case, Fault.WRITE_ERROR, writes=range(address, address + 1))
    check(sim, case)


def test_a_read_error_on_any_word_of_a_descriptor_writes_nothing(sim):
    case = small_case(np.random.default_rng(0), sim.config, Kind.ROI_ALIGN)
    for address in range(DESCRIPTOR, DESCRIPTOR + DESCRIPTOR_BYTES, sim.config.lanes):
        assert check_error(sim, case, Fault.READ_ERROR, reads=range(address, address + 1)).words_written == 0
    check(sim, case)


@pytest.mark.parametrize("kind", [Kind.ROI_ALIGN, Kind.ROI_POOL])
def test_a_read_error_on_a_box_or_on_the_count(sim, kind):
    rng = np.random.default_rng(1)
    while not (case := small_case(rng, sim.config, kind)).job.boxes.count_address:
        pass
    boxes = case.job.boxes
    for address in [boxes.count_address, *range(boxes.address, boxes.address + 16, 4)]:
        check_error(sim, case, Fault.READ_ERROR, reads=range(address, address + 1))
        check(sim, case)


def test_a_fault_names_its_job_and_stops_the_chain_there(sim):
    case, second, third = busy_case(sim.config, rows=3), DESCRIPTOR_BYTES, 4 * DESCRIPTOR_BYTES
    memory = Case.holding(case.before, case.job, next=second)
    memory = Case.holding(Case.holding(memory, case.job, second, next=third), case.job, third)
    sim.fail(reads=range(second + 8, second + 9))
    outcome, after = run(sim, memory)
    assert (outcome.fault, outcome.descriptor, outcome.words_written) == (Fault.READ_ERROR, second, 3 * 4 * 3)
    assert np.array_equal(after[case.job.target.address :], case.after[case.job.target.address :])
