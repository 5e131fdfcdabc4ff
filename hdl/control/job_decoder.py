"""Decodes the running job, once for all units."""

from operator import attrgetter

from amaranth.build import Platform
from amaranth.hdl import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.lib.pipeline import delay
from alignpool.spec import bitfields, modes
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job


class JobDecoder(wiring.Component):
    """Evaluates the rules of `spec.modes`, which the golden model and the checker use too.

    Ports:
        descriptor: the fields, as the loader holds them.
        job: the same fields at once, and under `mode` each rule's value a cycle later.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__({"descriptor": In(layouts.descriptor_signature()), "job": Out(layouts.job_signature())})

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        for field in bitfields.fields(Job):
            m.d.comb += attrgetter(field.path)(self.job).eq(attrgetter(field.path)(self.descriptor))
        for name in layouts.JOB_MODES:
            rule = getattr(modes, name)(self.descriptor)
            m.d.comb += getattr(self.job.mode, name).eq(delay(m, rule, name=name))
        for name in layouts.BUILD_MODES:
            rule = getattr(modes, name)(self.descriptor, self._config)
            m.d.comb += getattr(self.job.mode, name).eq(delay(m, rule, name=name))
        for axis in modes.AXES:
            for name in layouts.AXIS_MODES:
                rule = getattr(modes, name)(self.descriptor, axis, self._config)
                m.d.comb += getattr(getattr(self.job.mode, axis), name).eq(delay(m, rule, name=f"{axis}_{name}"))
        return m
