"""Merges and splits requests into bursts."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset
from alignpool.hdl.lib.queues import Queue
from alignpool.spec.config import Config


class BurstPlanner(wiring.Component):
    """Joins requests that follow each other in memory, and cuts them at every multiple of the longest burst.

    No burst crosses 4 KiB, since that is such a multiple. An unfinished burst waits `patience` cycles for its sequel.

    Ports:
        i: the beats of a run, up to `producer_latency` cycles after `room`.
        room: there is space for them.
        flush: wait for no sequel.
        o: bursts. One that is not taken may grow, or be withdrawn.
        empty: every request has left.
    """

    def __init__(self, config: Config, *, patience: int, depth: int, producer_latency: int) -> None:
        self._depth = depth
        self._config, self._patience, self._producer_latency = config, patience, producer_latency
        super().__init__(
            {
                "i": In(stream.Signature(layouts.beats(config), always_ready=True)),
                "room": Out(1),
                "flush": In(1),
                "o": Out(stream.Signature(layouts.burst(config))),
                "empty": Out(1),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, request = self._config, self.i.payload
        entry = data.StructLayout({"request": layouts.beats(config), "follows": 1})
        m.submodules.waiting_runs = queue = Queue(entry, self._depth, producer_latency=self._producer_latency)
        # The extra low bit carries the 1 in.
        end = delay(m, (Cat(1, request.address) + Cat(1, request.beats_minus_1))[1:], enable=self.i.valid)
        has_end = delay_with_reset(m, self.i.valid, enable=self.i.valid)
        m.d.comb += [queue.i.valid.eq(self.i.valid), self.room.eq(queue.room)]
        m.d.comb += assign(queue.i.payload, request=request, follows=has_end & (request.address == end))

        # The open run covers beats `first` to `last` from the start of `block`, and may reach into later blocks.
        bits, head = config.burst_beats.bit_length() - 1, queue.o.payload.request
        is_open = Signal()
        waited = Signal(range(self._patience + 1))
        block = Signal(config.beat_address_bits - bits, reset_less=True)
        first = Signal(bits, reset_less=True)
        last = Signal(range(config.burst_beats + layouts.run_beats(config) - 1), reset_less=True)
        spills = last[bits:].any()
        full = spills | last[:bits].all()
        joins = queue.o.valid & queue.o.payload.follows & ~full
        expired = (waited == self._patience) | self.flush
        m.d.comb += self.o.valid.eq(is_open & ~joins & (full | queue.o.valid | expired))
        m.d.comb += assign(
            self.o.payload, address=Cat(first, block), beats_minus_1=Mux(spills, -1, last[:bits]) - first
        )
        closes = ~is_open | (self.o.valid & self.o.ready & ~spills)
        m.d.comb += [queue.o.ready.eq(closes | joins), self.empty.eq(queue.empty & ~is_open)]

        m.d.sync += waited.eq(Mux(queue.o.valid, 0, waited + (waited != self._patience)))
        with m.If(closes):
            m.d.sync += [is_open.eq(queue.o.valid), Cat(first, block).eq(head.address)]
            m.d.sync += last.eq(head.address[:bits] + head.beats_minus_1)
        with m.Elif(joins):
            m.d.sync += last.eq(last + head.beats_minus_1 + 1)
        with m.Elif(spills & self.o.ready):
            m.d.sync += [block.eq(block + 1), first.eq(0), last[bits:].eq(last[bits:] - 1)]
        return m
