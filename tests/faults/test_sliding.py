"""`slide` changes the speed and never the result, also where the sliding window cannot hold the job."""

from dataclasses import replace

import pytest

from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Job
from tests.faults.cases import Case
from tests.hdl.jobs import DESCRIPTOR
from tests.hdl.test_block import check, dense_job, window


@pytest.mark.parametrize("cells", [5, 6, 17, 256])
def test_an_average_that_is_long_across_runs_its_sum_down(sim, cells):
    outcome = check(sim, dense_job(window(12, 3), window(cells, cells), 2, average=True))
    rows_read = 12 if cells <= 5 else 12 + 9  # again as they leave the sum
    assert not outcome.fault and outcome.words_read == 21 + rows_read * cells * 2


@pytest.mark.parametrize("cells", [4, 5, 6, 9])
def test_the_packed_mode_doubles_the_cells_across(sim, cells):
    across = replace(window(cells, cells), slide=False)
    memory = dense_job(window(12, 3), across, 4, average=True, packed=True, tile=8)
    job = Job.from_bytes(memory[DESCRIPTOR:][:DESCRIPTOR_BYTES].tobytes())
    assert not check(sim, Case.holding(memory, job, channels=8)).fault


@pytest.mark.parametrize("step", [0, 0.5, 0.99])
@pytest.mark.parametrize("extent", [3, 3.5, 4])
def test_a_step_below_one_cell_repeats_a_window(sim, step, extent):
    axis = replace(window(12, 5), step=int(step * 2**23), extent=int(extent * 2**14), origin=3 << 14)
    assert not check(sim, dense_job(axis, axis, 1, average=True)).fault
