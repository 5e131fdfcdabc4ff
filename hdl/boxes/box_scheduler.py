"""Chooses the order in which a cached job's boxes are worked on, so that they find each other's pixels in the cache."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, enum, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.boxes.box_reader import box_offset
from alignpool.hdl.boxes.box_sorter import BoxSorter
from alignpool.hdl.boxes.coordinate_scaling_unit import scaled_box
from alignpool.hdl.lib.contracts import require_steady
from alignpool.hdl.lib.multiplier import MULTIPLY_LATENCY, multiply, multiply_in_halves
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset, fired
from alignpool.hdl.lib.queues import Queue
from alignpool.hdl.lib.ram import LUT_RAM_DEPTH
from alignpool.hdl.memory.cache_tags import slot_doublings
from alignpool.spec import formats
from alignpool.spec.config import Config

# From the least significant field to the most.
KEY = data.StructLayout(
    {"column": formats.SORT_COLUMN_BITS, "band": formats.SORT_BAND_BITS, "image": formats.SORT_IMAGE_BITS, "bad": 1}
)


class Phase(enum.Enum, shape=3):  # type: ignore[call-arg]
    SURVEY = 0
    SORT = 1
    REWIND = 2
    REPLAY = 3
    FINISH = 4


def _gray(value: Value) -> Value:
    return value ^ value.shift_right(1)


class BoxScheduler(wiring.Component):
    """Surveys a batch of boxes, sorts it by place, and then replays the whole batch for each tile of channels.

        SURVEY ── the batch is full, or the boxes have ended ──► SORT ──► REWIND ──► REPLAY
        REPLAY ── the last box ──► REWIND for the next tile, or after the last tile FINISH ──► SURVEY

    The survey scales each box once, to learn where it lies and to drop those of other levels. A replay reads and
    scales a box again, since its grids would not fit the sorter. A result's place follows from its box's index.

    Ports:
        job: the running job, which must be cached.
        in_order: the job's boxes, as they lie in memory.
        exhausted: the last of those has been taken.
        fetch: to the box reader.
        reader_idle: every box that was fetched has come back on `scaled`.
        level_known: these boxes have been surveyed, so the coordinate-scaling unit need not measure them.
        scaled: from the coordinate-scaling unit.
        takes_region: the walker takes the box that is on `scaled`.
        is_region: that box is one to walk.
        placement: for that box, its result's offset, its tile, and whether the survey found it bad.
        done: every box has been walked for every tile.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        placement = {"target_offset": layouts.address_bits(config), "words": layouts.word_range(config), "bad": 1}
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "in_order": In(stream.Signature(box_offset(config))),
                "exhausted": In(1),
                "fetch": Out(stream.Signature(box_offset(config))),
                "reader_idle": In(1),
                "level_known": Out(1),
                "scaled": In(stream.Signature(scaled_box(config))),
                "takes_region": In(1),
                "is_region": Out(1),
                "placement": Out(data.StructLayout(placement)),
                "done": Out(1),
            }
        )
        self.phase = Signal(Phase)

    def _key(self, m: Module) -> data.View:
        """A band is half as high as the square of the map that the cache holds, and a column a quarter as wide."""
        box, index_bits = self.scaled.payload, self._config.cache_index_bits
        doubled = delay(m, slot_doublings(self.job, self._config))
        band = box.centre.y[index_bits // 2 - 1 :]
        for doublings, applies in enumerate(doubled, 1):
            band = Mux(applies, box.centre.y[(index_bits - doublings) // 2 - 1 :], band)
        column = box.centre.x[index_bits // 2 - 2 :]
        key = Signal(KEY)
        m.d.comb += key.bad.eq(box.bad)
        with m.If(~box.blank):
            m.d.comb += assign(
                key, column=_gray(column[: len(key.column)]), band=_gray(band[: len(key.band)]), image=box.centre.image
            )
        return key

    def _tile(self, m: Module, moves_on: Value) -> tuple[data.View, Signal]:
        """The words of the tile that is being replayed, and whether it is the last. They settle during the survey."""
        config, job = self._config, self.job
        first_word = Signal(layouts.word_range(config)["first"].shape)
        pixel_last_word = delay(m, layouts.pixel_last_word(job, config))
        full_last_word = delay(m, first_word + job.tile - 1)
        is_last_tile = delay(m, full_last_word >= pixel_last_word)
        with m.If(moves_on):
            m.d.sync += first_word.eq(Mux(is_last_tile, 0, full_last_word + 1))
        words = Signal(layouts.word_range(config))
        m.d.comb += assign(words, first=first_word, last=Mux(is_last_tile, pixel_last_word, full_last_word))
        return words, is_last_tile

    def _place(self, m: Module, tickets: Queue) -> None:
        """A ticket waits while its box is read and scaled, which takes far longer than these multiplications."""
        ticket, item_stride = tickets.o.payload, self.job.target.item_stride
        product = multiply_in_halves(m, ticket.index, item_stride)
        target_offset = delay(m, product[: len(item_stride)])
        m.d.comb += assign(self.placement, target_offset=target_offset, words=ticket.words, bad=ticket.bad)
        m.d.comb += tickets.o.ready.eq(self.is_region & self.takes_region)
        require_steady(m, "a box's place is known by the time it is scaled", self.placement, given=self.is_region)

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, phase, scaled = self._config, self.phase, self.scaled
        m.submodules.sorter = sorter = BoxSorter(KEY.size, config.item_bits, formats.SORT_BATCH)
        ticket = data.StructLayout({"index": config.item_bits, "words": layouts.word_range(config), "bad": 1})
        m.submodules.tickets = tickets = Queue(ticket, LUT_RAM_DEPTH, producer_latency=None)  # one a box in flight
        surveying = phase == Phase.SURVEY
        m.d.comb += [self.level_known.eq(~surveying), self.is_region.eq(scaled.valid & ~surveying)]
        m.d.comb += scaled.ready.eq(surveying | self.takes_region)

        # The survey. A box claims a place in the batch when it is fetched, and gives it back if it is skipped.
        surveyed = Signal(config.item_bits)
        claimed = Signal(range(formats.SORT_BATCH + 1))
        batch_full = claimed[-1]
        returns = surveying & scaled.valid
        m.d.comb += sorter.i.valid.eq(returns & ~scaled.payload.skip)
        m.d.comb += assign(sorter.i.payload, key=self._key(m), index=surveyed)
        m.d.sync += surveyed.eq(surveyed + returns)
        m.d.sync += claimed.eq(claimed + fired(self.in_order) - (returns & scaled.payload.skip))
        all_returned = surveying & self.reader_idle
        batch_surveyed = delay_with_reset(m, all_returned & (batch_full | self.exhausted) & (claimed != 0))
        m.d.comb += self.done.eq(all_returned & self.exhausted & (claimed == 0))

        # The replay. A box is fetched once its offset has been multiplied out.
        box = sorter.o.payload
        offset = multiply(m, box.entry.index, self.job.boxes.stride[2:])
        offered = Signal(MULTIPLY_LATENCY)
        m.d.sync += offered.eq(Mux(sorter.o.valid & ~sorter.o.ready, Cat(1, offered), 0))
        replayed = offered[-1] & self.fetch.ready
        words, is_last_tile = self._tile(m, moves_on=replayed & box.last)
        m.d.comb += [sorter.o.ready.eq(replayed), tickets.i.valid.eq(replayed)]
        m.d.comb += assign(tickets.i.payload, index=box.entry.index, words=words, bad=KEY(box.entry.key).bad)
        m.d.comb += assign(self.fetch, valid=offered[-1], payload=offset)
        self._place(m, tickets)

        with m.Switch(phase):
            with m.Case(Phase.SURVEY):
                m.d.comb += assign(self.fetch, valid=self.in_order.valid & ~batch_full, payload=self.in_order.payload)
                m.d.comb += self.in_order.ready.eq(self.fetch.ready & ~batch_full)
                with m.If(batch_surveyed):
                    m.d.comb += sorter.sort.eq(1)
                    m.d.sync += phase.eq(Phase.SORT)
            with m.Case(Phase.SORT), m.If(sorter.idle):
                m.d.sync += phase.eq(Phase.REWIND)
            with m.Case(Phase.REWIND):
                m.d.comb += sorter.replay.eq(1)
                m.d.sync += phase.eq(Phase.REPLAY)
            with m.Case(Phase.REPLAY), m.If(replayed & box.last):
                m.d.sync += phase.eq(Mux(is_last_tile, Phase.FINISH, Phase.REWIND))
            with m.Case(Phase.FINISH), m.If(self.reader_idle):
                m.d.sync += [claimed.eq(0), phase.eq(Phase.SURVEY)]
        return m
