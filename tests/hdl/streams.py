"""A unit's neighbours, as a test plays them, and `exchange`, which runs them together.

A *pace* yields, for each cycle, whether a neighbour is willing. Each neighbour notes the `cycles` of its transfers.
"""

import itertools
from collections import deque

from alignpool.hdl.lib.queues import WordFifo
from tests.hdl.jobs import between, chance

ALWAYS = itertools.repeat(True)
HANG_CYCLES = 5000


def at_random(rng, stall):
    while True:
        yield not chance(rng, stall)


def in_bursts(rng, longest=20):
    while True:
        yield from [True] * between(rng, 1, longest) + [False] * between(rng, 1, longest // 2)


def after(cycles):
    return itertools.chain([False] * cycles, ALWAYS)


def lagging(ctx, room, latency):
    """The pace of a producer that goes on for all of its declared latency after `room` has fallen."""
    seen = deque([False] * latency)
    while True:
        seen.append(ctx.get(room))
        yield seen.popleft()


def following(condition):
    while True:
        yield condition()


def like(payload, expected):
    """A payload in the form of `expected`: a number, a list of lanes, or a dict of the fields that matter."""
    if isinstance(expected, dict):
        return {name: like(payload[name], field) for name, field in expected.items()}
    return list(payload) if isinstance(expected, list) else payload


class Neighbour:
    def __init__(self, port, payloads=(), pace=ALWAYS):
        self.port, self.left, self.pace, self.cycles = port, deque(payloads), pace, []


class Source(Neighbour):
    """Offers each payload until it is taken."""

    offering = False

    def drive(self, ctx):
        if not self.offering:
            self.offering = next(self.pace) and bool(self.left)
            ctx.set(self.port.valid, self.offering)
            if self.offering:
                ctx.set(self.port.payload, self.left[0])

    def transfers(self, ctx):
        if not (self.offering and ctx.get(self.port.ready)):
            return False
        self.left.popleft()
        self.offering = False
        return True


class Sink(Neighbour):
    """Expects exactly these payloads, in order."""

    def drive(self, ctx):
        if not self.port.signature.always_ready:
            ctx.set(self.port.ready, next(self.pace))

    def transfers(self, ctx):
        if not (ctx.get(self.port.valid) and ctx.get(self.port.ready)):
            return False
        place = f"transfer {len(self.cycles)} on {self.port.valid.name.removesuffix('__valid')}"
        assert self.left, f"{place} is one too many"
        expected = self.left.popleft()
        found = like(ctx.get(self.port.payload), expected)
        assert found == expected, f"{place} is {found}, and should be {expected}"
        return True


class Collector(Sink):
    """Takes any payloads and keeps them. What `answer` makes of each is left to the neighbour `answerer`."""

    def __init__(self, port, pace=ALWAYS, *, answerer=None, answer=None):
        super().__init__(port, (), pace)
        self.payloads, self._answerer, self._answer = [], answerer, answer

    def transfers(self, ctx):
        if not (ctx.get(self.port.valid) and ctx.get(self.port.ready)):
            return False
        self.payloads.append(ctx.get(self.port.payload))
        if self._answerer:
            self._answerer.left.extend(self._answer(self.payloads[-1]))
        return True


class Fifo(Neighbour):
    """Holds words behind a `fifo_read_port`."""

    def __init__(self, port, payloads, pace=ALWAYS):
        super().__init__(port, payloads, pace)
        self._on_their_way = deque([None] * WordFifo.LATENCY)

    def drive(self, ctx):
        ctx.set(self.port.available, next(self.pace) and bool(self.left))
        if (word := self._on_their_way.popleft()) is not None:
            ctx.set(self.port.data, word)

    def transfers(self, ctx):
        taken = ctx.get(self.port.take)
        assert ctx.get(self.port.available) or not taken, "a word is taken that is not available"
        self._on_their_way.append(self.left.popleft() if taken else None)
        return taken


class Taker(Neighbour):
    """Takes words from a `fifo_read_port`, and expects exactly these. It must follow whatever makes one available."""

    def __init__(self, port, payloads, pace=ALWAYS):
        super().__init__(port, payloads, pace)
        self._takes = deque([False] * WordFifo.LATENCY)

    def drive(self, ctx):
        self._takes.append(next(self.pace) and ctx.get(self.port.available))
        ctx.set(self.port.take, self._takes[-1])

    def transfers(self, ctx):
        if self._takes.popleft():
            assert self.left, "a word too many is available"
            expected = self.left.popleft()
            found = like(ctx.get(self.port.data), expected)
            assert found == expected, f"a word is {found}, and should be {expected}"
        return self._takes[-1]


class Watch(Neighbour):
    """Notes the cycles in which a bit is high."""

    def drive(self, ctx):
        pass

    def transfers(self, ctx):
        return ctx.get(self.port)


class Trace(Watch):
    """Notes a port's value in every cycle."""

    def __init__(self, port):
        super().__init__(port)
        self.values = []

    def transfers(self, ctx):
        self.values.append(ctx.get(self.port))


class Level(Watch):
    """Sets a bit, such as `room`, at its pace."""

    def __init__(self, port, pace=ALWAYS):
        super().__init__(port, (), pace)

    def drive(self, ctx):
        ctx.set(self.port, next(self.pace))


async def exchange_once(ctx, cycle, neighbours):
    for neighbour in neighbours:
        neighbour.drive(ctx)
    for neighbour in neighbours:
        if neighbour.transfers(ctx):
            neighbour.cycles.append(cycle)
    await ctx.tick()


async def exchange(ctx, *neighbours, linger=4):
    """Runs until no neighbour has a payload left, and `linger` cycles more, in which nothing else may come out."""
    for cycle in range(HANG_CYCLES):
        linger -= not any(neighbour.left for neighbour in neighbours)
        if linger < 0:
            return
        await exchange_once(ctx, cycle, neighbours)
    raise AssertionError(f"the unit hangs, with {[len(neighbour.left) for neighbour in neighbours]} payloads left")


def lags(sink, room):
    """For each transfer, the cycles since `room` was last high."""
    return [cycle - max(earlier for earlier in room.cycles if earlier <= cycle) for cycle in sink.cycles]
