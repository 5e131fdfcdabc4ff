"""Fetches boxes, and their count, from memory."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import enum, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.lib.pipeline import assign, fired, flagged, registered
from alignpool.hdl.lib.ram import Ram
from alignpool.spec.config import Config

BOX_WORDS = 5  # image, x1, y1, x2, y2


class FetchState(enum.Enum, shape=2):  # type: ignore[call-arg]
    BEGIN = 0
    READY = 1
    FETCH = 2


def box_port() -> wiring.Signature:
    """While `valid`, `word` is the box's word at `index`. `release` moves on to the next box."""
    return wiring.Signature({"valid": Out(1), "index": In(range(BOX_WORDS)), "word": Out(32), "release": In(1)})


def box_bus(config: Config) -> wiring.Signature:
    """Reads of single memory words, answered in order."""
    return wiring.Signature(
        {
            "address": Out(stream.Signature(config.word_address_bits)),
            "data": In(stream.Signature(8 * config.lanes, always_ready=True)),
        }
    )


class BoxReader(wiring.Component):
    """Fetches the next box for each transfer on `fetch`, into one of two slots, once it is `enabled`.

    Each int32 is a read of its own, so a box may lie anywhere. A count in memory is read first; `fetch` is not
    ready before `count` is known. Without one, or above the cap, the top bit of `count` is set.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "enabled": In(1),
                "fetch": In(stream.Signature(0)),
                "count": Out(config.item_bits + 1, init=1 << config.item_bits),
                "bus": Out(box_bus(config)),
                "box": Out(box_port()),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, boxes, bus = self._config, self.job.boxes, self.bus
        state = Signal(FetchState)
        counting = Signal()
        # These count int32s.
        base, cursor = (Signal(config.offset_bits - 2, name=name, reset_less=True) for name in ("base", "cursor"))
        asked, stored = (Signal(range(BOX_WORDS), name=name, reset_less=True) for name in ("asked", "stored"))
        place = Signal(config.lane_bits - 2, reset_less=True)
        filling = Signal(2)
        draining = Signal(2)

        def begin(address: Any, index: Any) -> None:
            m.d.sync += [cursor.eq(address), place.eq(address), asked.eq(index), stored.eq(index)]
            m.d.sync += [bus.address.valid.eq(1), state.eq(FetchState.FETCH)]

        m.d.comb += bus.address.payload.eq(cursor[len(place) :])
        with m.If(fired(bus.address)):
            m.d.sync += [cursor.eq(cursor + 1), asked.eq(asked + 1), bus.address.valid.eq(asked != BOX_WORDS - 1)]
        with m.If(bus.data.valid):
            m.d.sync += place.eq(place + 1)
        arrived = flagged(m, bus.data.valid, "arrived")
        word = registered(m, bus.data.payload.word_select(place, 32), "word")

        # A cycle late, which also lets a changed count reach the compare that it feeds.
        m.d.sync += self.fetch.ready.eq((state == FetchState.READY) & ((filling ^ draining) != 2) & ~fired(self.fetch))
        counted = registered(m, boxes.count_address != 0, "counted")
        with m.If((state == FetchState.BEGIN) & self.enabled):
            m.d.sync += [base.eq(boxes.address[2:]), state.eq(FetchState.READY)]
            with m.If(counted):
                m.d.sync += counting.eq(1)
                begin(boxes.count_address[2:], BOX_WORDS - 1)
        with m.If(fired(self.fetch)):
            m.d.sync += base.eq(base + boxes.stride[2:])
            begin(base, Mux(boxes.indexed, 0, 1))
        with m.If(arrived):
            m.d.sync += stored.eq(stored + 1)
            with m.If(stored == BOX_WORDS - 1):
                m.d.sync += [state.eq(FetchState.READY), counting.eq(0), filling.eq(filling + ~counting)]
            with m.If(counting):
                m.d.sync += self.count.eq(Cat(word[: config.item_bits], word[config.item_bits :].any()))

        m.submodules.slots = slots = Ram(32, 16, clocked=False)
        m.d.comb += assign(slots, write_enable=arrived, write_address=Cat(stored, filling[0]), write_data=word)
        m.d.comb += slots.read_address.eq(Cat(self.box.index, draining[0]))
        m.d.comb += assign(self.box, valid=filling != draining, word=slots.read_data)
        with m.If(self.box.release):
            m.d.sync += draining.eq(draining + 1)
        m.d.comb += self.idle.eq((state != FetchState.FETCH) & ~self.box.valid)
        return m
