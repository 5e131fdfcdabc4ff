"""Fetches boxes, and their count, from memory."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Signal, Value, ValueLike
from amaranth.lib import enum, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset, fired
from alignpool.hdl.lib.ram import Ram
from alignpool.spec.config import Config


class BoxWord(enum.IntEnum):
    """The int32s of a box, in their order in memory."""

    IMAGE = 0
    X1 = 1
    Y1 = 2
    X2 = 3
    Y2 = 4


class FetchState(enum.Enum, shape=2):  # type: ignore[call-arg]
    BEGIN = 0
    READY = 1
    FETCH = 2


def box_port() -> wiring.Signature:
    """While `valid`, `word` is the box's word at `index`. `release` moves on to the next box."""
    return wiring.Signature({"valid": Out(1), "index": In(BoxWord), "word": Out(32), "release": In(1)})


def box_offset(config: Config) -> int:
    """Width of a box's distance from the first, in int32s."""
    return config.offset_bits - 2


def box_bus(config: Config) -> wiring.Signature:
    """Reads of single beats, answered in order."""
    return wiring.Signature(
        {
            "address": Out(stream.Signature(config.beat_address_bits)),
            "data": In(stream.Signature(8 * config.bus_bytes, always_ready=True)),
        }
    )


class BoxReader(wiring.Component):
    """Fetches boxes into two slots. Each int32 is a read of its own, so a box may lie anywhere.

        BEGIN ── `enabled` ──► READY ── `fetch` ──► FETCH ── its last word ──► READY

    If the count of boxes is in memory, BEGIN goes to FETCH for it first.

    Ports:
        job: the running job.
        enabled: it has boxes, and its descriptor is legal.
        fetch: the offset of a box to fetch. It is not ready before `count` is known.
        count: from memory. Without one, or above the cap, its top bit is set.
        bus: to the reader.
        box: the oldest box that has arrived.
        idle: no box is held or on its way.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "enabled": In(1),
                "fetch": In(stream.Signature(box_offset(config))),
                "count": Out(config.item_bits + 1, init=1 << config.item_bits),
                "bus": Out(box_bus(config)),
                "box": Out(box_port()),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, boxes, bus = self._config, self.job.boxes, self.bus
        state = Signal(FetchState)
        counting = Signal()
        # Addresses here count int32s.
        cursor = Signal(config.offset_bits - 2, reset_less=True)
        asked = Signal(BoxWord, reset_less=True)
        stored = Signal(BoxWord, reset_less=True)
        place = Signal(config.bus_bits - 2, reset_less=True)  # of the next int32 in its beat
        # The slots' pointers, with a bit more to tell full from empty.
        filling = Signal(2)
        draining = Signal(2)

        def begin(address: Value, index: ValueLike) -> None:
            m.d.sync += [cursor.eq(address), place.eq(address), asked.eq(index), stored.eq(index)]
            m.d.sync += [bus.address.valid.eq(1), state.eq(FetchState.FETCH)]

        m.d.comb += bus.address.payload.eq(cursor[len(place) :])
        with m.If(fired(bus.address)):
            m.d.sync += [cursor.eq(cursor + 1), asked.eq(asked + 1), bus.address.valid.eq(asked != BoxWord.Y2)]
        with m.If(bus.data.valid):
            m.d.sync += place.eq(place + 1)
        arrived = delay_with_reset(m, bus.data.valid)
        word = delay(m, bus.data.payload.word_select(place, 32))

        # A cycle late, which also lets a changed count reach the compare that it feeds.
        m.d.sync += self.fetch.ready.eq((state == FetchState.READY) & ((filling ^ draining) != 2) & ~fired(self.fetch))
        counted = delay(m, boxes.count_address != 0)
        with m.If((state == FetchState.BEGIN) & self.enabled):
            m.d.sync += state.eq(FetchState.READY)
            with m.If(counted):
                m.d.sync += counting.eq(1)
                begin(boxes.count_address[2:], BoxWord.Y2)
        with m.If(fired(self.fetch)):
            begin(boxes.address[2:] + self.fetch.payload, Mux(boxes.indexed, BoxWord.IMAGE, BoxWord.X1))
        with m.If(arrived):
            m.d.sync += stored.eq(stored + 1)
            with m.If(stored == BoxWord.Y2):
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
