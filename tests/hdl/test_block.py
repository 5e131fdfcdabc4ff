"""The whole RTL against the golden model, descriptor for descriptor. Every byte of memory is compared."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from alignpool.golden.block import run_chain
from alignpool.sim.backend import SimBackend
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Axis, Boxes, Job, Kind, Rounding, Tensor
from alignpool.spec.registers import Fault
from tests.hdl.builds import BUILDS
from tests.hdl.jobs import BOXES, DESCRIPTOR, TENSORS, random_job, store


def check(sim, memory):
    sim.write(0, memory)
    outcome, expected = sim.run(DESCRIPTOR), run_chain(sim.config, memory, DESCRIPTOR)
    assert (outcome.fault, outcome.bad_box) == (expected.fault, expected.bad_box)
    if not expected.fault:
        assert np.array_equal(sim.read(0, len(memory)), memory)
    return outcome


@pytest.mark.parametrize("stall", [0, 0.3])
@pytest.mark.parametrize(
    "config",
    [
        *(pytest.param(config, id=name) for name, config in BUILDS.items()),
        *(pytest.param(Config(lanes=lanes), id=str(lanes), marks=pytest.mark.slow) for lanes in (8, 32, 64)),
    ],
)
def test_random_jobs(config, stall):
    with closing(SimBackend(config, stall=stall)) as sim:
        for seed in range(60 if config.lanes > 8 else 150):
            assert check(sim, random_job(np.random.default_rng([seed, stall > 0]), config)[1]).fault == Fault.NONE


def dense_job(y, x, words, box=(), **fields):
    """A 4-lane job on noise, with both tensors dense."""
    pixel = 4 * words
    source = Tensor(address=TENSORS, pixel_stride=pixel, row_stride=x.size * pixel)
    target = Tensor(address=TENSORS + y.size * source.row_stride, pixel_stride=pixel, row_stride=x.outputs * pixel)
    defaults = {"tile": 16, "strip": 32, "low": 0x80, "high": 0x7F, "rescale": 1 << 14}
    job = Job(y=y, x=x, source=source, target=target, channels=pixel, items=1, **defaults | fields)
    memory = np.random.default_rng(0).integers(256, size=target.address + y.outputs * target.row_stride, dtype=np.uint8)
    store(memory, DESCRIPTOR, job.to_bytes())
    store(memory, BOXES, np.int32(box).tobytes())
    return memory


def window(size, kernel):
    return Axis(size=size, outputs=size - kernel + 1, step=1 << 23, extent=(kernel - 1) << 14, slide=1 < kernel <= 5)


@pytest.fixture(scope="module")
def sim():
    with closing(SimBackend(Config())) as backend:
        yield backend


@pytest.mark.parametrize(("strip", "fault"), [(32, Fault.NONE), (33, Fault.ILLEGAL_DESCRIPTOR)])
def test_a_strip_fills_the_line_buffers_and_no_more(sim, strip, fault):
    assert check(sim, dense_job(window(6, 3), window(40, 3), 16, strip=strip)).fault == fault


@pytest.mark.parametrize(("cells", "fault"), [(256, Fault.NONE), (257, Fault.ILLEGAL_DESCRIPTOR)])
@pytest.mark.parametrize("across", [False, True])
def test_an_average_takes_256_cells_and_no_more(sim, across, cells, fault):
    long = replace(window(300, 256), outputs=1, origin=(cells - 256) << 15, extent=(256 << 14) - 1)
    axes = (window(1, 1), long) if across else (long, window(1, 1))
    assert check(sim, dense_job(*axes, 1, average=True)).fault == fault


@pytest.mark.parametrize("samples", [32, 33, 256])
def test_max_mode_shortens_the_tile_for_a_bin_with_many_samples(sim, samples):
    boxes = Boxes(address=BOXES, x_scale=1 << 31, y_scale=1 << 31, x_samples=samples, y_samples=2, shift=16)
    axes = Axis(size=3, outputs=1), Axis(size=40, outputs=2)
    memory = dense_job(*axes, 16, [1, 0, 38, 2], kind=Kind.ROI_ALIGN, rounding=Rounding.RESCALE, boxes=boxes)
    assert check(sim, memory).fault == Fault.NONE


@pytest.mark.parametrize("stall", [0, 0.8])
def test_every_queue_fills_when_far_more_is_written_than_read(stall):
    boxes = Boxes(address=BOXES, x_scale=1 << 31, y_scale=1 << 31, x_samples=1, y_samples=1, shift=16)
    axes = Axis(size=9, outputs=64), Axis(size=40, outputs=32)
    memory = dense_job(
        *axes, 16, [0, 0, 40, 9], kind=Kind.ROI_ALIGN, rounding=Rounding.RESCALE, boxes=boxes, average=True
    )
    with closing(SimBackend(Config(), stall=stall)) as sim:
        assert check(sim, memory).words_written == 64 * 32 * 16


def test_a_sliding_window_reads_each_word_once(sim):
    outcome = check(sim, dense_job(window(20, 5), window(24, 5), 16, average=True))
    assert (outcome.words_read, outcome.words_written) == (21 + 20 * 24 * 16, 16 * 20 * 16)
