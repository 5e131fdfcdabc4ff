"""One device under several threads, and across a fork."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import alignpool
from alignpool.backends.golden import GoldenBackend
from tests.backends.forking import answer_in_child

NOISE = np.random.default_rng(0).integers(-128, 128, (4, 1, 16, 16, 8), np.int8)


@pytest.mark.parametrize("name", ["golden", "sim"])
def test_each_thread_gets_its_own_bytes_and_counts(name):
    with alignpool.open(name) as device, ThreadPoolExecutor(4) as threads:
        together = threading.Barrier(4, timeout=60)

        def pool(number, wait=lambda: None):
            wait()
            result = device.max_pool(NOISE[number], 2 + 3 * number, 1)
            wait()
            return result.tolist(), device.stats

        alone = [pool(number) for number in range(4)]
        assert len({stats for _, stats in alone}) > 1
        for _ in range(5):
            assert list(threads.map(pool, range(4), [together.wait] * 4)) == alone


def test_a_thread_that_made_no_call_sees_the_devices_last():
    with alignpool.open("golden") as device, ThreadPoolExecutor(1) as threads:
        threads.submit(device.clip, NOISE[0]).result()
        assert device.stats.jobs == 1


class Busy(GoldenBackend):
    """Calls `meanwhile` in the middle of each chain."""

    def run(self, descriptor):
        self.meanwhile()
        return super().run(descriptor)


def test_closing_waits_for_another_threads_call():
    device = alignpool.Device(backend := Busy(alignpool.Config()))
    closer = threading.Thread(target=device.close)
    backend.meanwhile = lambda: (closer.start(), closer.join(0.1))
    assert np.array_equal(device.clip(NOISE[0]), NOISE[0])
    closer.join()
    with pytest.raises(alignpool.DeviceError, match="closed"):
        device.clip(NOISE[0])


def test_a_call_inside_a_call_is_refused():
    device = alignpool.Device(backend := Busy(alignpool.Config()))
    backend.meanwhile = lambda: device.clip(NOISE[1])  # as a signal handler might
    with pytest.raises(alignpool.DeviceError, match="in the middle of another call"):
        device.clip(NOISE[0])


@pytest.mark.parametrize("opening", ["'golden'", "'sim'", "'sim', check=True"])
def test_a_forked_child_has_a_model_of_its_own(opening):
    assert answer_in_child(opening) == "True"


@pytest.mark.parametrize(("option", "name"), [("waves", "w.vcd"), ("waves", "w.fst"), ("report", "r.html")])
def test_a_forked_child_leaves_the_files_to_its_parent(option, name, tmp_path):
    forked, plain = tmp_path / "forked", tmp_path / "plain"
    forked.mkdir(), plain.mkdir()
    answer = answer_in_child(
        f"'sim', {option}={str(forked / name)!r}",
        before="device.backend.recorder.flush()",
        after=f"assert not os.listdir({str(forked)!r})",
    )
    assert "a forked process cannot use this device" in answer
    x = np.random.default_rng(0).integers(-128, 128, (1, 12, 12, 4), np.int8)
    with alignpool.open("sim", **{option: plain / name}) as device:
        device.max_pool(x, 2)
        device.backend.recorder.flush()
        device.max_pool(x, 2)
    assert (forked / name).read_bytes() == (plain / name).read_bytes()


def test_a_fork_in_the_middle_of_another_threads_call_does_not_deadlock():
    hold_a_call = """
run, running, forked = device.backend.run, threading.Event(), threading.Event()
device.backend.run = lambda descriptor: (running.set(), forked.wait(), run(descriptor))[-1]
threading.Thread(target=is_right, args=[device]).start()
running.wait()
"""
    assert "in the middle of a call" in answer_in_child("'sim'", hold_a_call, "forked.set()")
