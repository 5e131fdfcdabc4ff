"""Small memories and small builds give the bytes of the unsplit call."""

import numpy as np
import pytest

import alignpool
from alignpool import Config, Device, InputError
from alignpool.backends.golden import GoldenBackend
from alignpool.spec import config
from tests.operators import draws


class Board(GoldenBackend):
    """Starts full of noise, and counts what it is sent."""

    sent = 0

    def __init__(self, build, memory_bytes):
        super().__init__(build, memory_bytes)
        super().write(0, np.random.default_rng(0).integers(0, 256, self.memory_bytes, np.uint8))

    def write(self, address, data):
        assert address % self.config.lanes == 0 and address + len(data) <= self.memory_bytes
        self.sent += len(data)
        super().write(address, data)


@pytest.mark.parametrize("draw", draws.ALL)
def test_small_memory(golden, draw):
    small = Device(Board(Config(address_bits=16), 8192 if draw in (draws.roi, draws.multiscale) else 4096))
    for rng in draws.seeded(12):
        call = draw(rng)
        assert np.array_equal(call.on(small), call.on(golden)), call.keywords


@pytest.mark.parametrize("draw", [draws.pool, draws.adaptive, draws.clip])
def test_small_build(draw):
    small = Device(Board(config.small(), 1 << 15))
    for rng in draws.seeded(10):
        draw(rng, rescale=False).check(small)


@pytest.mark.parametrize("shape", [(40, 5, 8, 3), (1, 300, 8, 2), (1, 6, 300, 2), (1, 6, 8, 600)])
def test_past_each_limit_of_a_small_build(shape):
    for rng in draws.seeded(2):
        call = draws.windowed(rng, draws.noise(rng, *shape), (3, 3), (1, 2), (2, 3), rescale=False)
        call.check(Device(Board(config.small(), 1 << 16)))


def test_a_small_build_refuses_what_it_lacks():
    small, x = Device(Board(config.small(), 1 << 15)), np.zeros((1, 20, 20, 1), np.int8)
    for call in [
        lambda: small.roi_pool(x, [], 1),
        lambda: small.clip(x, output_zero_point=1),
        lambda: small.avg_pool(x, 17),
    ]:
        with pytest.raises(InputError):
            call()


@pytest.mark.parametrize("operator", ["roi_align", "roi_pool"])
def test_boxes_on_a_map_too_large_for_one_word_of_channels(golden, operator):
    rng = np.random.default_rng(0)
    x, corners = draws.noise(rng, 1, 100, 150, 6), rng.uniform(-15, [155, 105], (60, 2))
    operands = x, np.hstack([corners, corners + rng.uniform(0, 25, (60, 2))]), 3
    keywords = {"aligned": False} if operator == "roi_align" else {}
    result = getattr(Device(Board(Config(), 16384)), operator)(*operands, **keywords)
    assert np.array_equal(result, getattr(golden, operator)(*operands, **keywords))


def test_a_map_is_sent_once_for_all_its_boxes():
    board, x = Board(Config(), 32768), np.zeros((1, 32, 32, 64), np.int8)
    Device(board).roi_align(x, [[0, 0, 30, 30]] * 40, 7, aligned=True)
    assert board.sent < 1.2 * x.size


def test_what_cannot_fit_is_refused_before_anything_is_sent():
    board, x = Board(Config(), 8192), np.zeros((1, 100, 100, 4), np.int8)
    with pytest.raises(InputError, match=r"boxes\[1\]"):
        Device(board).roi_pool(x, [[0, 0, 2, 2], [0, 0, 99, 99]], 1)
    with pytest.raises(InputError, match="one window"):
        Device(board).avg_pool(x, 100)
    assert board.sent == 0


def test_the_rtl_reads_only_cells_that_were_sent(golden):
    with alignpool.open("sim", memory_bytes=8192) as small:
        for rng in draws.seeded(6):
            call = draws.roi(rng)
            assert np.array_equal(call.on(small), call.on(golden)), call.keywords
        x, corners = draws.noise(rng, 1, 100, 150, 4), rng.uniform(-15, [155, 105], (40, 2))
        operands = x, np.hstack([corners, corners + rng.uniform(0, 20, (40, 2))]), 3
        assert np.array_equal(small.roi_pool(*operands), golden.roi_pool(*operands))
        assert np.array_equal(small.roi_align(*operands, aligned=True), golden.roi_align(*operands, aligned=True))
