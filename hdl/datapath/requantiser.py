"""The requantiser: from a bin's total to its output code, with the clip fused."""

from typing import NamedTuple

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.boxes.reciprocal_rom import shift_pairs
from alignpool.hdl.datapath.bin_accumulator import normalise
from alignpool.hdl.datapath.third_factor import ThirdFactor
from alignpool.hdl.lib.compare import less_than
from alignpool.hdl.lib.multiplier import MULTIPLY_LATENCY, multiply, multiply_wide
from alignpool.hdl.lib.pipeline import assign, delay, delay_or_zero, delay_with_reset, flow
from alignpool.spec import formats
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Rounding

BASE_BITS = 12  # a rescaled mean, signed; anything wider clips
COEFFICIENT_BITS = formats.MULTIPLIER_BITS - 1  # the other operand has a sign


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
    """Turns a chunk of totals into output bytes, in every cycle.

    The first multiplier of a lane estimates the mean. The second either rescales it, or multiplies the nearest
    rounding threshold back by the number of cells, so that a compare with the total makes the result exact.

    With `long_bins` the cells outgrow a multiplier. Each chunk then comes twice, first not valid: once for the low part
    of that product, and once for the rest.

    Ports:
        job: the running job.
        bin_ahead: the bin that is on `i` `LEAD` cycles later.
        i: its totals.
        o: its bytes, `latency` cycles after `i`.
    """

    LEAD = ThirdFactor.CELLS_LATENCY
    LANE_CYCLES = 2 * MULTIPLY_LATENCY + 4

    def __init__(self, config: Config) -> None:
        self._config, self._third_factor = config, ThirdFactor(config)
        self._wait_cycles = self._third_factor.latency - self.LEAD
        self.latency = self._wait_cycles + self.LANE_CYCLES
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "bin_ahead": In(layouts.ending_bin(config)),
                "i": In(flow(lanes=data.ArrayLayout(layouts.total_bits(config), config.chunk_bytes))),
                "o": Out(stream.Signature(layouts.output_chunk(config), always_ready=True)),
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

    def _is_below(self, m: Module, n: int, doubled: Value, product: Value, tie_up: Signal) -> Value:
        """Whether twice the total is below threshold × cells. The two are close, so their low bits tell."""
        # Without `tie_up`, the extra low bit borrows one.
        excess = (Cat(tie_up, doubled) - Cat(1, product[: len(doubled)]))[1 : len(doubled) + 1]
        if not self._config.long_windows:
            return excess[-1]
        high_excess = delay(m, excess[COEFFICIENT_BITS:], index=n)
        long_excess = (high_excess - product[: len(high_excess)])[: len(high_excess)]
        return Mux(self.job.extension.long_bins, long_excess[-1], excess[COEFFICIENT_BITS])

    def _restore_zero_point(self, m: Module, cells: Signal) -> list[Value]:
        """Each total of plain codes, once the third factor is ready. A centred one lacks zero point × cells."""
        if not self._config.long_windows:
            return list(self.i.payload.lanes)
        zero_code = delay_or_zero(m, to_code(self.job.input_zero_point, self.job), keep=self.job.mode.centres_codes)
        zero_product = multiply_wide(m, zero_code, cells)
        zero_total = delay(m, zero_product, cycles=self._wait_cycles - MULTIPLY_LATENCY - 1)
        totals = []
        for n, arriving in enumerate(self.i.payload.lanes):
            waiting = delay(m, arriving, cycles=self._wait_cycles - 1, index=n)
            total = delay(m, (waiting + zero_total)[: len(waiting)], index=n)
            totals.append(total)
        return totals

    def _in_compare_units(self, value: Value) -> Value:
        """A number of cells, or twice a total. Without `long_bins` their low bits are 0, and are dropped."""
        unused_bits = self._config.long_count_bits - self._config.count_bits
        short = value[unused_bits:][: COEFFICIENT_BITS + 1]
        return Mux(self.job.extension.long_bins, value, Cat(short, value[len(short) :])) if unused_bits else value

    def _coefficient(self, m: Module, mode: _Mode, cells: Signal) -> Signal:
        """The second multiplier's factor, in cycle 2."""
        waiting_cells = delay(m, cells, cycles=self._wait_cycles)
        due_cells = self._in_compare_units(waiting_cells)
        is_second = delay(m, self.i.valid & self.job.extension.long_bins, cycles=self._wait_cycles)
        part = Mux(is_second, due_cells[COEFFICIENT_BITS:], due_cells[:COEFFICIENT_BITS])[: len(cells)]
        cell_coefficient = delay_or_zero(m, part, keep=~mode.rescales)
        coefficient = delay(m, (cell_coefficient | Mux(mode.rescales, self.job.rescale, 0))[: len(part)])
        return coefficient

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
        # Cycle 4.
        below_threshold = self._is_below(m, n, total, product[fine_bits:], tie_up)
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
        above = delay(m, ~code[-1] & (code[8:-1].any() | less_than(mode.high, code[:8])), index=n)
        below = delay(m, code[-1] | (~code[8:-1].any() & less_than(code[:8], mode.low)), index=n)
        inside = delay(m, code[:8], index=n)
        # Cycle 7.
        clipped = Mux(above | below, Mux(above, mode.high, mode.low), inside)
        return delay(m, to_code(clipped, job), name="byte", index=n)

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, mode = self._config, self._mode(m)
        m.submodules.third_factor = third = self._third_factor
        ahead = self.bin_ahead
        m.d.comb += assign(third, count_y_minus_1=ahead.count_y_minus_1, count_x_minus_1=ahead.count_x_minus_1)
        count_y_due = delay(m, ahead.count_y_minus_1, cycles=third.latency - 1)
        shift = delay(m, shift_pairs(count_y_due))
        coefficient = self._coefficient(m, mode, third.cells)
        # A value may have more fraction bits than the multiplier takes.
        dropped_bits = max(layouts.value_bits(config) - formats.MULTIPLIER_BITS, 0)
        point = config.value_fraction - dropped_bits + third.fraction
        mean_fraction = formats.MEAN_FRACTION if config.rescale else 1

        for n, total in enumerate(self._restore_zero_point(m, third.cells)):
            # Cycles 0 and 1.
            value = normalise(total, shift, layouts.value_bits(config))[dropped_bits:]
            mean = multiply(m, value, third.factor, index=n)
            twice = total.shift_left(1 + config.long_count_bits - config.value_fraction)[: len(third.cells) + 1]
            doubled = delay(m, self._in_compare_units(twice), cycles=2 * MULTIPLY_LATENCY, index=n)
            byte = self._lane(m, n, mode, mean[point - mean_fraction : point + 8], doubled, coefficient)
            m.d.comb += self.o.payload.lanes[n].eq(byte)
        valid = delay_with_reset(m, self.i.valid, cycles=self.latency)
        ends_pixel = delay(m, ahead.ends_pixel, cycles=self.LEAD + self.latency)
        m.d.comb += [self.o.valid.eq(valid), self.o.payload.ends_pixel.eq(ends_pixel)]
        return m
