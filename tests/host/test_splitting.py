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


@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
@pytest.mark.parametrize(("shape", "size"), [((37, 41), (111, 190)), ((1, 4093), (2, 3001)), ((150, 130), (77, 61))])
def test_a_resize_has_the_same_weights_in_pieces(golden, mode, shape, size):
    x = np.random.default_rng(0).choice(np.int8([-128, 127]), (1, *shape, 1))
    # A finer output scale shows a weight that is off by one.
    keywords = {"mode": mode, "coordinates": "half_pixel", "input_scale": 16, "output_scale": 1}
    small = Device(Board(Config(), 4096))
    assert np.array_equal(small.resize(x, size, **keywords), golden.resize(x, size, **keywords))
    assert small.stats.jobs > 1


@pytest.mark.parametrize("draw", [draws.pool, draws.small_maps, draws.adaptive, draws.clip])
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


@pytest.mark.parametrize(
    ("call", "limit"),
    [
        (lambda d, n: d.avg_pool(np.ones((1, 1, n, 1), np.int8), (1, n)), 256),
        (lambda d, n: d.adaptive_max_pool(np.ones((1, n, 1, 1), np.int8), 1), 256),
        (lambda d, n: d.roi_align(np.ones((1, 4, 4, 1), np.int8), [[0, 0, 3, 3]], n, aligned=True), 64),
        (lambda d, n: d.roi_pool(np.ones((1, 1, 300, 1), np.int8), [[1, 0, n, 0]], 1), 256),
    ],
)
def test_a_build_without_long_windows_names_them(call, limit):
    short = alignpool.open("golden", config=Config(long_windows=False))
    assert call(short, limit).min() == 1
    with pytest.raises(InputError, match="lacks long_windows"):
        call(short, limit + 1)


@pytest.mark.parametrize("lacking", ["long_windows", "roi"])
def test_a_build_without_resize_names_the_cause(lacking):
    device = alignpool.open("golden", config=Config(**{lacking: False}))
    with pytest.raises(InputError, match=f"no resize, because it lacks {lacking}"):
        device.resize(np.ones((1, 2, 2, 1), np.int8), 4, coordinates="asymmetric")


def test_a_small_build_takes_any_stride_and_a_kernel_longer_than_its_map(golden):
    small, x = Device(Board(config.small(), 1 << 15)), draws.noise(np.random.default_rng(0), 1, 7, 700, 2)
    for keywords in [
        {"kernel": (1280, 3), "stride": (1280, 300), "ceil_mode": True},
        {"kernel": (40, 2), "padding": "same"},
    ]:
        assert np.array_equal(small.avg_pool(x, **keywords), golden.avg_pool(x, **keywords))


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
