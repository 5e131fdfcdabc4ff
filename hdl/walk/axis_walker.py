"""The walk along one axis: from a grid to the steps of a pass."""

from amaranth.build import Platform
from amaranth.hdl import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from alignpool.hdl import layouts
from alignpool.hdl.lib.pipeline import assign
from alignpool.hdl.walk import payloads
from alignpool.hdl.walk.cell_stepper import CellStepper
from alignpool.hdl.walk.span_clamp import SpanClamp
from alignpool.hdl.walk.span_generator import SpanGenerator
from alignpool.spec.config import Config
from alignpool.spec.modes import AxisName


class AxisWalker(wiring.Component):
    """RoiAlign's samples and a pool's windows are both spans of cells, so one walker serves every operator.

        start ─► span generator ─► span clamp ─► cell stepper ─► o

    The three stall together: when the stepper cannot take a span, all that is before it stands still.

    Ports:
        job: the running job.
        grid, blank: of the sweep. They must hold while the walker is `busy`.
        start: a walk. Walks follow each other with no gap.
        o: a step a cycle, from `latency` cycles after `start`.
        end_position: where the walk would go on. The next strip starts there.
        busy: a walk has been taken and has steps to come.
        overflow: a window has more cells than an average can count.
    """

    def __init__(self, config: Config, axis: AxisName) -> None:
        self._generator = SpanGenerator(config, axis)
        self._clamp = SpanClamp(config, axis)
        self._stepper = CellStepper(config, axis)
        self.latency = SpanGenerator.LATENCY + self._clamp.latency + CellStepper.LATENCY
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "grid": In(layouts.grid(config)),
                "blank": In(1),
                "start": In(stream.Signature(payloads.walk(config, axis))),
                "o": Out(stream.Signature(payloads.step(config, axis))),
                "end_position": Out(layouts.position(config)),
                "busy": Out(1),
                "overflow": Out(1),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.submodules.generator = generator = self._generator
        m.submodules.clamp = clamp = self._clamp
        m.submodules.stepper = stepper = self._stepper
        connect(m, flipped(self.job), clamp.job, stepper.job)
        connect(m, flipped(self.start), generator.start)
        connect(m, generator.o, clamp.i)
        connect(m, clamp.o, stepper.i)
        connect(m, stepper.o, flipped(self.o))
        m.d.comb += assign(generator, grid=self.grid, blank=self.blank)
        m.d.comb += stepper.samples_minus_1.eq(self.grid.samples_minus_1)
        m.d.comb += assign(
            self,
            end_position=generator.end_position,
            busy=generator.o.valid | clamp.busy | stepper.busy,
            overflow=stepper.overflow,
        )
        return m
