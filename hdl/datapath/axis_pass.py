"""One pass of the separable datapath: history, then bilinear MAC or pooling engine, then bin accumulator."""

from typing import NamedTuple

from amaranth.build import Platform
from amaranth.hdl import Module, Shape, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.datapath.bilinear_mac import OPERAND_BITS, BilinearMac
from alignpool.hdl.datapath.bin_accumulator import BinAccumulator
from alignpool.hdl.datapath.history import History
from alignpool.hdl.datapath.pooling_engine import PoolingEngine
from alignpool.hdl.lib.pipeline import assign, assign_lanes, delay, delay_with_reset, flow
from alignpool.hdl.lib.ram import LUT_RAM_DEPTH
from alignpool.spec import formats
from alignpool.spec.config import Config
from alignpool.spec.modes import AxisName


class Sampler(NamedTuple):
    """A unit that makes samples from the history, `latency` cycles later, in the accumulator's format."""

    selected: Value
    latency: int
    samples: list[Value]


class AxisPass(wiring.Component):
    """Reduces along one axis, at a word a cycle, and never stalls.

                      ┌─ bilinear MAC ───┐
        i ─┬─ history ┴─ pooling engine ─┼─ bin accumulator ─► o
           └─────────────────────────────┘

    The pass across takes codes, and has a slot for each word of a tile. The pass down takes the results of the pass
    across, and has a slot for each word of a strip's row.

    Ports:
        interpolate: samples come from the bilinear MAC. Like the next two, it holds for a whole job.
        slide: samples come from the pooling engine. With neither, each word is a sample.
        average: bins are sums, not maxima.
        i: a word and its tag. In the pass down, also the number of values in the word's own mean.
        offset: in the pass across, added to each word that goes straight to the accumulator.
        bin_ahead: the bin that is on `o` `lead` cycles later. The pass across knows only its own count.
        o: a bin's total, at most `latency` cycles after its last word.
    """

    def __init__(self, config: Config, axis: AxisName) -> None:
        self._config, is_down = config, axis == "y"
        self._is_down, value_bits = is_down, layouts.value_bits(config)
        self._width = width = value_bits if is_down else 8
        # A window that slides across is at most this wide, so the rest of a value between the passes is 0.
        self._window_bits = 8 + is_down * formats.count_shift(config.taps << config.packed)
        slots, count_across_bits = (config.line_words, config.long_count_bits) if is_down else (config.max_tile, 0)
        # A sum of centred codes has a sign. The requantiser makes the totals of the pass down positive again.
        total_bits = layouts.total_bits(config) + (config.long_windows and not is_down)
        # Interpolation makes fraction bits, and so does the shift of the totals of the pass across.
        interpolated_bits = formats.VALUE_FRACTION * config.roi
        zero_bits = config.value_fraction - max(interpolated_bits, count_across_bits)

        self.accumulator = BinAccumulator(
            config.lanes,
            sample=Shape(value_bits + (config.taps - 1).bit_length() + config.long_windows, signed=config.long_windows),
            total_bits=total_bits,
            slots=slots,
            # Only interpolated samples have fractions to compare, and they meet in the pass down.
            compared=slice(config.value_fraction - interpolated_bits * is_down, value_bits),
            zero_bits=zero_bits,
        )
        # An accumulator in LUT RAM registers all of its inputs, so the choice between the samplers needs no cycle.
        self._choice_cycles = int(not 1 < slots <= LUT_RAM_DEPTH)
        self.lead = self.accumulator.latency
        self.latency = self._choice_cycles + self.accumulator.latency
        if config.taps > 1:
            interpolated = [min(width, OPERAND_BITS)] * 2 * config.roi
            kept_bits = interpolated + [self._window_bits] * (config.taps - 1 - len(interpolated))
            self._history = History(config.lanes, width, kept_bits, slots, config.count_bits * is_down)
            slowest = max(PoolingEngine.latency_for(config.taps), BilinearMac.LATENCY * config.roi)
            self.latency += self._history.latency + slowest

        lanes = layouts.lanes(config, layouts.value(config) if is_down else width)
        word = flow(tag=layouts.tag(config), count_across_minus_1=count_across_bits, lanes=lanes)
        super().__init__(
            {
                "interpolate": In(1),
                "slide": In(1),
                "average": In(1),
                "i": In(word),
                "offset": In(signed(9)),
                "bin_ahead": Out(layouts.ending_bin(config)),
                "o": Out(flow(lanes=layouts.lanes(config, total_bits))),
            }
        )

    def _samplers(self, m: Module, history: History, action: data.View) -> list[Sampler]:
        config = self._config
        m.submodules.pooling_engine = engine = PoolingEngine(config.lanes, self._window_bits, config.taps)
        m.d.comb += assign(engine, load=action.load, taps_minus_1=action.taps_minus_1, average=self.average)
        for tap, cell in zip(engine.cells, history.cells, strict=True):
            m.d.comb += assign_lanes(tap, [value[-self._window_bits :] for value in cell])
        scale = layouts.value_bits(config) - self._window_bits
        samplers = [Sampler(self.slide, engine.latency, [sample.shift_left(scale) for sample in engine.samples])]
        if config.roi:
            m.submodules.bilinear_mac = mac = BilinearMac(config.lanes, self._width)
            m.d.comb += assign(mac, load=action.load, two_cells=action.taps_minus_1[0], weight=action.weight)
            m.d.comb += [cell.eq(history.cells[age]) for age, cell in enumerate(mac.cells)]
            scale = config.value_fraction - formats.VALUE_FRACTION
            samplers.append(
                Sampler(self.interpolate, mac.LATENCY, [sample.shift_left(scale) for sample in mac.samples])
            )
        return samplers

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, word = self._config, self.i.payload
        m.submodules.bin_accumulator = accumulator = self.accumulator
        domain = m.d.sync if self._choice_cycles else m.d.comb
        chosen_tag = Signal(layouts.tag(config), reset_less=True)
        chosen_count_across = Signal.like(word.count_across_minus_1, name="chosen_count_across", reset_less=True)
        chosen = [
            Signal(port.shape(), name=f"chosen_{lane}", reset_less=True)
            for lane, port in enumerate(accumulator.i.payload.lanes)
        ]

        def choose(emit: Value, tag: data.View, count_across: Value, samples: list[Value]) -> None:
            nonlocal domain
            domain += [accumulator.i.valid.eq(emit), chosen_tag.eq(tag), chosen_count_across.eq(count_across)]
            domain += assign_lanes(chosen, samples)

        emit, tag = self.i.valid & word.tag.action.emit, word.tag
        direct = list(word.lanes)
        if not self._is_down:
            codes = [(code + self.offset)[:9].as_signed() for code in direct] if config.long_windows else direct
            direct = [code.shift_left(config.value_fraction) for code in codes]
        choose(emit, tag, word.count_across_minus_1, direct)
        if config.taps > 1:
            m.submodules.history = history = self._history
            m.d.comb += assign(history, valid=self.i.valid, load=tag.action.load, slot=tag.slot)
            m.d.comb += assign_lanes(history.word, word.lanes)
            m.d.comb += history.sideband.eq(word.count_across_minus_1)
            emit = delay_with_reset(m, emit, cycles=history.latency)
            tag = delay(m, tag, cycles=history.latency)
            # The tags go down one delay line, which each sampler taps at its own latency.
            count_across, age = history.newest_sideband, 0
            for sampler in sorted(self._samplers(m, history, tag.action), key=lambda sampler: sampler.latency):
                cycles, age = sampler.latency - age, sampler.latency
                emit = delay_with_reset(m, emit, cycles=cycles, index=age)
                tag = delay(m, tag, cycles=cycles, index=age)
                count_across = delay(m, count_across, cycles=cycles, index=age)
                with m.If(sampler.selected):
                    choose(emit, tag, count_across, sampler.samples)

        action = chosen_tag.action
        m.d.comb += accumulator.average.eq(self.average)
        m.d.comb += assign(accumulator.i.payload, slot=chosen_tag.bin_slot, first=action.first, last=action.last)
        m.d.comb += assign_lanes(accumulator.i.payload.lanes, chosen)
        count_y, count_x = (action.count_minus_1, chosen_count_across) if self._is_down else (0, action.count_minus_1)
        m.d.comb += assign(
            self.bin_ahead,
            valid=accumulator.i.valid & action.last,
            count_y_minus_1=count_y,
            count_x_minus_1=count_x,
            ends_pixel=chosen_tag.ends_pixel,
        )
        wiring.connect(m, accumulator.o, wiring.flipped(self.o))
        return m
