"""Fetches a descriptor, holds it while its job runs, and checks it."""

import itertools
from operator import attrgetter

from amaranth.build import Platform
from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset, fired
from alignpool.spec import bitfields, legality, modes
from alignpool.spec.config import Config
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Job, Kind

AXES_END = min(field.offset for field in bitfields.fields(Job) if field.path.startswith("source."))


def descriptor_bus(config: Config) -> wiring.Signature:
    return wiring.Signature(
        {
            "burst": Out(stream.Signature(layouts.burst(config))),
            "data": In(stream.Signature(8 * config.bus_bytes, always_ready=True)),
        }
    )


class DescriptorLoader(wiring.Component):
    """Loads a descriptor once its reset ends. A WINDOW job does not fetch the last part.

    Each field goes from the bus straight to its own flip-flops, which keep it through a reset. Only the extension is
    cleared, since it must be 0 in a job that has none.

    Ports:
        address: the descriptor's, in beats.
        bus: to the reader.
        descriptor: the fields, each from the cycle after it has arrived.
        axes_loaded: the fields up to the axes have arrived, with their extension if any, so the walker can start.
        legal, illegal: one of them rises once all has arrived and been checked.
    """

    def __init__(self, config: Config) -> None:
        self._config, self._word_bits = config, 8 * config.bus_bytes
        super().__init__(
            {
                "address": In(config.beat_address_bits),
                "bus": Out(descriptor_bus(config)),
                "descriptor": Out(layouts.descriptor_signature()),
                "axes_loaded": Out(1),
                "legal": Out(1),
                "illegal": Out(1),
            }
        )

    def _beats(self, bits: int) -> int:
        return -(-bits // self._word_bits)

    def _request(self, m: Module, head: int, total: int, wants_rest: Value) -> None:
        longest, port = self._config.burst_beats, self.bus.burst
        starts = sorted({0, head, total, *range(0, total, longest)})
        index = Signal(range(len(starts)))
        with m.If(fired(port)):
            m.d.sync += index.eq(index + 1)
        m.d.comb += port.payload.address.eq(self.address)
        with m.Switch(index):
            for number, (start, stop) in enumerate(itertools.pairwise(starts)):
                with m.Case(number):
                    m.d.comb += port.valid.eq(1 if start < head else wants_rest)
                    m.d.comb += assign(port.payload, address=self.address | start, beats_minus_1=stop - start - 1)

    def _store(self, m: Module, expected_beat: Signal, has_tail: Value) -> None:
        """A word's flip-flops follow the bus while it is the one expected, so they stop on the right value."""
        live, size = legality.live_bits(self._config), self._word_bits
        for field in bitfields.fields(Job):
            kept = live[field.path]
            start, stop = field.offset + kept.start, field.offset + kept.stop
            extends = field.path.startswith("extension.")
            register, arrived = (delay_with_reset, has_tail & self.bus.data.valid) if extends else (delay, 1)
            pieces = [
                register(
                    m,
                    self.bus.data.payload[max(start - beat * size, 0) : stop - beat * size],
                    enable=expected_beat[beat] & arrived,
                    name=f"{field.path.replace('.', '_')}_{beat}",
                )
                for beat in range(start // size, min(self._beats(stop), len(expected_beat) - 1))
            ]
            value = Cat(Const(0, kept.start), *pieces)
            m.d.comb += attrgetter(field.path)(self.descriptor).eq(value.as_signed() if field.signed else value)

    def _stray_bits(self, expected_beat: Signal, has_tail: Value) -> Value:
        """For each beat, whether it is on the bus with a bit set that the build does not store."""
        word, size = self.bus.data.payload, self._word_bits
        zero, copies = legality.spare_bits(self._config)
        head = (1 << legality.BOXES_OFFSET) - 1

        def stray(beat: int, part: int) -> Value:
            zeros, signs = ((mask & part) >> (beat * size) & ((1 << size) - 1) for mask in (zero, copies))
            return (word & zeros).any() | ((word ^ word.shift_left(1)) & signs).any()

        beats = range(len(expected_beat) - 1)
        return Cat(expected_beat[beat] & (stray(beat, head) | (has_tail & stray(beat, ~head))) for beat in beats)

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, arrives = self._config, self.bus.data.valid
        head = self._beats(legality.BOXES_OFFSET)
        total = self._beats(8 * DESCRIPTOR_BYTES) if config.roi or config.long_windows else head
        expected_beat = Signal(total + 1, init=1)  # one-hot
        with m.If(arrives):
            m.d.sync += expected_beat.eq(expected_beat << 1)
        has_tail = modes.has_tail(self.descriptor)
        self._store(m, expected_beat, has_tail)

        kind_known = Signal()
        with m.If(arrives):
            m.d.sync += kind_known.eq(1)
        kind = Mux(kind_known, self.descriptor.kind, self.bus.data.payload[: len(self.descriptor.kind)])
        is_extended = (kind == Kind.EXTENDED_WINDOW) & config.long_windows
        with m.If(arrives & Mux(is_extended, expected_beat[total - 1], expected_beat[self._beats(AXES_END) - 1])):
            m.d.sync += self.axes_loaded.eq(1)
        self._request(m, head, total, delay_with_reset(m, kind_known & has_tail, name="wants_rest"))

        stray = Signal()
        strays = delay(m, self._stray_bits(expected_beat, has_tail))
        with m.If(delay_with_reset(m, arrives, name="arrived") & strays.any()):
            m.d.sync += stray.eq(1)
        rules = legality.broken_rules(self.descriptor, config)
        broken = Cat(delay(m, rule, name="broken_rule", index=n) for n, (_, rule) in enumerate(rules)).any()
        complete = delay_with_reset(m, expected_beat[total] | (expected_beat[head] & ~has_tail))
        m.d.sync += [self.legal.eq(complete & ~(stray | broken)), self.illegal.eq(complete & (stray | broken))]
        return m
