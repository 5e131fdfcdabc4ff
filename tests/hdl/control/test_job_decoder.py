from dataclasses import replace
from operator import attrgetter

import numpy as np

from alignpool.hdl import layouts
from alignpool.hdl.control.job_decoder import JobDecoder
from alignpool.spec import bitfields, modes
from alignpool.spec.descriptor import Job
from tests.hdl.bench import drive_descriptor, expect_pipeline, simulate
from tests.hdl.cases import NARROW
from tests.hdl.jobs import chance, random_job

CONFIG = NARROW
AXIS_RULES = [(axis, name) for axis in modes.AXES for name in layouts.AXIS_MODES]


def test_fields_pass_at_once_and_each_rule_follows_a_cycle_later():
    rng, unit, seen = np.random.default_rng(0), JobDecoder(CONFIG), []

    def cycles(ctx):
        for _ in range(100):
            job, _ = random_job(rng, CONFIG)
            if chance(rng, 0.3):  # windows that repeat, which not every length can slide over
                job = replace(job, y=replace(job.y, step=1 << 22), x=replace(job.x, step=1 << 22))
            drive_descriptor(ctx, unit.descriptor, job)
            for field in map(attrgetter, (field.path for field in bitfields.fields(Job))):
                assert ctx.get(field(unit.job)) == field(job)
            rules = [getattr(modes, name)(job) for name in layouts.JOB_MODES]
            rules += [getattr(modes, name)(job, CONFIG) for name in layouts.BUILD_MODES]
            seen.append(rules + [getattr(modes, name)(job, axis, CONFIG) for axis, name in AXIS_RULES])
            yield seen[-1]

    async def bench(ctx):
        bits = attrgetter(*layouts.JOB_MODES, *layouts.BUILD_MODES, *map(".".join, AXIS_RULES))(unit.job.mode)
        await expect_pipeline(ctx, cycles(ctx), 1, lambda: [ctx.get(bit) for bit in bits])

    simulate(unit, bench)
    assert all(set(values) == {False, True} for values in zip(*seen, strict=True))
