"""The host's choice of descriptors: what it costs, and that it moves no byte itself."""

import itertools

import numpy as np
import pytest

import alignpool
from alignpool import Config, Device
from alignpool.backends.golden import GoldenBackend
from alignpool.host import geometry, passes, plans
from alignpool.host.layout import dense
from alignpool.host.views import View
from alignpool.spec.descriptor import Job
from tests.operators import draws

SAME = {"stride": 1, "padding": "same"}

# name: the input's shape, the operator, its arguments, and the most cycles over those that its bytes need
COSTS = {
    "flat": ((2, 31, 29, 7), "clip", {}, 1.4),
    "packed": ((1, 90, 130, 1), "avg_pool", {"kernel": 2}, 1.5),
    "wide pixel": ((1, 70, 200, 1), "avg_pool", {"kernel": 3} | SAME, 4.2),
    "wide pixel, down only": ((1, 90, 70, 3), "avg_pool", {"kernel": (5, 1)} | SAME, 1.3),
    "wide pixel, then packed": ((1, 90, 130, 1), "max_pool", {"kernel": 3, "stride": 2, "padding": 1}, 3.8),
    "down, then across": ((1, 100, 90, 3), "adaptive_max_pool", {"output_size": 1}, 1.4),
    "transposed": ((1, 3000, 1, 16), "avg_pool", {"kernel": (3, 1)} | SAME, 1.1),
    "stacked": ((200, 4, 8, 16), "max_pool", {"kernel": 2}, 1.05),
    "running sum": ((1, 40, 50, 16), "avg_pool", {"kernel": 21} | SAME, 4),
    "chained": ((1, 40, 40, 32), "max_pool", {"kernel": 19} | SAME, 4),
    "chained, dilated": ((1, 50, 50, 16), "max_pool", {"kernel": 9, "dilation": 2} | SAME, 3.5),
    "resize": ((1, 17, 23, 32), "resize", {"output_size": (40, 61), "coordinates": "half_pixel"}, 1.1),
}


@pytest.fixture(scope="module")
def sim():
    with alignpool.open("sim", lanes=16) as opened:
        yield opened


@pytest.mark.parametrize("name", COSTS)
def test_no_cliff(sim, golden, name):
    shape, operator, keywords, most = COSTS[name]
    x = draws.noise(np.random.default_rng(0), *shape)
    result = getattr(sim, operator)(x, **keywords)
    assert np.array_equal(result, getattr(golden, operator)(x, **keywords))
    assert sim.stats.cycles <= most * max(x.size, result.size) / 16


@pytest.mark.parametrize("config", [Config(), Config(lanes=8, bus_bytes=4), Config(lanes=16), Config(lanes=32)])
def test_a_usual_pool_is_plain_and_a_search_finds_nothing_better(config, monkeypatch):
    usual = []
    windows = [(2, 2, 0), (3, 2, 1), (3, 1, 1), (5, 1, 2)]
    for (kernel, stride, padding), side, channels in itertools.product(windows, (13, 56, 224), (24, 64, 256)):
        rows, columns = geometry.sliding((side, side), kernel, stride, padding, 1, False, False)
        source, target = dense(0, (1, side, side, channels)), dense(1 << 24, (1, rows.outputs, rows.outputs, channels))
        usual.append(View(Job(), source, target, 1, channels, rows, columns))
    assert all(plans.is_plain(view, config) for view in usual)
    monkeypatch.setattr(plans, "is_plain", lambda *_: False)
    assert all(passes.plan(view, 1 << 25, 1 << 25, config).views == [view] for view in usual)


def test_dense_pixels_share_their_beats(sim):
    x = np.zeros((1, 40, 40, 3), np.int8)
    result = sim.max_pool(x, 2)
    assert x.size <= sim.stats.bytes_read <= x.size + 128
    assert result.size <= sim.stats.bytes_written == 16 * sim.stats.words_written <= 1.15 * result.size


class Recorder(GoldenBackend):
    def __init__(self, config):
        super().__init__(config, 1 << 22)
        self.written = []

    def write(self, address, data):
        self.written.append(data)
        super().write(address, data)


@pytest.mark.parametrize("draw", [draws.roi, draws.pool, draws.few_channels, draws.plane, draws.resize, draws.clip])
def test_the_backend_gets_the_callers_own_array(draw):
    for rng in draws.seeded(5):
        call, backend = draw(rng), Recorder(Config(lanes=16))
        call.on(Device(backend))
        x, uploaded = call.operands[0], backend.written[0]
        assert np.shares_memory(uploaded, x) and uploaded.size == x.size


BUILDS = {
    "wide": Config(lanes=64, bus_bytes=8, pixel_cache_bytes=1 << 16),
    "padded": Config(lanes=8, byte_addresses=False),
    "short fields": Config(taps=3, size_bits=8, channel_bits=8, item_bits=4, pixel_stride_bits=6, tile_bits=1),
}


@pytest.mark.parametrize("draw", draws.ALL)
def test_every_build_gives_the_same_bytes_from_its_own_plan(golden, draw):
    devices = [alignpool.open("golden", config=config) for config in BUILDS.values()]
    for rng in draws.seeded(4):
        call = draw(rng)
        expected = call.on(golden)
        assert all(np.array_equal(call.on(device), expected) for device in devices), call.keywords
