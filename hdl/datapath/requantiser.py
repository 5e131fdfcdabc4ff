"""The requantiser: from a bin's total to its output code, with the clip fused."""

from typing import NamedTuple

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.boxes.reciprocal_rom import shift_select
from alignpool.hdl.datapath.bin_accumulator import normalise
from alignpool.hdl.datapath.third_factor import ThirdFactor
from alignpool.hdl.lib.multiplier import MULTIPLY_LATENCY, multiply
from alignpool.hdl.lib.pipeline import delay, delay_or_zero, delay_with_reset, flow
from alignpool.spec import formats
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Rounding

BASE_BITS = 12  # a rescaled mean, signed; anything wider clips


def to_code(byte: Value, job: wiring.PureInterface) -> Value:
    """The datapath is unsigned. This turns a tensor's byte into its code, and back."""
    return Cat(byte[:7], byte[7] ^ ~job.unsigned)


class _Mode(NamedTuple):
    """Per-job constants that every lane reads."""

    rescales: Value
    floors: Value
    to_even: Value
    bias: Value  # added to the mean, in half codes
    offset: Value  # added to the rounded result
    low: Value
    high: Value


class Requantiser(wiring.Component):
    """Turns a word of totals into output bytes, in every cycle.

    The first multiplier of a lane estimates the mean. The second either rescales it, or multiplies the nearest
    rounding threshold back by the number of cells, so that a compare with the total makes the result exact.

    Ports:
        job: the running job.
        count_y_minus_1, count_x_minus_1, ends_pixel: of the bin that is on `i` `LEAD` cycles later.
        i: its totals.
        o: its bytes, `LATENCY` cycles after `i`.
    """

    LEAD = ThirdFactor.LATENCY
    LATENCY = 2 * MULTIPLY_LATENCY + 4

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "count_y_minus_1": In(config.count_bits),
                "count_x_minus_1": In(config.count_bits),
                "ends_pixel": In(1),
                "i": In(flow(lanes=layouts.lanes(config, layouts.value_bits(config) + config.count_bits))),
                "o": Out(stream.Signature(layouts.output_word(config), always_ready=True)),
            }
        )

    def _mode(self, m: Module) -> _Mode:
        job = self.job
        rescales = delay(m, (job.rounding == Rounding.RESCALE) & self._config.rescale)
        floors = delay(m, job.rounding == Rounding.FLOOR)
        to_even = delay(m, job.rounding == Rounding.HALF_EVEN)
        bias = delay(m, Mux(rescales, -to_code(job.input_zero_point, job).shift_left(1), floors))
        offset = delay(m, Mux(rescales, to_code(job.output_zero_point, job), -floors))
        low = delay(m, to_code(job.low, job))
        high = delay(m, to_code(job.high, job))
        return _Mode(rescales, floors, to_even, bias, offset, low, high)

    def _rescaled(self, product: Value) -> tuple[Value, Value]:
        """The whole part of a rescaled mean, saturated, and the bit that rounds it."""
        fine = product[formats.MEAN_FRACTION + formats.RESCALE_FRACTION - 1 :]
        coarse = product[formats.MEAN_FRACTION + formats.COARSE_RESCALE_FRACTION - 1 :]
        sign, beyond = product[-1], coarse[BASE_BITS - 1 : -1]
        coarse = Cat(coarse[: BASE_BITS - 1], Mux(sign, beyond.all(), beyond.any()), sign)
        chosen = Mux(self.job.coarse, coarse, fine[: BASE_BITS + 1])
        return chosen[1:].as_signed(), chosen[0]

    def _lane(self, m: Module, n: int, mode: _Mode, mean: Value, total: Value, coefficient: Value) -> Value:
        """Cycles 2 to 7. `mean` has at least one fraction bit, and `total` is in the units of the product."""
        job = self.job
        # Cycles 2 and 3: the mean less the zero point, or in half codes the threshold that is nearest to it.
        fine_bits = len(mean) - 9
        halves = (mean[fine_bits:] + mode.bias)[:10]
        threshold = Cat(Mux(mode.rescales, halves[0], ~mode.floors), halves[1:])
        operand = Cat(mean[:fine_bits] & mode.rescales.replicate(fine_bits), threshold).as_signed()
        product = multiply(m, operand, coefficient, index=n)
        nearest = delay(m, halves[1:9], index=n)
        away = mode.floors | job.unsigned | nearest[7]
        tie_up = delay(m, Mux(mode.to_even, nearest[0] ^ job.input_zero_point[0], away), index=n)
        # Cycle 4. The total is close to the product, so their low bits tell which is larger.
        below_threshold = (Cat(tie_up, total) + Cat(tie_up, ~product[fine_bits : fine_bits + len(total)]))[len(total)]
        lower = delay(m, nearest, index=n)
        base = Signal(signed(BASE_BITS), name=f"base_{n}", reset_less=True)
        round_up = Signal(name=f"round_up_{n}", reset_less=True)
        m.d.sync += [base.eq(lower), round_up.eq(~below_threshold)]
        if self._config.rescale:
            with m.If(mode.rescales):
                m.d.sync += Cat(base, round_up).eq(Cat(self._rescaled(product)))
        # Cycle 5.
        code = delay(m, (Cat(round_up, base).as_signed() + Cat(round_up, mode.offset).as_signed())[1:], index=n)
        # Cycle 6.
        above = delay(m, ~code[-1] & (code[8:-1].any() | (code[:8] > mode.high)), index=n)
        below = delay(m, code[-1] | (~code[8:-1].any() & (code[:8] < mode.low)), index=n)
        inside = delay(m, code[:8], index=n)
        # Cycle 7.
        clipped = Mux(above | below, Mux(above, mode.high, mode.low), inside)
        return delay(m, to_code(clipped, job), name="byte", index=n)

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, mode = self._config, self._mode(m)
        m.submodules.third_factor = third = ThirdFactor(config)
        m.d.comb += [third.count_y_minus_1.eq(self.count_y_minus_1), third.count_x_minus_1.eq(self.count_x_minus_1)]
        count_y_due = delay(m, self.count_y_minus_1, cycles=self.LEAD - 1)
        select = delay(m, shift_select(count_y_due))
        cells = delay_or_zero(m, third.cells, keep=~mode.rescales)
        coefficient = delay(m, (cells | Mux(mode.rescales, self.job.rescale, 0))[: len(cells)])
        point = config.value_fraction + third.fraction
        mean_fraction = formats.MEAN_FRACTION if config.rescale else 1

        for n, total in enumerate(self.i.payload.lanes):
            # Cycles 0 and 1.
            mean = multiply(m, normalise(total, select, layouts.value_bits(config)), third.factor, index=n)
            doubled = total.shift_left(1 + config.count_bits - config.value_fraction)[: len(cells) + 1]
            doubled = delay(m, doubled, cycles=2 * MULTIPLY_LATENCY, index=n)
            byte = self._lane(m, n, mode, mean[point - mean_fraction : point + 8], doubled, coefficient)
            m.d.comb += self.o.payload.lanes[n].eq(byte)
        valid = delay_with_reset(m, self.i.valid, cycles=self.LATENCY)
        byte_ends_pixel = delay(m, self.ends_pixel, cycles=self.LEAD + self.LATENCY)
        m.d.comb += [self.o.valid.eq(valid), self.o.payload.ends_pixel.eq(byte_ends_pixel)]
        return m
