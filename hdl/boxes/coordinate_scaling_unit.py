"""The coordinate-scaling unit: from a raw box to the grids of its samples or bins, with no divider."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Signal, Value, ValueLike, signed
from amaranth.lib import data, enum, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from alignpool.hdl import layouts
from alignpool.hdl.boxes.box_reader import BoxWord, box_port
from alignpool.hdl.boxes.factor_multiplier import FactorMultiplier
from alignpool.hdl.boxes.reciprocal_rom import ReciprocalRom, shift_select
from alignpool.hdl.lib.compare import less_than
from alignpool.hdl.lib.pipeline import assign, delay, delay_or_zero, fired
from alignpool.spec import formats
from alignpool.spec.config import Config
from alignpool.spec.formats import BOX_FRACTION, CORNER_FRACTION, POSITION_FRACTION, WEIGHT_FRACTION

CELL = 1 << CORNER_FRACTION
CORNER_BITS = 16 + CORNER_FRACTION
TO_POSITION = POSITION_FRACTION - CORNER_FRACTION
AREA_BITS = 48
SAMPLE_BITS = exact_log2(formats.MAX_SAMPLES)
WINDOW_BITS = exact_log2(formats.MAX_LONG_WINDOW)

# Cycles from entering a step until its operands have reached the multiplier. The multiplier's contract checks them.
SELECT_CYCLES = 1  # an operand that is ready, and has only to be selected
ROM_CYCLES = 2  # a factor from the ROM
SIDE_CYCLES = 3  # a side, from its two corners


class Step(enum.Enum, shape=4):  # type: ignore[call-arg]
    """All steps from IMAGE to SPACING are one multiplication each; from COUNT on, by a factor from the ROM."""

    WAIT = 0
    LOAD = 1  # a word of the box
    SHIFT_UP = 2  # four bits or one a cycle, until it has 16 fraction bits
    IMAGE = 3  # index × item stride
    CORNER = 4  # coordinate × spatial scale
    AREA = 5  # width × height
    COUNT = 6  # the ceiling of side × first factor: the samples in a bin
    BIN = 7  # side × first factor: a bin's size
    SPACING = 8  # bin size × 1 / samples, which makes the second factor
    HEIGHT = 9  # keep the height for AREA
    LEVEL = 10  # compare the area with the job's bounds
    GRID = 11  # store the axis' result
    OFFER = 12


def scaled_box(config: Config) -> data.StructLayout:
    cell = layouts.cell(config).width
    centre = {"y": cell, "x": cell, "image": formats.SORT_IMAGE_BITS} if config.pixel_cache_bytes else {}
    return data.StructLayout(
        {
            "y": layouts.grid(config),
            "x": layouts.grid(config),
            "image_offset": layouts.address_bits(config),
            "centre": data.StructLayout(centre),  # for the box sorter
            "blank": 1,  # its result is real zero
            "bad": 1,  # because it is past a limit
            "skip": 1,  # it belongs to another level's job
        }
    )


class CoordinateScalingUnit(wiring.Component):
    """Works through one box at a time on one shared multiplier: its image, its level, then each axis.

        WAIT
        LOAD, IMAGE                                           if the boxes are indexed
        corners down, HEIGHT, corners across, AREA, LEVEL     if the job is one level; another's box goes to OFFER
        corners down,   [COUNT,] BIN, [SPACING,] GRID         COUNT unless the samples are fixed; SPACING in RoiAlign
        corners across, [COUNT,] BIN, [SPACING,] GRID
        OFFER

    "corners" is LOAD, SHIFT_UP, CORNER for the near corner and again for the far one. To measure a box for its level,
    they run with a scale of one.

    Ports:
        job: the running job.
        level_known: the box is on the job's level, so it is not measured.
        box: the raw box, which is released when `o` is taken.
        o: its grids.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "level_known": In(1),
                "box": In(box_port()),
                "o": Out(stream.Signature(scaled_box(config))),
            }
        )
        self.step = Signal(Step)
        self.across = Signal()  # the axis that is being worked on
        self.measuring = Signal()  # the corners are for the area, not for a grid
        self.word = Signal(signed(32), reset_less=True)
        self.near_corner = Signal(signed(CORNER_BITS + 1), reset_less=True)
        self.far_corner = Signal(signed(CORNER_BITS + 1), reset_less=True)
        self.height = Signal(32, reset_less=True)
        self.samples_minus_1 = Signal(config.count_bits, reset_less=True)

    def _of_axis(self, y: Value, x: Value) -> Value:
        return Mux(self.across, x, y)

    @property
    def _rounds_corners(self) -> Value:
        return self.job.mode.rounds_corners & ~self.measuring

    def _corner(self, scaled: Value) -> Value:
        """A scaled coordinate as a corner. RoiPool rounds it to a cell, with ties away from zero."""
        tie, rounds = CELL >> formats.TIE_GUARD, self._rounds_corners
        corner = scaled[TO_POSITION:] + Mux(rounds, Mux(scaled[-1], CELL // 2 - tie, CELL // 2 + tie), 0)
        return Cat(Mux(rounds, 0, corner[:CORNER_FRACTION]), corner[CORNER_FRACTION:])

    def _side(self, m: Module) -> tuple[Signal, Value]:
        """The side, `SIDE_CYCLES` after its corners, and whether the box is inverted where it may not be.

        An aligned side is the corners' difference. An unaligned one is at least a cell, and RoiPool's is a cell more.
        """
        rounds = self._rounds_corners
        is_difference = delay(m, self.measuring | (self.job.boxes.aligned & ~self.job.mode.rounds_corners))
        difference = delay(m, self.far_corner - self.near_corner)
        too_short = ~is_difference & (difference[-1] | (~rounds & (difference[CORNER_FRACTION:] == 0)))
        kept_difference = delay_or_zero(m, difference, keep=~too_short)
        adds_cell = delay(m, too_short | rounds)
        guard = CELL >> formats.SIDE_GUARD
        addend = Mux(self.step == Step.COUNT, Mux(adds_cell, CELL - guard, -guard), Mux(adds_cell, CELL, 0))
        side = delay(m, (kept_difference + addend)[: CORNER_BITS + 1].as_signed())
        return side, is_difference & difference[-1]

    def _grid(self, m: Module, spacing: Value) -> data.View:
        """A RoiAlign sample sits mid-step. A RoiPool bin is narrowed a little, so that rounding cannot move an edge."""
        grid = Signal(layouts.grid(self._config))
        is_pool = self.job.mode.rounds_corners
        # Half a weight's LSB makes the walker's truncation round, which snaps a sample on the map's edge to it.
        nearest = CELL >> (WEIGHT_FRACTION + 1)
        nudge = Mux(is_pool, CELL >> formats.EDGE_GUARD, Mux(self.job.boxes.aligned, nearest - CELL // 2, nearest))
        edge = delay(m, self.near_corner + nudge)
        narrowed = spacing[POSITION_FRACTION - WEIGHT_FRACTION :] - (2 << (WEIGHT_FRACTION - formats.EDGE_GUARD))
        m.d.comb += assign(
            grid,
            origin=edge.shift_left(TO_POSITION) + Mux(is_pool, 0, spacing[1:]),
            step=spacing,
            extent=Mux(is_pool, narrowed, (1 << WEIGHT_FRACTION) - 1),
            samples_minus_1=Mux(is_pool, 0, self.samples_minus_1),
        )
        return grid

    def _select_operands(self, m: Module, multiplier: FactorMultiplier, side: Signal) -> None:
        """The value and the factor of each step that multiplies."""
        config, job, step = self._config, self.job, self.step
        m.submodules.rom = rom = ReciprocalRom(config.count_bits, formats.COORDINATE_RECIPROCAL_FRACTION)
        bin_bits = (formats.MAX_BINS - 1).bit_length()
        bins_minus_1 = delay(m, (self._of_axis(job.y.outputs, job.x.outputs) - 1)[:bin_bits])
        m.d.comb += rom.count_minus_1.eq(Mux(step == Step.SPACING, self.samples_minus_1, bins_minus_1))
        reciprocal = delay(m, rom.mantissa)
        spatial_scale = delay(m, self._of_axis(job.boxes.y_scale, job.boxes.x_scale))
        scale = Mux(self.measuring, 1 << formats.SCALE_FRACTION, spatial_scale).shift_left(1)
        item_stride = layouts.address(job.source.item_stride, config)

        divides = delay(m, step.as_value() >= Step.COUNT)
        is_image = delay(m, step == Step.IMAGE)
        is_corner = delay(m, step == Step.CORNER)
        is_spacing = delay(m, step == Step.SPACING)
        image = self.word[:16].shift_left(POSITION_FRACTION)
        coordinate = self.word.shift_left(POSITION_FRACTION - BOX_FRACTION)
        length = Mux(is_spacing, multiplier.result, side.shift_left(TO_POSITION))
        factor_shift = delay(m, Mux(divides, shift_select(rom.count_minus_1), 1))
        m.d.comb += assign(
            multiplier,
            value=Mux(is_image | is_corner, Mux(is_image, image, coordinate), length),
            factor=Mux(divides, reciprocal, Mux(is_corner, scale, Mux(is_image, item_stride, self.height))),
            shift_select=factor_shift,
        )

    def _locate(self, m: Module, centre: data.View) -> None:
        """The cell midway between the corners' own cells, and the image."""
        with m.If(self.step == Step.WAIT):
            m.d.sync += centre.image.eq(0)
        with m.If(self.step == Step.IMAGE):
            m.d.sync += centre.image.eq(self.word)
        with m.If(self.step == Step.GRID):
            middle = (self.near_corner[CORNER_FRACTION:] + self.far_corner[CORNER_FRACTION:])[1:]
            m.d.sync += [centre.y.eq(centre.x), centre.x.eq(middle)]

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, boxes, step, word = self._config, self.job.boxes, self.step, self.word
        across, measuring, is_pool = self.across, self.measuring, self.job.mode.rounds_corners
        m.submodules.multiplier = multiplier = FactorMultiplier()
        side, inverted = self._side(m)
        self._select_operands(m, multiplier, side)
        result = multiplier.result
        whole_result = result[POSITION_FRACTION:].as_signed()
        grid = self._grid(m, result[: layouts.position(config).width])
        fixed_samples = delay(m, self._of_axis(boxes.y_samples, boxes.x_samples))
        counts_samples = delay(m, is_pool | (fixed_samples == 0))
        area = result[:AREA_BITS]
        on_level = delay(m, ~less_than(area, boxes.least_area) & less_than(area, boxes.area_limit))

        scaled = Signal(scaled_box(config), reset_less=True)
        if config.pixel_cache_bytes:
            self._locate(m, scaled.centre)
        shifts_left = Signal(len(boxes.shift), reset_less=True)
        at_far_corner = Signal()
        settling = Signal(SIDE_CYCLES + 1)  # a bit that moves down to 0 as a step's operands arrive
        m.d.sync += settling.eq(settling >> 1)
        m.d.comb += multiplier.start.eq(settling[0] & (step != Step.HEIGHT))
        m.d.comb += [self.o.payload.eq(scaled), self.o.valid.eq(step == Step.OFFER), self.box.release.eq(fired(self.o))]

        def enter(following: ValueLike, settle_cycles: int) -> None:
            m.d.sync += [step.eq(following), settling.eq(1 << settle_cycles)]

        def load_corner(*, on_x: ValueLike, far: bool) -> None:
            x, y = (BoxWord.X2, BoxWord.Y2) if far else (BoxWord.X1, BoxWord.Y1)
            m.d.sync += [step.eq(Step.LOAD), across.eq(on_x), at_far_corner.eq(far), self.box.index.eq(Mux(on_x, x, y))]

        def reject_if(condition: Value) -> None:
            with m.If(condition):
                m.d.sync += assign(scaled, bad=1, blank=1)

        with m.Switch(step):
            with m.Case(Step.WAIT):
                m.d.sync += assign(scaled, image_offset=0, blank=0, bad=0, skip=0)
                m.d.sync += measuring.eq(boxes.levelled & ~self.level_known)
                with m.If(self.box.valid):
                    load_corner(on_x=0, far=False)
                    with m.If(boxes.indexed):
                        m.d.sync += self.box.index.eq(BoxWord.IMAGE)
            with m.Case(Step.LOAD):
                m.d.sync += [word.eq(self.box.word), shifts_left.eq(boxes.shift), step.eq(Step.SHIFT_UP)]
                with m.If(self.box.index == BoxWord.IMAGE):
                    enter(Step.IMAGE, SELECT_CYCLES)
            with m.Case(Step.SHIFT_UP):
                limit = formats.MAX_COORDINATE << BOX_FRACTION
                reject_if((word[-1] != word[-2]) & ((shifts_left != 0) | (word != limit)))
                with m.If(shifts_left == 0):
                    enter(Step.CORNER, SELECT_CYCLES)
                with m.Elif(shifts_left[2:].any()):
                    reject_if(word[-5:].any() & ~word[-5:].all())
                    m.d.sync += [word.eq(word.shift_left(4)), shifts_left.eq(shifts_left - 4)]
                with m.Else():
                    m.d.sync += [word.eq(word << 1), shifts_left.eq(shifts_left - 1)]
            with m.Case(Step.IMAGE), m.If(multiplier.done):
                reject_if(word[16:].any() | ~less_than(word[:16], boxes.images))
                m.d.sync += scaled.image_offset.eq(result)
                load_corner(on_x=0, far=False)
            with m.Case(Step.CORNER), m.If(multiplier.done):
                # One cell of grace, so that the scale's rounding cannot push a box that is on the limit past it.
                reject_if((whole_result > formats.MAX_COORDINATE) | (whole_result < -formats.MAX_COORDINATE - 1))
                m.d.sync += [self.near_corner.eq(self.far_corner), self.far_corner.eq(self._corner(result))]
                m.d.sync += self.samples_minus_1.eq(fixed_samples - 1)
                with m.If(~at_far_corner):
                    load_corner(on_x=across, far=True)
                with m.Elif(measuring & ~across):
                    enter(Step.HEIGHT, SIDE_CYCLES)
                with m.Elif(measuring):
                    enter(Step.AREA, SIDE_CYCLES)
                with m.Elif(counts_samples):
                    enter(Step.COUNT, SIDE_CYCLES)
                with m.Else():
                    enter(Step.BIN, SIDE_CYCLES)
            with m.Case(Step.HEIGHT), m.If(settling[0]):
                reject_if(inverted)
                m.d.sync += self.height.eq(side[CORNER_FRACTION - BOX_FRACTION :])
                load_corner(on_x=1, far=False)
            with m.Case(Step.AREA), m.If(multiplier.done):
                reject_if(inverted)
                m.d.sync += step.eq(Step.LEVEL)
            with m.Case(Step.LEVEL):
                m.d.sync += [measuring.eq(0), scaled.skip.eq(~on_level & ~scaled.bad), step.eq(Step.OFFER)]
                with m.If(on_level):
                    load_corner(on_x=0, far=False)
            with m.Case(Step.COUNT), m.If(multiplier.done):
                reject_if(
                    ~whole_result[-1] & Mux(is_pool, whole_result[WINDOW_BITS:], whole_result[SAMPLE_BITS:]).any()
                )
                with m.If(whole_result[-1]):
                    m.d.sync += scaled.blank.eq(1)
                m.d.sync += self.samples_minus_1.eq(whole_result)
                enter(Step.BIN, SELECT_CYCLES)
            with m.Case(Step.BIN), m.If(multiplier.done):
                with m.If(is_pool):
                    m.d.sync += step.eq(Step.GRID)
                with m.Else():
                    enter(Step.SPACING, ROM_CYCLES)
            with m.Case(Step.SPACING), m.If(multiplier.done):
                m.d.sync += step.eq(Step.GRID)
            with m.Case(Step.GRID):
                reject_if(inverted)
                m.d.sync += [scaled.y.eq(scaled.x), scaled.x.eq(grid), step.eq(Step.OFFER)]
                with m.If(~across):
                    load_corner(on_x=1, far=False)
            with m.Case(Step.OFFER), m.If(self.o.ready):
                m.d.sync += step.eq(Step.WAIT)
        return m
