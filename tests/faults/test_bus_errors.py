"""An error response ends the chain with its code, writes nothing wrong, and leaves the block ready."""

from dataclasses import replace

import numpy as np
import pytest

from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Kind, Tensor
from alignpool.spec.registers import Fault
from tests.faults.cases import Case, busy_case, small_case, target_hull
from tests.faults.overlaps import small_cached_case
from tests.faults.runs import check, run
from tests.hdl.builds import on_builds, on_every_bus
from tests.hdl.jobs import DESCRIPTOR, TENSORS


def check_error(sim, case, fault, **errors):
    sim.fail(**errors)
    outcome, memory = run(sim, case.before)
    assert (outcome.fault, outcome.descriptor) == (fault, DESCRIPTOR), errors
    assert sim.idle and case.is_partial_result(memory)
    sim.fail()
    return outcome


@on_every_bus
def test_a_read_error_on_any_word_of_the_source(sim):
    case = busy_case(sim.config, rows=3, dense=True)
    source = case.job.source
    for address in range(source.address, source.address + 3 * source.row_stride, sim.config.lanes):
        check_error(sim, case, Fault.READ_ERROR, reads=range(address, address + 1))
    check(sim, case)


@on_every_bus
def test_a_write_error_on_any_word_of_the_target(sim):
    case = busy_case(sim.config, rows=3, dense=True)
    for address in target_hull(case.job)[:: sim.config.lanes]:
        check_error(sim, case, Fault.WRITE_ERROR, writes=range(address, address + 1))
    check(sim, case)


@on_every_bus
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


@on_builds("cached")
def test_a_read_error_in_a_cached_job(sim):
    case = small_cached_case(np.random.default_rng(2), sim.config, Kind.ROI_ALIGN)
    job = case.job
    last_box, pixels = job.boxes.address + 2 * job.boxes.stride, range(job.source.address, job.target.address)
    for addresses in (
        range(job.boxes.count_address, job.boxes.count_address + 1),
        range(last_box, last_box + 1),
        pixels,
    ):
        check_error(sim, case, Fault.READ_ERROR, reads=addresses)
        check(sim, case)


@on_every_bus
@pytest.mark.parametrize("packed", [False, True])
def test_no_beat_past_a_dense_source_is_read(sim, packed):
    for channels in range(1, 2 * sim.config.lanes + 1):
        job, width = busy_case(sim.config, rows=1).job, sim.config.bus_bytes
        pixel, end = channels << packed, TENSORS + 4 * 64
        source = Tensor(address=end - job.x.size * pixel, pixel_stride=pixel)
        job = replace(job, source=source, packed=packed, channels=channels, x=replace(job.x, slide=False))
        case = Case.of(sim.config, job, Case.holding(busy_case(sim.config, rows=1).before, job))
        for others in (range(TENSORS, source.address & -width), range(end, job.target.address)):
            sim.fail(reads=others)
            check(sim, case)


def test_a_fault_names_its_job_and_stops_the_chain_there(sim):
    case, second, third = busy_case(sim.config, rows=3), DESCRIPTOR_BYTES, 4 * DESCRIPTOR_BYTES
    memory = Case.holding(case.before, case.job, next=second)
    memory = Case.holding(Case.holding(memory, case.job, second, next=third), case.job, third)
    sim.fail(reads=range(second + 8, second + 9))
    outcome, after = run(sim, memory)
    assert (outcome.fault, outcome.descriptor, outcome.words_written) == (Fault.READ_ERROR, second, 3 * 4 * 3)
    assert np.array_equal(after[case.job.target.address :], case.after[case.job.target.address :])
