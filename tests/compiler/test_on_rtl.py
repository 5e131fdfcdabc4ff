"""Compiled layers give the Python API's bytes on the RTL, through the driver's start and poll."""

import numpy as np
import pytest
from examples import report_tflite

from alignpool.spec.config import Config
from tests.compiler.firmware import Bench, Firmware
from tests.driver.library import Chain, Refused
from tests.model import exports

INT8, FINER, UINT8 = ("int8", 0.05, -7), ("int8", 0.02, 3), ("uint8", 0.05, 121)


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    """A layer of each kind, and for each way in which the host plans one."""
    net, folder = exports.box_head([3, 4, 5]), tmp_path_factory.mktemp("firmware")
    x, wide = net.input((2, 5, 9, 11), "int8"), net.input((1, 16, 20, 20), "uint8", "wide")
    rois = net.input(["rois", 5], name="rois")
    net.qdq("MaxPool", wide, UINT8, UINT8, name="passes", kernel_shape=[13, 13], pads=[6] * 4)
    net.qdq("MaxPool", x, INT8, FINER, name="phases", kernel_shape=[2, 3], dilations=[2, 2])
    net.qdq("AveragePool", x, INT8, FINER, name="edges", kernel_shape=[3, 3], pads=[1] * 4)
    net.add("MaxPool", net.input((1, 1, 8, 24), "int8", "plane"), name="packed", kernel_shape=[2, 2], strides=[2, 2])
    net.qdq("ReduceMean", net.input((2, 3, 300), "int8", "sound"), INT8, FINER, np.int64([2]), name="long")
    net.qdq("Resize", x, INT8, FINER, "", np.float32([1, 1, 1.7, 0.6]), name="bilinear", mode="linear")
    net.add("Resize", net.input((1, 3, 4, 5), name="reals"), "", np.float32([1, 1, 2, 2]), name="float")
    net.qdq("MaxRoiPool", x, INT8, INT8, rois, name="batch", pooled_shape=[2, 3], spatial_scale=2.0)
    return Firmware(net.save(folder), folder / "c")


@pytest.fixture
def bench(firmware):
    with Bench(firmware) as bench:
        yield bench


def test_each_layer(firmware, bench):
    assert len(firmware.layers) == 9
    assert firmware.layers[1]["compiled"]["scratch_bytes"] > 0
    for layer in firmware.layers:
        bench.compare(layer)


@pytest.mark.parametrize(("count", "counted"), [(0, None), (1, None), (9, 4)])
def test_the_firmware_gives_the_count_of_boxes(firmware, bench, count, counted):
    bench.compare(firmware.layers[0], count, counted)


def test_the_self_test(firmware, bench):
    assert bench.self_test() == ("ALIGNPOOL_OK", None)
    assert bench.self_test(spoil=True) == ("ALIGNPOOL_WRONG_RESULT", "/pooler")
    assert bench.self_test(size=firmware.self_test_bytes - 1)[0] == "ALIGNPOOL_BAD_ARGUMENT"


def test_the_u_net(tmp_path):
    firmware = Firmware(report_tflite.unet("int8").save(tmp_path / "unet.tflite"), tmp_path / "c")
    with Bench(firmware) as bench:
        for layer in firmware.layers:
            bench.compare(layer)
    assert len(firmware.layers) == 4


@pytest.mark.parametrize(
    ("config", "changes", "cause"),
    [
        (Config(lanes=8), {}, "another build"),
        (Config(pixel_cache_bytes=1 << 14), {}, "another build"),
        (Config(), {"output": 0x10000 + 4 * 64 * 64 - 1}, "overlaps"),
        (Config(), {"output": 0x50000 - 1}, "overlaps"),
        (Config(), {"output": 2**32 - 40}, "past the last address"),
        (Config(), {"boxes": 0x50002}, "aligned to 4"),
        (Config(), {"count": 1 << 18}, "too many boxes"),
    ],
)
def test_a_refusal_leaves_the_chain_as_it_was(firmware, config, changes, cause):
    buffers = {"inputs": [0x10000, 0x20000, 0x30000], "output": 0x40000, "boxes": 0x50000, "count": 2}
    chain = Chain(firmware.driver, config)
    with pytest.raises(Refused, match=cause):
        chain.add("add_layer", firmware[firmware.layers[0]], buffers | changes)
    assert (chain.c.count, chain.c.last_written) == (0, 0)


def test_the_bus_and_the_address_may_have_other_widths(firmware):
    chain = Chain(firmware.driver, Config(bus_bytes=16, address_bits=40), jobs=5)
    buffers = {"inputs": [0x10000, 0x20000, 0x30000], "output": 0x40000, "boxes": 0x50000, "count": 2}
    chain.add("add_layer", firmware[firmware.layers[0]], buffers)
    with pytest.raises(Refused, match="CHAIN_FULL"):
        chain.add("add_layer", firmware[firmware.layers[0]], buffers)
    assert [job.next for job in chain.jobs] == [128, 256, 0]
