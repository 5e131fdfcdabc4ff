"""Extended window jobs against plain integer arithmetic on the padded map."""

import time

import numpy as np
import pytest

from alignpool.golden.block import run_chain, tensor_view
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Extension, Job, Kind, Rounding, Tensor
from alignpool.spec.registers import Fault
from tests.hdl.jobs import wide_axis

CONFIG = Config()


def window(size, kernel, stride=1, padding=0):
    """An axis whose padding counts, and its extension."""
    outputs = (size + 2 * padding - kernel) // stride + 1
    grid = {"origin": -padding << 16, "step": stride << 32, "extent": (kernel - 1) << 14}
    return wide_axis(size=size, outputs=outputs, padding_after=padding, **grid)


def run(pixels, y, x, long_bins=True, **fields):
    """The result of a job on dense uint8 tensors at odd addresses, or its fault."""
    channels = pixels.shape[-1]
    source = Tensor(address=129, pixel_stride=channels, row_stride=pixels[0].size)
    target = Tensor(address=129 + pixels.size, pixel_stride=channels, row_stride=x[0].outputs * channels)
    job = Job(
        kind=Kind.EXTENDED_WINDOW,
        unsigned=True,
        count_padding=True,
        rounding=Rounding.FLOOR,
        tile=1,
        strip=1,
        channels=channels,
        items=1,
        y=y[0],
        x=x[0],
        source=source,
        target=target,
        high=255,
        extension=Extension(y=y[1], x=x[1], long_bins=long_bins),
        **fields,
    )
    memory = np.zeros(target.address + y[0].outputs * target.row_stride, np.uint8)
    memory[:128], memory[129 : target.address] = list(job.to_bytes()), pixels.ravel()
    return (
        run_chain(CONFIG, memory, 0).fault or tensor_view(memory, target, (1, y[0].outputs, x[0].outputs, channels))[0]
    )


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize(
    ("down", "across"),
    [
        ((20, 7, 1, 3), (33, 31, 1, 15)),
        ((320, 320, 1, 0), (320, 320, 1, 0)),
        ((1, 1, 1, 0), (4096, 1500, 700, 600)),
        ((9, 4096, 1025, 3000), (30, 17, 5, 20)),
    ],
)
def test_long_windows_are_exact(down, across, average):
    pixels = np.random.default_rng(0).integers(256, size=(down[0], across[0], 3), dtype=np.uint8)
    padded = np.pad(pixels, [(down[3],) * 2, (across[3],) * 2, (0, 0)], constant_values=77)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (down[1], across[1]), (0, 1))[:: down[2], :: across[2]]
    expected = windows.sum((3, 4)) // (down[1] * across[1]) if average else windows.max((3, 4))
    assert np.array_equal(run(pixels, window(*down), window(*across), average=average, input_zero_point=77), expected)


def test_the_largest_total_does_not_overflow():
    assert run(np.full((4096, 4096, 1), 255, np.uint8), window(4096, 4096), window(4096, 4096), average=True) == 255


@pytest.mark.parametrize(("long_bins", "most"), [(False, 256), (True, 4096)])
def test_an_average_takes_its_most_cells_and_no_more(long_bins, most):
    pixels = np.zeros((1, most, 1), np.uint8)
    assert run(pixels, window(1, 1), window(most, most), long_bins, average=True).size == 1
    longer = wide_axis(size=most, outputs=1, origin=-1 << 15, extent=(most << 14) - 1)
    assert run(pixels, window(1, 1), longer, long_bins, average=True) is Fault.ILLEGAL_DESCRIPTOR


@pytest.mark.parametrize("average", [False, True])
def test_time_does_not_grow_with_the_kernel(average):
    pixels, seconds = np.zeros((300, 300, 32), np.uint8), []
    for kernel in (15, 151):
        start = time.process_time()
        run(pixels, window(300, kernel, 1, kernel // 2), window(300, kernel, 1, kernel // 2), average=average)
        seconds.append(time.process_time() - start)
    assert seconds[1] < 6 * seconds[0]
