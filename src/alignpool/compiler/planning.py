"""A call's descriptors as the Python host plans them, with each address counted from the start of its buffer."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from alignpool import Config, InputError
from alignpool.host import factors, passes, planner, regions, tiling
from alignpool.host.layout import Shape, dense
from alignpool.host.operators import Operators
from alignpool.host.requests import BoxRequest, WindowRequest
from alignpool.host.views import View, moved
from alignpool.model.operations import Call
from alignpool.spec import formats, legality
from alignpool.spec.descriptor import Job

MAX_INPUTS = 8  # as in the driver's alignpool_compiled.h
INPUT, OUTPUT, SCRATCH = "INPUT", "OUTPUT", "SCRATCH"
_TOO_LARGE = "it is too large for one set of descriptors; the Python API runs it in parts"


class ReadyJob(NamedTuple):
    """A job, and the names of the buffers that it reads and writes. A box job lacks its boxes and their count."""

    job: Job
    source: str
    target: str


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Shapes are NHWC. With boxes, the output's shape is that of one box's result."""

    jobs: list[ReadyJob]
    input_shapes: list[Shape]
    output_shape: Shape
    scratch_bytes: int = 0
    box_bytes: int = 0
    box_fraction_bits: int = 0


@dataclass(frozen=True)
class _Planner:
    """The runner that gives a request's plan, and runs nothing."""

    config: Config

    def windows(self, request: WindowRequest) -> Plan:
        config, x, shape = self.config, request.source, request.result_shape
        items, _, _, channels = shape
        starts = dict(zip((INPUT, OUTPUT, SCRATCH), accumulate([0, x.size, math.prod(shape)]), strict=True))
        room = (1 << config.offset_bits) - starts[SCRATCH]
        tensors = dense(0, x.shape), dense(starts[OUTPUT], shape)
        view = View(request.template, *tensors, items, channels, request.rows, request.columns)
        if room < 0 or items >> config.item_bits or not (plan := passes.plan(view, starts[SCRATCH], room, config)):
            raise InputError(_TOO_LARGE)

        def buffer(address: int) -> str:
            return [name for name, start in starts.items() if start <= address][-1]

        jobs = []
        for part in plan.views:
            source, target = buffer(part.source.address), buffer(part.target.address)
            own = part._replace(source=moved(part.source, -starts[source]), target=moved(part.target, -starts[target]))
            jobs += [ReadyJob(job, source, target) for job in planner.window_jobs(own, config)]
        return Plan(jobs=jobs, input_shapes=[x.shape], output_shape=shape, scratch_bytes=plan.scratch_bytes)

    def boxes(self, request: BoxRequest) -> Plan:
        maps, shape = request.maps, (1, *request.result_shape[1:])
        if len(maps) > MAX_INPUTS:
            raise InputError(f"it has {len(maps)} maps; a compiled layer has at most {MAX_INPUTS}")
        if shape[3] >> self.config.channel_bits or len(maps[0].pixels) > regions.MAX_IMAGES:
            raise InputError(_TOO_LARGE)
        jobs = []
        for level in request.levels:
            [number] = [number for number, given in enumerate(maps) if given.pixels is level.pixels]
            job = regions.box_job(level, dense(0, level.pixels.shape), dense(0, shape), boxes_address=0)
            job = tiling.for_boxes(replace(job, items=2), self.config)  # as for any count but one
            jobs.append(ReadyJob(replace(job, items=0), f"{INPUT} + {number}", OUTPUT))
        return Plan(
            jobs=jobs,
            input_shapes=[level.pixels.shape for level in maps],
            output_shape=shape,
            box_bytes=jobs[0].job.boxes.stride,
            box_fraction_bits=formats.BOX_FRACTION + factors.box_exponent(max(level.scale[0] for level in maps)),
        )


def plan(call: Call, dtype: str, config: Config) -> Plan:
    maps = [np.empty(shape, dtype) for shape in call.input_shapes]  # never touched, so they take no memory
    planned = call.on(Operators(_Planner(config)), maps, np.empty((0, 5)))
    if any(legality.objection(ready.job.to_bytes(), config) for ready in planned.jobs):
        raise InputError(_TOO_LARGE)
    return planned
