import numpy as np
import pytest

from alignpool.hdl.lib.queues import Queue, SkidBuffer, WordFifo
from tests.hdl.bench import drive, simulate
from tests.hdl.jobs import chance

SLACK = 3
READINESS = [0.0] * 70 + [1.0] * 70 + [0.5] * 150 + [0.1] * 80 + [0.9] * 150  # fills it, drains it, then mixes


class LateProducer:
    """Sends 0, 1, 2, ..., and learns as late as the slack allows that there is no room."""

    def __init__(self, fifo):
        self.fifo, self.sent, self.room, self.rng = fifo, 0, [0] * SLACK, np.random.default_rng(1)

    def cycle(self, ctx, ready):
        self.room.append(ctx.get(self.fifo.room))
        valid = self.room.pop(0) and (ready < 0.5 or chance(self.rng, 0.7))
        drive(ctx, self.fifo.i, valid=valid, payload=self.sent)
        self.sent += valid


@pytest.mark.parametrize("depth", [16, 32])
def test_a_queue_keeps_every_word_in_order(depth):
    rng, queue = np.random.default_rng(depth), Queue(12, depth, producer_latency=SLACK)

    async def bench(ctx):
        producer, received = LateProducer(queue), 0
        for ready in READINESS:
            assert ctx.get(queue.empty) == (received == producer.sent)
            producer.cycle(ctx, ready)
            ctx.set(queue.o.ready, chance(rng, ready))
            if ctx.get(queue.o.valid):
                assert ctx.get(queue.o.payload) == received
                received += ctx.get(queue.o.ready)
            await ctx.tick()
        assert received > 200

    simulate(queue, bench)


def test_a_word_fifo_gives_each_word_at_a_fixed_latency():
    rng, fifo = np.random.default_rng(0), WordFifo(12, 32, producer_latency=SLACK)

    async def bench(ctx):
        producer, received, takes = LateProducer(fifo), 0, [0] * fifo.LATENCY
        for ready in READINESS:
            assert ctx.get(fifo.o.available) == (received + sum(takes) < producer.sent)
            producer.cycle(ctx, ready)
            takes.append(ctx.get(fifo.o.available) and chance(rng, ready))
            ctx.set(fifo.o.take, takes[-1])
            if takes.pop(0):
                assert ctx.get(fifo.o.data) == received
                received += 1
            await ctx.tick()
        assert received > 200

    simulate(fifo, bench)


def test_a_word_that_comes_later_than_declared_breaks_a_contract_even_if_it_fits():
    fifo = WordFifo(12, 16, producer_latency=SLACK)

    async def bench(ctx):
        for _ in range(20):
            ctx.set(fifo.i.valid, ctx.get(fifo.room))
            await ctx.tick()
        ctx.set(fifo.i.valid, 1)
        await ctx.tick()
        ctx.set(fifo.i.valid, 0)
        await ctx.tick()

    with pytest.raises(AssertionError, match="the producer of the queue fifo stops within its declared latency"):
        simulate(fifo, bench)


def test_an_overflow_breaks_a_contract():
    fifo = WordFifo(12, 16, producer_latency=None)

    async def bench(ctx):
        producer = LateProducer(fifo)
        for _ in range(40):
            producer.cycle(ctx, 0)
            await ctx.tick()

    with pytest.raises(AssertionError, match="fifo does not overflow"):
        simulate(fifo, bench)


def test_a_skid_buffer_loses_no_word_and_no_cycle():
    rng, skid = np.random.default_rng(0), SkidBuffer(12)

    async def bench(ctx):
        sent = received = 0
        for cycle, ready in enumerate(READINESS):
            drive(ctx, skid.i, valid=1, payload=sent)
            ctx.set(skid.o.ready, chance(rng, ready))
            assert ctx.get(skid.o.valid) == (cycle > 0)
            assert cycle == 0 or ctx.get(skid.o.payload) == received
            sent, received = sent + ctx.get(skid.i.ready), received + ctx.get(skid.o.valid & skid.o.ready)
            await ctx.tick()
        assert received > 200

    simulate(skid, bench)
