"""A call's descriptors as the Python host plans them, with each address counted from the start of its buffer."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from alignpool import Config, Device, InputError
from alignpool.backends.golden import GoldenBackend
from alignpool.host import arguments, factors, levels, passes, planner, regions, tiling
from alignpool.host.arguments import Codes
from alignpool.host.layout import Shape, dense
from alignpool.host.numerics import Common
from alignpool.host.views import View, moved
from alignpool.host.windows import Windows
from alignpool.model.operations import Call
from alignpool.spec import formats, legality
from alignpool.spec.descriptor import Boxes, Job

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


class _Planner(Device):
    """A device that checks a call as any other does, and then keeps its plan instead of running it."""

    plan: Plan

    def _run_windows(self, x: Codes, windows: list[Windows], job: Job, common: Common) -> Codes:
        config, (rows, columns), (items, _, _, channels) = self.config, windows, x.shape
        shape = (items, rows.outputs, columns.outputs, channels)
        starts = dict(zip((INPUT, OUTPUT, SCRATCH), accumulate([0, x.size, math.prod(shape)]), strict=True))
        room = (1 << config.offset_bits) - starts[SCRATCH]
        view = View(job, dense(0, x.shape), dense(starts[OUTPUT], shape), items, channels, rows, columns)
        if room < 0 or items >> config.item_bits or not (plan := passes.plan(view, starts[SCRATCH], room, config)):
            raise InputError(_TOO_LARGE)

        def buffer(address: int) -> str:
            return [name for name, start in starts.items() if start <= address][-1]

        jobs = []
        for part in plan.views:
            source, target = buffer(part.source.address), buffer(part.target.address)
            own = part._replace(source=moved(part.source, -starts[source]), target=moved(part.target, -starts[target]))
            jobs += [ReadyJob(job, source, target) for job in planner.window_jobs(own, config)]
        self.plan = Plan(jobs=jobs, input_shapes=[x.shape], output_shape=shape, scratch_bytes=plan.scratch_bytes)
        return arguments.result(shape, x.dtype, common["layout"])[0]

    def _run_boxes(
        self,
        x: Codes,
        pyramid: list[levels.Level],
        boxes: object,
        fields: Boxes,
        common: Common,
        canonical: float | None = None,
    ) -> Codes:
        if len(pyramid) > MAX_INPUTS:
            raise InputError(f"it has {len(pyramid)} maps; a compiled layer has at most {MAX_INPUTS}")
        if x.shape[3] >> self.config.channel_bits or len(x) > regions.MAX_IMAGES:
            raise InputError(_TOO_LARGE)
        shape, jobs = (1, pyramid[0].job.y.outputs, pyramid[0].job.x.outputs, x.shape[3]), []
        for level in levels.with_boxes(self.config, pyramid, boxes, fields, canonical)[0]:
            [number] = [number for number, given in enumerate(pyramid) if given.pixels is level.pixels]
            job = regions.box_job(level, dense(0, level.pixels.shape), dense(0, shape), boxes_address=0)
            job = tiling.for_boxes(replace(job, items=2), self.config)  # as for any count but one
            jobs.append(ReadyJob(replace(job, items=0), f"{INPUT} + {number}", OUTPUT))
        self.plan = Plan(
            jobs=jobs,
            input_shapes=[level.pixels.shape for level in pyramid],
            output_shape=shape,
            box_bytes=jobs[0].job.boxes.stride,
            box_fraction_bits=formats.BOX_FRACTION + factors.box_exponent(max(level.scale[0] for level in pyramid)),
        )
        return arguments.result((0, *shape[1:]), x.dtype, common["layout"])[0]


def plan(call: Call, dtype: str, config: Config) -> Plan:
    with _Planner(GoldenBackend(config, memory_bytes=0)) as device:
        maps = [np.empty(shape, dtype) for shape in call.input_shapes]  # never touched, so they take no memory
        replace(call, output_shape=None).run(device, maps, np.empty((0, 5)))
    if any(legality.objection(ready.job.to_bytes(), config) for ready in device.plan.jobs):
        raise InputError(_TOO_LARGE)
    return device.plan
