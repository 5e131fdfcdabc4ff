"""The coordinate-scaling unit: from a raw box to the grids of its samples or bins, with no divider."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, enum, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.boxes.box_reader import box_port
from alignpool.hdl.boxes.factor_multiplier import FactorMultiplier
from alignpool.hdl.boxes.reciprocal_rom import ReciprocalRom, shift_select
from alignpool.hdl.lib.pipeline import assign, registered, zero_unless
from alignpool.spec import formats
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Kind
from alignpool.spec.formats import BOX_FRACTION, CORNER_FRACTION, POSITION_FRACTION, WEIGHT_FRACTION

CELL = 1 << CORNER_FRACTION
CORNER_BITS = 16 + CORNER_FRACTION
TO_POSITION = POSITION_FRACTION - CORNER_FRACTION
SETTLE = 3  # cycles for a side, or a factor from the ROM, to reach the multiplier


class Step(enum.Enum, shape=4):  # type: ignore[call-arg]
    """All steps from IMAGE to SPACING are one multiplication each; from COUNT on, by a factor from the ROM."""

    WAIT = 0
    LOAD = 1  # a word of the box
    SHIFT_UP = 2
    IMAGE = 3  # index × item stride
    CORNER = 4  # coordinate × spatial scale
    AREA = 5  # width × height
    COUNT = 6  # the ceiling of side × first factor
    BIN = 7  # side × first factor
    SPACING = 8  # bin size × 1 / samples, which makes the second factor
    WIDTH = 9
    LEVEL = 10
    GRID = 11
    OFFER = 12


def scaled_box(config: Config) -> data.StructLayout:
    """`image` is a word offset. A `blank` box gives real zero; one to `skip` belongs to another level's job."""
    grid = layouts.grid(config)
    return data.StructLayout({"y": grid, "x": grid, "image": config.word_address_bits, "blank": 1, "bad": 1, "skip": 1})


class CoordinateScalingUnit(wiring.Component):
    """Works through one box at a time on one shared multiplier: its image, its level, then each axis.

    The level is measured by the same steps as the axes, with a scale of one.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {"job": In(layouts.job_signature()), "box": In(box_port()), "o": Out(stream.Signature(scaled_box(config)))}
        )
        self.step = Signal(Step)
        self._across, self._measuring = Signal(name="across"), Signal(name="measuring")
        self._pooled = Signal(name="pooled", reset_less=True)

    def _of_axis(self, y: Any, x: Any) -> Any:
        return Mux(self._across, x, y)

    def _side(self, m: Module, low: Signal, high: Signal) -> tuple[Signal, Any]:
        """The side between two corners, `SETTLE` cycles later, and whether the box is inverted where it may not be."""
        rounds = self._pooled & ~self._measuring
        exact = registered(m, self._measuring | (self.job.boxes.aligned & ~self._pooled), "exact")
        difference = registered(m, high - low, "difference")
        too_short = ~exact & (difference[-1] | (~rounds & (difference[CORNER_FRACTION:] == 0)))
        kept = zero_unless(m, ~too_short, difference, "kept")
        whole = registered(m, too_short | rounds, "whole")
        guard = CELL >> formats.SIDE_GUARD
        addend = Mux(self.step == Step.COUNT, Mux(whole, CELL - guard, -guard), Mux(whole, CELL, 0))
        return registered(m, (kept + addend)[: CORNER_BITS + 1].as_signed(), "side"), exact & difference[-1]

    def _corner(self, scaled: Any) -> Any:
        """RoiPool rounds a corner to a cell, with ties away from zero."""
        tie = CELL >> formats.TIE_GUARD
        rounds = self._pooled & ~self._measuring
        corner = scaled[TO_POSITION:] + Mux(rounds, Mux(scaled[-1], CELL // 2 - tie, CELL // 2 + tie), 0)
        return Cat(Mux(rounds, 0, corner[:CORNER_FRACTION]), corner[CORNER_FRACTION:])

    def _grid(self, m: Module, low: Signal, step: Any, last_sample: Signal) -> Any:
        """A RoiAlign sample sits mid-step. A RoiPool bin is narrowed a little, so that rounding cannot move an edge."""
        grid = Signal(layouts.grid(self._config))
        pooled = self._pooled
        # Half a weight's LSB makes the walker's truncation round, which snaps a sample on the map's edge to it.
        nearest = CELL >> (WEIGHT_FRACTION + 1)
        lead = Mux(pooled, CELL >> formats.EDGE_GUARD, Mux(self.job.boxes.aligned, nearest - CELL // 2, nearest))
        start = registered(m, low + lead, "start")
        narrowed = step[POSITION_FRACTION - WEIGHT_FRACTION :] - (2 << (WEIGHT_FRACTION - formats.EDGE_GUARD))
        m.d.comb += assign(
            grid,
            origin=start.shift_left(TO_POSITION) + Mux(pooled, 0, step[1:]),
            step=step,
            extent=Mux(pooled, narrowed, (1 << WEIGHT_FRACTION) - 1),
            last_sample=Mux(pooled, 0, last_sample),
        )
        return grid

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, job, boxes, step = self._config, self.job, self.job.boxes, self.step
        across, measuring, pooled = self._across, self._measuring, self._pooled
        m.submodules.multiplier = multiplier = FactorMultiplier()
        m.submodules.rom = rom = ReciprocalRom(config.count_bits, formats.COORDINATE_RECIPROCAL_FRACTION)
        result = multiplier.result
        out = Signal(scaled_box(config), reset_less=True)
        word = Signal(signed(32), reset_less=True)
        shifts_left = Signal(len(boxes.shift), reset_less=True)
        low, high = (Signal(signed(CORNER_BITS + 1), name=name, reset_less=True) for name in ("low", "high"))
        width = Signal(32, reset_less=True)
        last_sample = Signal(config.count_bits, reset_less=True)
        index = Signal(range(5))
        far = Signal()
        side, inverted = self._side(m, low, high)
        m.d.sync += pooled.eq(job.kind == Kind.ROI_POOL)
        m.d.comb += [self.box.index.eq(index), self.o.payload.eq(out), self.o.valid.eq(step == Step.OFFER)]
        m.d.comb += self.box.release.eq(self.o.valid & self.o.ready)

        # Each multiplication's operands.
        last_bin = registered(m, (self._of_axis(job.y.outputs, job.x.outputs) - 1)[:6], "last_bin")
        m.d.comb += rom.last_count.eq(Mux(step == Step.SPACING, last_sample, last_bin))
        reciprocal = registered(m, rom.mantissa, "reciprocal")
        scale = registered(m, self._of_axis(boxes.y_scale, boxes.x_scale), "scale")
        scale = Mux(measuring, 1 << formats.SCALE_FRACTION, scale)
        divides = registered(m, step.as_value() >= Step.COUNT, "divides")
        is_image = registered(m, step == Step.IMAGE, "is_image")
        is_corner = registered(m, step == Step.CORNER, "is_corner")
        is_spacing = registered(m, step == Step.SPACING, "is_spacing")
        of_word = Mux(
            is_image, word[:16].shift_left(POSITION_FRACTION), word.shift_left(POSITION_FRACTION - BOX_FRACTION)
        )
        item_stride = job.source.item_stride[config.lane_bits :]
        m.d.comb += assign(
            multiplier,
            value=Mux(is_image | is_corner, of_word, Mux(is_spacing, result, side.shift_left(TO_POSITION))),
            factor=Mux(divides, reciprocal, Mux(is_corner, scale.shift_left(1), Mux(is_image, item_stride, width))),
            shift_select=registered(m, Mux(divides, shift_select(rom.last_count), 1), "shift_select"),
        )

        countdown = Signal(SETTLE + 1)
        m.d.sync += countdown.eq(countdown >> 1)
        m.d.comb += multiplier.start.eq(countdown[0] & (step != Step.WIDTH))

        def enter(following: Any, delay: int = SETTLE) -> None:
            m.d.sync += [step.eq(following), countdown.eq(1 << delay)]

        def load(*, on_x: Any, second: bool) -> None:
            m.d.sync += [step.eq(Step.LOAD), across.eq(on_x), far.eq(second)]
            m.d.sync += index.eq(Mux(on_x, 1 + 2 * second, 2 + 2 * second))

        def reject(condition: Any) -> None:
            with m.If(condition):
                m.d.sync += assign(out, bad=1, blank=1)

        grid = self._grid(m, low, result[: layouts.position(config).width], last_sample)
        fixed_samples = registered(m, self._of_axis(boxes.y_samples, boxes.x_samples), "fixed_samples")
        counts = registered(m, pooled | (fixed_samples == 0), "counts")
        on_level = registered(m, (result[:48] >= boxes.least_area) & (result[:48] < boxes.area_limit), "on_level")
        cells = result[POSITION_FRACTION:].as_signed()
        with m.Switch(step):
            with m.Case(Step.WAIT):
                m.d.sync += [*assign(out, image=0, blank=0, bad=0, skip=0), measuring.eq(boxes.levelled)]
                with m.If(self.box.valid):
                    load(on_x=0, second=False)
                    with m.If(boxes.indexed):
                        m.d.sync += index.eq(0)
            with m.Case(Step.LOAD):
                m.d.sync += [word.eq(self.box.word), shifts_left.eq(boxes.shift), step.eq(Step.SHIFT_UP)]
                with m.If(index == 0):
                    enter(Step.IMAGE, 1)
            with m.Case(Step.SHIFT_UP):
                limit = formats.MAX_COORDINATE << BOX_FRACTION
                reject((word[-1] != word[-2]) & ((shifts_left != 0) | (word != limit)))
                with m.If(shifts_left == 0):
                    enter(Step.CORNER, 1)
                with m.Else():
                    m.d.sync += [word.eq(word << 1), shifts_left.eq(shifts_left - 1)]
            with m.Case(Step.IMAGE), m.If(multiplier.done):
                reject(word[16:].any() | (word[:16] >= boxes.images))
                m.d.sync += out.image.eq(result)
                load(on_x=0, second=False)
            with m.Case(Step.CORNER), m.If(multiplier.done):
                # One cell of grace, so that the scale's rounding cannot push a box that is on the limit past it.
                reject((cells > formats.MAX_COORDINATE) | (cells < -formats.MAX_COORDINATE - 1))
                m.d.sync += [low.eq(high), high.eq(self._corner(result)), last_sample.eq(fixed_samples - 1)]
                with m.If(~far):
                    load(on_x=across, second=True)
                with m.Elif(measuring & ~across):
                    enter(Step.WIDTH)
                with m.Elif(measuring):
                    enter(Step.AREA)
                with m.Elif(counts):
                    enter(Step.COUNT)
                with m.Else():
                    enter(Step.BIN)
            with m.Case(Step.WIDTH), m.If(countdown[0]):
                reject(inverted)
                m.d.sync += width.eq(side[CORNER_FRACTION - BOX_FRACTION :])
                load(on_x=1, second=False)
            with m.Case(Step.AREA), m.If(multiplier.done):
                reject(inverted)
                m.d.sync += step.eq(Step.LEVEL)
            with m.Case(Step.LEVEL):
                m.d.sync += [measuring.eq(0), out.skip.eq(~on_level & ~out.bad), step.eq(Step.OFFER)]
                with m.If(on_level):
                    load(on_x=0, second=False)
            with m.Case(Step.COUNT), m.If(multiplier.done):
                reject(cells >= formats.MAX_SAMPLES)
                with m.If(cells < 0):
                    m.d.sync += out.blank.eq(1)
                m.d.sync += last_sample.eq(cells)
                enter(Step.BIN, 1)
            with m.Case(Step.BIN), m.If(multiplier.done):
                with m.If(pooled):
                    m.d.sync += step.eq(Step.GRID)
                with m.Else():
                    enter(Step.SPACING, 2)
            with m.Case(Step.SPACING), m.If(multiplier.done):
                m.d.sync += step.eq(Step.GRID)
            with m.Case(Step.GRID):
                reject(inverted)
                m.d.sync += [out.y.eq(out.x), out.x.eq(grid), step.eq(Step.OFFER)]
                with m.If(~across):
                    load(on_x=1, second=False)
            with m.Case(Step.OFFER), m.If(self.o.ready):
                m.d.sync += step.eq(Step.WAIT)
        return m
