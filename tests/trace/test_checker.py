import re
import tracemalloc
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

import alignpool
from alignpool.backends.traced import TracedBackend
from alignpool.golden.block import run_chain
from alignpool.spec.config import Config
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Job, Kind
from alignpool.spec.errors import DeviceError
from alignpool.spec.registers import Fault
from alignpool.trace import expected
from alignpool.trace.checker import CONTEXT, STREAMS, Mismatch
from tests.faults.cases import Case
from tests.faults.overlaps import small_cached_case
from tests.hdl.builds import BUILDS, CACHED
from tests.hdl.jobs import DESCRIPTOR, random_job
from tests.hdl.test_block import dense_job, window
from tests.sim import dumps
from tests.trace import faulty

ONSET = 400


@pytest.mark.parametrize(
    "build", ["4", "cached", *(pytest.param(name, marks=pytest.mark.slow) for name in ("16", "small", "wide-bus"))]
)
def test_the_sound_block_passes_on_random_descriptors(build, tmp_path):
    config = BUILDS[build]
    with closing(TracedBackend(config, check=tmp_path / "wrong.vcd", stall=0.2)) as sim:
        for seed in range(100):
            sim.write(0, random_job(np.random.default_rng(seed), config)[1])
            assert sim.run(DESCRIPTOR).fault == Fault.NONE
    assert not list(tmp_path.iterdir())


def test_the_sound_block_passes_on_chains_and_long_jobs(tmp_path):
    x = np.random.default_rng(0).integers(0, 256, (2, 20, 40, 70), dtype=np.uint8)
    boxes = [[1, 0, 0, 39, 4], [0, 3, 3, 9, 12]]
    calls = [
        lambda device: device.max_pool(x[:1, :, :, :9], 13, 1, 6),
        lambda device: device.max_pool(x[..., :1], 2),
        lambda device: device.avg_pool(x[..., :5], 3, 1, dilation=2),
        lambda device: device.roi_align(x, boxes, (2, 1), aligned=False, mode="max"),
        lambda device: device.multiscale_roi_align(
            [x, x[:, ::2, ::2]], boxes, 5, [1, 0.5], aligned=True, canonical_size=10, canonical_level=1
        ),
    ]
    with alignpool.open("sim", check=tmp_path / "wrong.vcd") as sim:
        for call in calls:
            assert np.array_equal(call(sim), call(alignpool.open("golden")))


@pytest.mark.parametrize("kernel", [(3, 16), (3, 17), (5, 40)])
def test_the_sound_block_passes_where_an_average_is_too_wide_to_slide_down(kernel, golden, tmp_path):
    x = np.random.default_rng(0).integers(-128, 128, (1, 8, 64, 4), dtype=np.int8)
    with alignpool.open("sim", check=tmp_path / "wrong.vcd") as sim:
        assert np.array_equal(sim.avg_pool(x, kernel, 1), golden.avg_pool(x, kernel, 1))


@pytest.mark.parametrize(("items", "fault"), [(1, Fault.ILLEGAL_DESCRIPTOR), (0, Fault.NONE)])
def test_the_sound_block_passes_on_a_job_that_outgrows_the_line_buffers(items, fault, tmp_path):
    memory = dense_job(window(6, 3), window(40, 3), 16, strip=33)
    memory = Case.holding(memory, Job.from_bytes(memory[DESCRIPTOR:][:DESCRIPTOR_BYTES].tobytes()), items=items)
    with closing(TracedBackend(Config(), check=tmp_path / "wrong.vcd")) as sim:
        sim.write(0, memory)
        assert sim.run(DESCRIPTOR).fault == run_chain(Config(), memory, DESCRIPTOR).fault == fault


def test_the_checks_memory_does_not_grow_with_the_rows_of_a_job(tmp_path, monkeypatch):
    monkeypatch.setattr(expected, "BAND_VALUES", 1 << 14)
    peaks = []
    for bins in (8, 32):
        with alignpool.open("sim", check=tmp_path / "wrong.vcd", memory_bytes=1 << 16) as sim:
            tracemalloc.start()
            sim.roi_align(dumps.FEATURES[..., :4], [[0, 0, 8, 8]], (bins, 8), 1, (256, 2), aligned=True)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def many_boxes(device):
    return device.roi_align(dumps.FEATURES, np.tile(dumps.BOXES, (4, 1)), 3, aligned=True)


def faulty_device(fault, **options):
    backend = TracedBackend(Config(), build=faulty.build(), **options)
    faulty.plant(backend, fault, ONSET)
    return alignpool.Device(backend)


def first_difference(operator, fault, folder):
    """The cycle and each signal's values, from waveforms with and without the fault and with no golden model."""
    runs = []
    for planted in (None, fault):
        with faulty_device(planted, waves=folder / "whole.vcd") as device:
            operator(device)
        runs.append(dumps.columns(folder / "whole.vcd", np.arange(ONSET + 1000)))
        for name in runs[-1]:
            if name.startswith("scaler.box."):
                runs[-1][name] = runs[-1][name] * runs[-1]["scaler.box.valid"]
    sound, broken = runs
    cycle = min(np.flatnonzero(sound[name] != broken[name]).min(initial=10**9) for name in sound)
    return cycle, {name: (broken[name][cycle], sound[name][cycle]) for name in sound}


@pytest.mark.parametrize(
    ("fault", "operator", "unit"),
    [
        ("scaler", many_boxes, "the coordinate-scaling unit"),
        ("mac across", dumps.roi_align, "the bilinear MAC of the pass across"),
        ("mac down", dumps.roi_align, "the bilinear MAC of the pass down"),
        ("accumulator across", dumps.roi_align, "the bin accumulator of the pass across"),
        ("accumulator down", dumps.roi_align, "the bin accumulator of the pass down"),
        ("window across", dumps.avg_pool, "the pooling engine of the pass across"),
        ("window down", dumps.avg_pool, "the pooling engine of the pass down"),
        ("requantiser", dumps.avg_pool, "the requantiser"),
    ],
)
def test_a_planted_fault_is_named_with_its_first_wrong_cycle(fault, operator, unit, tmp_path):
    cycle, values = first_difference(operator, fault, tmp_path)
    with faulty_device(fault, check=tmp_path / "wrong.fst") as device:
        with pytest.raises(Mismatch) as caught:
            operator(device)
        faulty.plant(device.backend, None, 0)
        assert np.array_equal(operator(device), operator(alignpool.open("golden")))
    mismatch = caught.value
    assert (mismatch.unit, mismatch.cycle) == (unit, cycle)
    assert cycle >= ONSET
    stated = re.search(r"it gives (\S+) and the golden model (\S+);", str(mismatch)).groups()
    assert [float(value) % 2**32 for value in stated] == list(values[mismatch.signal])
    if fault != "scaler":
        assert int(re.search(r"bin column \d+.*, channel (\d+)", str(mismatch))[1]) % 4 == faulty.LANE
    around = dumps.changes(tmp_path / "wrong.fst")[mismatch.signal]
    assert around[0][0] == cycle - CONTEXT
    assert [value for time, value in around if time <= cycle][-1] == values[mismatch.signal][0]


def test_the_place_that_is_named_is_where_the_result_is_wrong(tmp_path):
    with faulty_device("requantiser") as device:
        first_wrong = np.argwhere(dumps.roi_align(device) != dumps.roi_align(alignpool.open("golden")))[0]
    place = "box {}, bin row {}, bin column {}, channel {} ".format(*first_wrong)
    with faulty_device("requantiser", check=tmp_path / "wrong.vcd") as device, pytest.raises(Mismatch, match=place):
        dumps.roi_align(device)


def test_right_words_at_a_wrong_address_are_the_writers_fault(tmp_path):
    with faulty_device("writer", check=tmp_path / "wrong.vcd") as device:
        with pytest.raises(Mismatch, match=r"the writer is wrong.* never reached memory"):
            dumps.roi_align(device)


@pytest.mark.parametrize(
    ("stream", "valid", "message"),
    [
        ("writer.w", 0, "ended without job 0, image 0, bin row 0, bin column 0, channel 0"),
        ("scaler.box", 1, "a word too many"),
    ],
)
def test_a_stream_with_too_few_or_too_many_words_is_a_mismatch(stream, valid, message, tmp_path):
    tamperer = SimpleNamespace(add=lambda first, rows: rows[f"{stream}.valid"].fill(valid), close=lambda: None)
    with alignpool.open("sim", check=tmp_path / "wrong.vcd") as device:
        device.backend.recorder.listeners.insert(0, tamperer)
        with pytest.raises(Mismatch, match=message):
            dumps.avg_pool(device)


def test_a_hang_leaves_the_waveform_of_its_last_cycles(tmp_path):
    with alignpool.open("sim", check=tmp_path / "hang.vcd", patience=10) as device:
        with pytest.raises(DeviceError, match=r"hung.*hang\.vcd"):
            dumps.roi_align(device)
    assert "job.spent_on" in dumps.changes(tmp_path / "hang.vcd")


def run_cached_job(sim):
    sim.write(0, small_cached_case(np.random.default_rng(2), CACHED, Kind.ROI_ALIGN).before)
    sim.run(DESCRIPTOR)


@pytest.mark.parametrize(
    ("signal", "unit"),
    [
        ("sorter.input.key", "the box scheduler"),
        ("sorter.output.index", "the box sorter"),
        ("cache.lookup.hit", "the pixel cache"),
        ("across.input.lane_0", "the pixel cache"),
        ("read_aligner.request.beats", "the reader's beat finder"),
        ("read_aligner.output.lane_0", "the read aligner"),
        ("write_aligner.request.address", "the writer's beat finder"),
        ("writer.w.strobes", "the write aligner"),
    ],
)
def test_a_wrong_word_of_a_cached_job_names_its_unit(signal, unit, tmp_path):
    def flip(first, rows):
        rows[signal] ^= 1

    with closing(TracedBackend(CACHED, check=tmp_path / "wrong.vcd")) as sim:
        sim.recorder.listeners.insert(0, SimpleNamespace(add=flip, close=lambda: None))
        with pytest.raises(Mismatch) as caught:
            run_cached_job(sim)
    assert (caught.value.unit, caught.value.signal) == (unit, signal)


def test_every_stream_that_is_checked_is_probed_and_carries_words(tmp_path):
    with closing(TracedBackend(CACHED, waves=tmp_path / "job.fst")) as sim:
        run_cached_job(sim)
    signals = dumps.changes(tmp_path / "job.fst")
    assert all(len(signals[f"{stream}.valid"]) > 2 for stream in STREAMS)


def test_a_map_of_which_only_a_part_is_in_memory_is_checked_and_drawn(tmp_path):
    x = np.random.default_rng(0).integers(-128, 128, (1, 50, 84, 16), dtype=np.int8)
    options = {"check": tmp_path / "wrong.vcd", "report": tmp_path / "job.html", "memory_bytes": 1 << 13}
    with alignpool.open("sim", **options) as device:
        device.roi_align(x, [[60, 30, 66, 37]], 3, aligned=True)
    assert [path.name for path in tmp_path.iterdir()] == ["job.html"]
