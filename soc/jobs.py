"""The firmware's jobs in Python: their seeded inputs, and the results that the golden model expects.

Each becomes a header, NAME_data.h, for firmware/NAME.c.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from litex.build.tools import write_to_file
from numpy.typing import NDArray

import alignpool

Array = NDArray[np.signedinteger]
_random = np.random.default_rng(0)


@dataclass(frozen=True)
class Job:
    name: str
    inputs: dict[str, Array]
    """By their names in C."""
    operator: Callable[..., Array]
    """Takes a device and the inputs."""

    def run(self, device: alignpool.Device) -> Array:
        return self.operator(device, *self.inputs.values())


def _tensor(height: int, width: int, channels: int) -> Array:
    return _random.integers(-128, 128, (1, height, width, channels), np.int8)


def _proposals() -> Array:
    """As a detector makes them: several for each of two objects, in no order, in whole pixels of a 512 × 384 image."""
    objects = np.tile([[48, 40, 240, 250], [270, 120, 470, 340]], (4, 1))
    return (objects + _random.integers(-30, 31, objects.shape)).astype(np.int32)


JOBS = [
    Job(
        "box_head",
        {"input": _tensor(24, 32, 64), "corners": _proposals()},
        lambda device, x, boxes: device.roi_align(x, boxes, 7, 1 / 16, 2, aligned=True),
    ),
    Job("pool", {"input": _tensor(33, 33, 24)}, lambda device, x: device.max_pool(x, 3, 2)),
    Job("resize", {"input": _tensor(14, 14, 32)}, lambda device, x: device.resize(x, 28, coordinates="half_pixel")),
]


def _c_array(name: str, array: Array) -> str:
    shape = "".join(f"[{size}]" for size in array.shape)
    values = str(array.tolist()).translate(str.maketrans("[]", "{}")).replace("}, ", "},\n")
    return f"static const {array.dtype}_t {name}{shape} __attribute__((aligned(128))) = {values};\n"


def write_sources(folder: Path, spoil: str | None) -> None:
    """`spoil` names a job whose result the firmware is to damage. A file that would not change is left alone."""
    with alignpool.open("golden") as golden:
        for job in JOBS:
            arrays = job.inputs | {"expected": job.run(golden)}
            write_to_file(folder / f"{job.name}_data.h", "".join(_c_array(*item) for item in arrays.items()))
    write_to_file(folder / "options.h", f'#define SPOILT_JOB "{spoil or ""}"\n')
