import signal
from dataclasses import replace

import numpy as np
import pytest

import alignpool
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Job
from tests.sim import dumps


def test_ctrl_c_ends_an_endless_chain_and_the_device_stays_usable():
    with alignpool.open("sim") as device:
        result, sim = dumps.avg_pool(device), device.backend
        job = Job.from_bytes(sim.read(0, DESCRIPTOR_BYTES).tobytes())
        sim.write(DESCRIPTOR_BYTES, np.frombuffer(replace(job, next=DESCRIPTOR_BYTES).to_bytes(), np.uint8))
        before = signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            with pytest.raises(KeyboardInterrupt):
                sim.run(DESCRIPTOR_BYTES)
        finally:
            signal.signal(signal.SIGALRM, before)
        assert np.array_equal(dumps.avg_pool(device), result)


def test_probes_change_neither_results_nor_counts(tmp_path):
    with alignpool.open("sim") as plain, alignpool.open("sim", waves=tmp_path / "job.fst") as probed:
        assert np.array_equal(dumps.roi_align(plain), dumps.roi_align(probed))
        assert plain.stats == probed.stats


@pytest.mark.parametrize("stall", [0, 0.3])
@pytest.mark.parametrize("memory", ["ddr3", "sdram"])
def test_dram_changes_the_cycles_and_nothing_else(memory, stall):
    with alignpool.open("sim") as ideal, alignpool.open("sim", memory=memory, stall=stall) as real:
        assert np.array_equal(dumps.roi_align(ideal), dumps.roi_align(real))
        assert real.stats.cycles > ideal.stats.cycles
        assert replace(real.stats, cycles=0) == replace(ideal.stats, cycles=0)


def test_a_long_stretch_without_the_bus_is_not_a_hang():
    """The box lies beside the map, so its rows are walked but no pixel is read."""
    x = np.ones((1, 64, 2, 64), np.int8)
    with alignpool.open("sim") as device:
        assert not device.roi_align(x, [[10, 0, 20, 64]], 1, sampling_ratio=(64, 256), aligned=True).any()
        assert device.stats.cycles > 250_000 > 1000 * device.stats.words_read
