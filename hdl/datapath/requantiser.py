"""The requantiser: from a bin's total to its output code, with the clip fused."""

from typing import Any, NamedTuple

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.boxes.reciprocal_rom import shift_select
from alignpool.hdl.datapath.bin_accumulator import normalise
from alignpool.hdl.datapath.third_factor import ThirdFactor
from alignpool.hdl.lib.multiplier import MULTIPLY_LATENCY, multiply
from alignpool.hdl.lib.pipeline import flagged, flow, registered, zero_unless
from alignpool.spec import formats
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Rounding

BASE_BITS = 12  # a rescaled mean, signed; anything wider clips


def to_code(byte: Value, job: Any) -> Value:
    """The datapath is unsigned. This turns a tensor's byte into its code, and back."""
    return Cat(byte[:7], byte[7] ^ ~job.unsigned)


class _Mode(NamedTuple):
    """Per-job constants that every lane reads."""

    rescales: Value
    floors: Value
    to_even: Value
    bias: Value
    offset: Value
    low: Value
    high: Value


class Requantiser(wiring.Component):
    """Takes a word of totals a cycle and gives its bytes `LATENCY` cycles later. The counts come `LEAD` cycles early.

    The first multiplier of a lane estimates the mean. The second either rescales it, or multiplies the nearest
    rounding threshold back by the number of cells, so that a compare with the total makes the result exact.
    """

    LEAD = ThirdFactor.LATENCY
    LATENCY = 2 * MULTIPLY_LATENCY + 4

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "last_y": In(config.count_bits),
                "last_x": In(config.count_bits),
                "partial": In(1),
                "i": In(flow(lanes=layouts.lanes(config, layouts.value_bits(config) + config.count_bits))),
                "o": Out(stream.Signature(layouts.output_word(config), always_ready=True)),
            }
        )

    def _mode(self, m: Module) -> _Mode:
        job = self.job
        rescales = registered(m, job.rounding == Rounding.RESCALE, "rescales") if self._config.rescale else Const(0)
        floors = registered(m, job.rounding == Rounding.FLOOR, "floors")
        return _Mode(
            rescales,
            floors,
            to_even=registered(m, job.rounding == Rounding.HALF_EVEN, "to_even"),
            bias=registered(m, Mux(rescales, -to_code(job.input_zero_point, job).shift_left(1), floors), "bias"),
            offset=registered(m, Mux(rescales, to_code(job.output_zero_point, job), -floors), "offset"),
            low=registered(m, to_code(job.low, job), "low"),
            high=registered(m, to_code(job.high, job), "high"),
        )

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
        product = multiply(m, operand, coefficient, f"product{n}")
        nearest = registered(m, halves[1:9], f"nearest{n}")
        away = mode.floors | job.unsigned | nearest[7]
        tie_up = registered(m, Mux(mode.to_even, nearest[0] ^ job.input_zero_point[0], away), f"tie_up{n}")
        # Cycle 4. The total is close to the product, so their low bits tell which is larger.
        excess = (Cat(tie_up, total) + Cat(tie_up, ~product[fine_bits : fine_bits + len(total)]))[len(total)]
        base, carry = (
            Signal(signed(BASE_BITS), name=f"base{n}", reset_less=True),
            Signal(name=f"up{n}", reset_less=True),
        )
        m.d.sync += [base.eq(registered(m, nearest, f"lower{n}")), carry.eq(~excess)]
        if self._config.rescale:
            with m.If(mode.rescales):
                m.d.sync += Cat(base, carry).eq(Cat(self._rescaled(product)))
        # Cycle 5.
        code = registered(m, (Cat(carry, base).as_signed() + Cat(carry, mode.offset).as_signed())[1:], f"code{n}")
        # Cycle 6.
        above = registered(m, ~code[-1] & (code[8:-1].any() | (code[:8] > mode.high)), f"above{n}")
        below = registered(m, code[-1] | (~code[8:-1].any() & (code[:8] < mode.low)), f"below{n}")
        inside = registered(m, code[:8], f"inside{n}")
        # Cycle 7.
        clipped = Mux(above | below, Mux(above, mode.high, mode.low), inside)
        return registered(m, to_code(clipped, job), f"byte{n}")

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, mode = self._config, self._mode(m)
        m.submodules.third_factor = third = ThirdFactor(config)
        m.d.comb += [third.last_y.eq(self.last_y), third.last_x.eq(self.last_x)]
        select = registered(m, shift_select(registered(m, self.last_y, "last_y", cycles=self.LEAD - 1)), "select")
        cells = zero_unless(m, ~mode.rescales, third.cells, "cells")
        coefficient = registered(m, cells | Mux(mode.rescales, self.job.rescale, 0), "coefficient")[: len(cells)]
        point = config.value_fraction + third.fraction
        mean_fraction = formats.MEAN_FRACTION if config.rescale else 1

        for n, total in enumerate(self.i.payload.lanes):
            # Cycles 0 and 1.
            product = multiply(m, normalise(total, select, layouts.value_bits(config)), third.factor, f"mean{n}")
            doubled = total.shift_left(1 + config.count_bits - config.value_fraction)[: len(cells) + 1]
            doubled = registered(m, doubled, f"doubled{n}", cycles=2 * MULTIPLY_LATENCY)
            byte = self._lane(m, n, mode, product[point - mean_fraction : point + 8], doubled, coefficient)
            m.d.comb += self.o.payload.lanes[n].eq(byte)
        m.d.comb += self.o.valid.eq(flagged(m, self.i.valid, "valid", cycles=self.LATENCY))
        m.d.comb += self.o.payload.partial.eq(registered(m, self.partial, "partial", cycles=self.LEAD + self.LATENCY))
        return m
