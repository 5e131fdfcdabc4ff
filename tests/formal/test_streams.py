"""Unbounded proofs that the FIFOs lose, repeat and reorder nothing.

None of them looks at its data, so it is enough to send word n as the number n.
"""

import pytest
from amaranth.hdl import Const

from alignpool.hdl.lib.pipeline import fired
from alignpool.hdl.lib.queues import LUT_RAM_DEPTH, Queue, SkidBuffer, WordFifo
from tests.formal.proof import Proof

pytestmark = pytest.mark.slow


def numbered(proof, port, bits):
    sent = proof.count(fired(port), bits=bits)
    proof.assume(port.payload == sent, port.valid)
    return sent


def test_skid(tmp_path):
    proof = Proof(skid := SkidBuffer(3))
    sent, received = numbered(proof, skid.i, 3), proof.count(fired(skid.o), bits=3)
    proof.always(proof.holds(skid.o))
    proof.always(skid.o.payload == received, skid.o.valid)
    proof.always((sent - received)[:3] == skid.o.valid + ~skid.i.ready)
    proof.always(skid.i.ready, proof.was(skid.o.ready))
    proof.always(skid.o.valid & (proof.inside[skid].spare == (received + 1)[:3]), ~skid.i.ready)
    proof.cover(proof.was(~skid.i.ready) & (received == 3))
    proof.run(tmp_path, depth=3, cover_depth=8)


def stored_words(proof, fifo, depth, slack):
    """With a producer that stops within `slack` words of `room` falling, the RAM holds just the words not yet popped.

    Returns the number of the next word to pop, and how many the RAM holds.
    """
    bits, inside = len(fifo.i.payload), proof.inside[fifo]
    sent, head, tail, level = numbered(proof, fifo.i, bits), inside.head, inside.tail, inside.level
    proof.always(level == (tail - head)[: len(head)])
    late = proof.count(0, bits=bits)
    with proof.m.If(fifo.room):
        proof.m.d.sync += late.eq(0)
    with proof.m.Elif(fifo.i.valid):
        proof.m.d.sync += late.eq(late + 1)
    proof.assume(fifo.room | (late < slack), fifo.i.valid)
    proof.always((late <= slack) & (level + slack - late < depth))
    proof.always(level + slack < depth - 1, fifo.room)
    proof.always((tail == sent[: len(tail)]) & (inside.filled == (level != 0)))
    first = (sent - level)[:bits]
    for address in range(depth):
        place = (Const(address) - head)[: len(head)]
        proof.always(proof.inside[inside.ram].words[address] == (first + place)[:bits], place < level)
    return first, level


@pytest.mark.parametrize("depth", [8, 2 * LUT_RAM_DEPTH])
def test_queue(tmp_path, depth):
    bits = depth.bit_length()
    proof = Proof(queue := Queue(bits, depth, slack=2))
    first, level = stored_words(proof, queue, depth, slack=2)
    inside = proof.inside[queue]
    received, fetched = proof.count(fired(queue.o), bits=bits), inside.fetched if inside.deep else Const(0)
    proof.always(proof.holds(queue.o))
    proof.always(queue.o.payload == received, queue.o.valid)
    proof.always(first == (received + queue.o.valid + fetched)[:bits])
    proof.always(inside.ram.read_data == (first - 1)[:bits], fetched)
    proof.always(queue.empty == ((level == 0) & (first == received)))
    proof.cover((received == 2) & (level == min(depth - 1, 7)))
    proof.run(tmp_path, depth=2, cover_depth=16)


def test_ring(tmp_path):
    proof = Proof(ring := WordFifo(4, 8, slack=2))
    first, level = stored_words(proof, ring, 8, slack=2)
    proof.assume(ring.o.available, ring.o.take)
    due = proof.was(ring.o.take, WordFifo.LATENCY)
    received = proof.count(due)
    proof.always(ring.o.data == received, due)
    proof.always(first == (received + due + proof.was(ring.o.take))[:4])
    proof.cover((received == 2) & (level == 7))
    proof.run(tmp_path, depth=4, cover_depth=16)


def test_a_false_claim_is_refuted(tmp_path):
    proof = Proof(skid := SkidBuffer(3))
    proof.always(skid.i.ready)
    proof.cover(skid.o.valid)
    with pytest.raises(AssertionError, match="failed assertion"):
        proof.run(tmp_path, depth=5, cover_depth=5)
