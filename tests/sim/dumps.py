"""Reads a waveform with wellen, the library that Surfer uses, and gives the operators that the tests run."""

import numpy as np
import pywellen

FEATURES = np.random.default_rng(0).integers(-128, 128, (1, 12, 14, 7), dtype=np.int8)
BOXES = np.array([[1.2, 0.5, 9.1, 8.0], [-3.0, 4.0, 6.5, 13.5], [5.0, 2.25, 13.0, 7.5]])


def roi_align(device):
    return device.roi_align(FEATURES, BOXES, 3, sampling_ratio=2, aligned=True)


def avg_pool(device):
    return device.avg_pool(FEATURES, 3, 1)


def changes(path):
    """For each signal, its (cycle, value) pairs."""
    return {variable.full_name: list(variable.signal) for variable in pywellen.Waveform(str(path)).all_vars()}


def columns(path, cycles):
    """For each signal, its value in each of those cycles."""
    result = {}
    for name, pairs in changes(path).items():
        times, values = zip(*pairs, strict=True)
        result[name] = np.array(values)[np.searchsorted(times, cycles, "right") - 1]
    return result
