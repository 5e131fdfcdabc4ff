"""One pass of the separable datapath: history, then bilinear MAC or sliding window, then bin accumulator."""

from typing import Any

from amaranth.hdl import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.datapath.bilinear_mac import OPERAND_BITS, BilinearMac
from alignpool.hdl.datapath.bin_accumulator import BinAccumulator
from alignpool.hdl.datapath.history import History
from alignpool.hdl.datapath.pooling_engine import PoolingEngine
from alignpool.hdl.lib.pipeline import assign, assign_lanes, flagged, flow, registered
from alignpool.hdl.lib.queues import LUT_RAM_DEPTH
from alignpool.spec import formats
from alignpool.spec.config import Config

LONGEST_PASS = 16  # cycles from a word's entry to its bin's total, with margin


class AxisPass(wiring.Component):
    """Takes a word a cycle and never stalls. The pass across takes codes; the pass down takes its results.

    `interpolate`, `slide` and `average` hold for a whole job. With neither of the first two, each word goes
    straight to the accumulator. `note` is any value that belongs to a loaded word. `closing` shows a bin's
    count, newest note and `partial` flag `lead` cycles before its total is on `o`.
    """

    def __init__(self, config: Config, *, down: bool) -> None:
        self._config = config
        value_bits = layouts.value_bits(config)
        self._width = width = value_bits if down else 8
        # A sliding window across is at most this wide, so the rest of a value between the passes is 0.
        self._window_bits = 8 + down * formats.count_shift(config.taps)
        self._depth = config.line_words if down else config.max_tile
        self._note_bits = note_bits = config.count_bits * down
        # Only interpolated samples have fractions to compare, and they meet in the pass down.
        compared = slice(0 if down and config.roi else config.value_fraction, value_bits)
        total_bits = value_bits + config.count_bits
        sample_bits = value_bits + (config.taps - 1).bit_length()
        # Without interpolation, a fraction comes only from shifting the totals of the pass across.
        zero_bits = 0 if config.roi else config.value_fraction - config.count_bits * down
        self.accumulator = BinAccumulator(config.lanes, sample_bits, total_bits, self._depth, compared, zero_bits)
        self.lead = self.accumulator.latency
        super().__init__(
            {
                "interpolate": In(1),
                "slide": In(1),
                "average": In(1),
                "i": In(flow(tag=layouts.tag(config), note=note_bits, lanes=layouts.lanes(config, width))),
                "closing": Out(data.StructLayout({"last_count": config.count_bits, "note": note_bits, "partial": 1})),
                "o": Out(flow(lanes=layouts.lanes(config, total_bits))),
            }
        )

    def _history(self, m: Module) -> History:
        config, word = self._config, self.i.payload
        paired = [min(self._width, OPERAND_BITS)] * 2 * config.roi
        kept = paired + [self._window_bits] * (config.taps - 1 - len(paired))
        m.submodules.history = history = History(config.lanes, self._width, kept, self._depth, self._note_bits)
        load = self.i.valid & word.tag.action.load
        m.d.comb += assign(history, load=load, slot=word.tag.slot, word=word.lanes, note=word.note)
        return history

    def _samplers(self, m: Module, history: History, action: Any) -> list[tuple[Signal, int, list[Any]]]:
        """For the window and the MAC: the mode that selects it, its latency, and its samples in accumulator units."""
        config = self._config
        m.submodules.window = window = PoolingEngine(config.lanes, self._window_bits, config.taps)
        m.d.comb += assign(window, load=action.load, last_tap=action.last_tap, average=self.average)
        for tap, cell in zip(window.cells, history.cells, strict=True):
            m.d.comb += assign_lanes(tap, [value[-self._window_bits :] for value in cell])
        scale = layouts.value_bits(config) - self._window_bits
        samplers = [(self.slide, window.latency, [sample.shift_left(scale) for sample in window.samples])]
        if config.roi:
            m.submodules.mac = mac = BilinearMac(config.lanes, self._width)
            m.d.comb += assign(mac, load=action.load, pair=action.last_tap[0], weight=action.weight)
            m.d.comb += [cell.eq(history.cells[age]) for age, cell in enumerate(mac.cells)]
            samplers.append((self.interpolate, mac.LATENCY, list(mac.samples)))
        return samplers

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, word = self._config, self.i.payload
        m.submodules.accumulator = accumulator = self.accumulator
        # An accumulator in LUT RAM registers all of its inputs, so the choice between the samplers needs no cycle.
        choice = "comb" if 1 < self._depth <= LUT_RAM_DEPTH else "sync"
        sample = Signal(accumulator.i.payload.shape(), reset_less=True)
        closing = Signal(self.closing.shape(), reset_less=True)
        lanes = [Signal(len(value), name=f"sample{lane}", reset_less=True) for lane, value in enumerate(sample.lanes)]

        def take(emit: Any, tag: Any, note: Any, values: list[Any]) -> None:
            m.d[choice] += accumulator.i.valid.eq(emit)
            m.d[choice] += assign(sample, slot=tag.bin_slot, first=tag.action.first, last=tag.action.last)
            m.d[choice] += assign(closing, last_count=tag.action.last_count, note=note, partial=tag.partial)
            m.d[choice] += assign_lanes(lanes, values)

        emit, tag = self.i.valid & word.tag.action.emit, word.tag
        take(emit, tag, word.note, [value.shift_left(layouts.value_bits(config) - self._width) for value in word.lanes])
        if config.taps > 1:
            history = self._history(m)
            emit = flagged(m, emit, "emit", cycles=history.latency)
            tag, note, age = registered(m, tag, "tag", cycles=history.latency), history.newest_note, 0
            for mode, latency, samples in sorted(self._samplers(m, history, tag.action), key=lambda entry: entry[1]):
                emit = flagged(m, emit, f"emit{latency}", cycles=latency - age)
                tag = registered(m, tag, f"tag{latency}", cycles=latency - age)
                note, age = registered(m, note, f"note{latency}", cycles=latency - age), latency
                with m.If(mode):
                    take(emit, tag, note, samples)

        m.d.comb += assign(accumulator.i.payload, slot=sample.slot, first=sample.first, last=sample.last)
        m.d.comb += assign_lanes(accumulator.i.payload.lanes, lanes)
        m.d.comb += [accumulator.average.eq(self.average), self.closing.eq(closing)]
        wiring.connect(m, accumulator.o, wiring.flipped(self.o))
        return m
