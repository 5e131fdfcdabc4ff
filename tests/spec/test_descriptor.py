from dataclasses import replace

import numpy as np
import pytest

from alignpool.spec import bitfields, legality, registers
from alignpool.spec.config import Config, small
from alignpool.spec.descriptor import Axis, Boxes, Job, Kind, Rounding, Tensor
from tests.hdl.jobs import random_job

AXIS = Axis(size=4, outputs=2)
LEGAL = Job(tile=1, strip=1, channels=1, y=AXIS, x=AXIS)
ALIGN = replace(LEGAL, kind=Kind.ROI_ALIGN, rounding=Rounding.RESCALE)


def test_a_descriptor_survives_its_bytes():
    for seed in range(50):
        job = random_job(np.random.default_rng(seed), Config())[0]
        assert Job.from_bytes(job.to_bytes()) == job


@pytest.mark.parametrize(
    "job", [Job(tile=256), Job(tile=-1), Job(x=Axis(origin=2**31)), Job(x=Axis(origin=-(2**31) - 1))]
)
def test_a_value_never_wraps_into_its_field(job):
    with pytest.raises(OverflowError, match="does not fit"):
        job.to_bytes()


@pytest.mark.parametrize("job", [LEGAL, ALIGN, replace(LEGAL, x=replace(AXIS, size=4096, slide=True, extent=4 << 14))])
def test_legal_descriptors(job):
    assert legality.objection(job.to_bytes(), Config()) is None


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (replace(LEGAL, tile=0), "tile"),
        (replace(LEGAL, tile=17), "tile"),
        (replace(LEGAL, channels=0), "channels"),
        (replace(LEGAL, low=1, high=0xFF), "low is above high"),
        (replace(LEGAL, packed=True, tile=9), "packed"),
        (replace(LEGAL, x=replace(AXIS, size=4097)), "x.size"),
        (replace(LEGAL, y=replace(AXIS, outputs=0)), "y.outputs"),
        (replace(LEGAL, x=replace(AXIS, slide=True, extent=(4 << 14) + 1)), "x.slide"),
        (replace(LEGAL, x=replace(AXIS, padding_after=1)), "x.padding_after"),
        (replace(LEGAL, target=Tensor(pixel_stride=1 << 20)), "target.pixel_stride"),
        (replace(LEGAL, next=64), "next"),
        (replace(ALIGN, x=replace(AXIS, outputs=257)), "x.outputs"),
        (replace(ALIGN, boxes=Boxes(y_samples=257)), "samples"),
        (replace(ALIGN, boxes=Boxes(address=2)), "boxes.address"),
        (replace(ALIGN, rounding=Rounding.FLOOR), "must rescale"),
        (replace(ALIGN, kind=Kind.ROI_POOL, average=True), "cannot average"),
    ],
)
def test_illegal_descriptors(job, cause):
    assert cause in legality.objection(job.to_bytes(), Config())


@pytest.mark.parametrize("config", [Config(lanes=64), small()])
def test_the_capability_registers_describe_the_build(config):
    read_back = [bitfields.unpack(type(record), bitfields.pack(record)) for record in registers.capabilities(config)]
    assert replace(registers.configuration(*read_back), max_burst=config.max_burst) == config
