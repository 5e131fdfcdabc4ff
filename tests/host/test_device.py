import numpy as np
import pytest

import alignpool
from alignpool.backends.golden import GoldenBackend
from alignpool.spec.backend import Outcome
from alignpool.spec.registers import Fault

PLANE = np.zeros((1, 32, 32, 1), np.int8)


@pytest.mark.parametrize("outcome", [Outcome(fault=Fault.READ_ERROR), Outcome(bad_box=True)])
def test_a_fault_is_a_device_error(outcome):
    backend = GoldenBackend(alignpool.Config())
    backend.run = lambda descriptor: outcome
    with pytest.raises(alignpool.DeviceError):
        alignpool.Device(backend).clip(PLANE)


def test_misuse():
    with alignpool.open("golden") as device, pytest.raises(TypeError, match="activaton"):
        device.clip(PLANE, activaton="relu")
    with alignpool.open("golden", check=False) as device, pytest.raises(TypeError, match="stride"):
        device.clip(PLANE, stride=2)
    with pytest.raises(alignpool.DeviceError, match="closed"):
        device.clip(PLANE)
    for options in [{"lanes": 5}, {"waves": "out.vcd"}, {"config": 4}]:
        with pytest.raises(alignpool.InputError, match=next(iter(options))):
            alignpool.open("golden", **options)


def test_a_pyramid_of_one_map_takes_lists_of_one(golden):
    keywords = {"aligned": True, "input_scale": [0.5], "input_zero_point": [-8], "output_scale": 1}
    assert golden.multiscale_roi_align([PLANE], [[0, 0, 4, 4]], 1, [1], **keywords).item() == -4


def test_a_pyramid_names_the_scale_that_refuses_a_box(golden):
    with pytest.raises(alignpool.InputError, match="largest of spatial_scales"):
        golden.multiscale_roi_align([PLANE, PLANE], [[0, 0, 10000, 10000]], 2, [2, 1 / 64], aligned=True)


def test_a_result_larger_than_any_memory_is_refused(golden):
    with pytest.raises(alignpool.InputError, match="memory"):
        golden.adaptive_max_pool(np.broadcast_to(np.int8(0), (1 << 20, 1, 1, 8192)), 4096)


def test_every_lane_works_on_one_channel():
    with alignpool.open("sim") as sim:
        sim.max_pool(PLANE, 2)
        assert (sim.stats.jobs, sim.stats.words_written) == (1, 16 * 16 // 4)
        sim.clip(PLANE)
        assert (sim.stats.jobs, sim.stats.words_written) == (1, 32 * 32 // 4)


@pytest.mark.parametrize(("kernel", "jobs"), [(5, 1), (9, 2), (13, 1 + 2 * 2)])
def test_a_long_maximum_is_chained(golden, kernel, jobs):
    golden.max_pool(np.zeros((1, 20, 20, 32), np.int8), kernel, 1, "same")
    assert golden.stats.jobs == jobs


@pytest.mark.parametrize("ends", [(-1, 3), (2, 9), (-5, -4), (0, 0)])
@pytest.mark.parametrize("zero_point", [None, 0, -7])
def test_dequantize_undoes_quantize(ends, zero_point):
    x = np.linspace(*ends, 1000)
    codes, scale, zero_point = alignpool.quantize(x, zero_point=zero_point)
    assert np.abs(alignpool.dequantize(codes, scale, zero_point) - x).max() <= 0.501 * scale
    assert not x.any() or codes.min() == -128 or codes.max() == 127


def test_quantize_with_a_scale():
    assert alignpool.quantize([0.25, 0.75, -1e30, 99], 0.5)[0].tolist() == [0, 2, -128, 127]
    with pytest.raises(alignpool.InputError, match="NaN"):
        alignpool.quantize([np.nan], 0.5)


@pytest.mark.parametrize("name", ["golden", "sim", "loop://"])
@pytest.mark.parametrize(("lanes", "config"), [(16, alignpool.Config(taps=3)), (4, alignpool.Config(lanes=16))])
def test_lanes_that_contradict_the_config_are_refused(name, lanes, config):
    with pytest.raises(alignpool.InputError, match=f"lanes is {lanes} but config has {config.lanes}"):
        alignpool.open(name, lanes=lanes, config=config)


def test_lanes_come_from_either_argument():
    wide = alignpool.Config(lanes=16)
    for options in [{"lanes": 16}, {"config": wide}, {"lanes": 16, "config": wide}]:
        assert alignpool.open("golden", **options).config == wide
