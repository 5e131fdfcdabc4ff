"""Unbounded proofs that the FIFOs lose, repeat and reorder nothing.

None of them looks at its data, so it is enough to send word n as the number n.
"""

import pytest
from amaranth.hdl import Const

from alignpool.hdl.lib.pipeline import fired
from alignpool.hdl.lib.queues import LUT_RAM_DEPTH, Queue, SkidBuffer, WordFifo
from tests.formal.proof import Proof

pytestmark = pytest.mark.slow

PRODUCER_LATENCY = 2
PRODUCER_STOPS = "stops within its declared latency"


def numbered(proof, port, bits):
    sent = proof.count(fired(port), bits=bits)
    proof.assume(port.payload == sent, port.valid)
    return sent


def test_skid_buffer(tmp_path):
    proof = Proof(skid := SkidBuffer(3))
    sent, received = numbered(proof, skid.i, 3), proof.count(fired(skid.o), bits=3)
    proof.always(proof.holds(skid.o))
    proof.always(skid.o.payload == received, skid.o.valid)
    proof.always((sent - received)[:3] == skid.o.valid + ~skid.i.ready)
    proof.always(skid.i.ready, proof.was(skid.o.ready))
    proof.always(skid.o.valid & (proof.signals["spare"] == (received + 1)[:3]), ~skid.i.ready)
    proof.cover(proof.was(~skid.i.ready) & (received == 3))
    proof.run(tmp_path, depth=3, cover_depth=8)


def stored_words(proof, fifo, depth):
    """With a producer that keeps its contract, the RAM holds just the words not yet popped.

    Returns the number of the next word to pop, and how many the RAM holds.
    """
    bits = len(fifo.i.payload)
    sent = numbered(proof, fifo.i, bits)
    head, tail, level, filled = (proof.signals[name] for name in ("head", "tail", "level", "filled"))
    proof.always(level == (tail - head)[: len(head)])
    for age, room in enumerate([fifo.room, *proof.signals["earlier_room"]]):
        proof.always(level + PRODUCER_LATENCY - age < depth - 1, room)
    proof.always((tail == sent[: len(tail)]) & (filled == (level != 0)))
    first = (sent - level)[:bits]
    for address in range(depth):
        place = (Const(address) - head)[: len(head)]
        proof.always(proof.signals[f"ram.word{address}"] == (first + place)[:bits], place < level)
    return first, level


@pytest.mark.parametrize("depth", [8, 2 * LUT_RAM_DEPTH])
def test_queue(tmp_path, depth):
    bits = depth.bit_length()
    queue = Queue(bits, depth, producer_latency=PRODUCER_LATENCY)
    proof = Proof(queue, assumed=[PRODUCER_STOPS])
    first, level = stored_words(proof, queue, depth)
    received = proof.count(fired(queue.o), bits=bits)
    fetched = proof.signals["fetched"] if depth > LUT_RAM_DEPTH else Const(0)
    proof.always(proof.holds(queue.o))
    proof.always(queue.o.payload == received, queue.o.valid)
    proof.always(first == (received + queue.o.valid + fetched)[:bits])
    proof.always(proof.signals["ram.read_data"] == (first - 1)[:bits], fetched)
    proof.always(queue.empty == ((level == 0) & (first == received)))
    proof.cover((received == 2) & (level == min(depth - 1, 7)))
    proof.run(tmp_path, depth=2, cover_depth=16)


def test_word_fifo(tmp_path):
    fifo = WordFifo(4, 8, producer_latency=PRODUCER_LATENCY)
    proof = Proof(fifo, assumed=[PRODUCER_STOPS, "no word is taken from the empty queue"])
    first, level = stored_words(proof, fifo, 8)
    due = proof.was(fifo.o.take, WordFifo.LATENCY)
    received = proof.count(due)
    proof.always(fifo.o.data == received, due)
    proof.always(first == (received + due + proof.was(fifo.o.take))[:4])
    proof.cover((received == 2) & (level == 7))
    proof.run(tmp_path, depth=4, cover_depth=16)


def test_a_queue_overflows_without_its_producers_contract(tmp_path):
    queue = Queue(1, 8, producer_latency=PRODUCER_LATENCY)
    proof = Proof(queue, set_aside=[PRODUCER_STOPS])
    proof.cover(queue.o.valid)
    with pytest.raises(AssertionError, match="failed assertion"):
        proof.run(tmp_path, depth=11, cover_depth=5, bounded=True)


def test_a_false_claim_is_refuted(tmp_path):
    proof = Proof(skid := SkidBuffer(3))
    proof.always(skid.i.ready)
    proof.cover(skid.o.valid)
    with pytest.raises(AssertionError, match="failed assertion"):
        proof.run(tmp_path, depth=5, cover_depth=5)
