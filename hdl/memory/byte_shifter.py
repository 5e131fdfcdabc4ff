"""What both aligners share: where each chunk of a run lies in its beats, and the rotation that moves it."""

from typing import NamedTuple

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import data

from alignpool.spec.config import Config


class Chunk(NamedTuple):
    """The part of a run that an aligner moves in one cycle: `chunk_bytes` of it, or at its end what is left."""

    index: Signal
    is_last: Value
    first_byte: Value  # within its beat
    last_byte: Value
    straddles: Value  # it ends in the beat after the one in which it starts


def count_chunks(m: Module, config: Config, run: data.View, moves_on: Value) -> Chunk:
    """The current chunk of `run`. After `moves_on` it is the next, or the first of the next run."""
    index = Signal(len(run.chunks_minus_1))
    is_last = index == run.chunks_minus_1
    with m.If(moves_on):
        m.d.sync += index.eq(Mux(is_last, 0, index + 1))
    first_byte = (run.first_byte + index.shift_left(config.chunk_bytes.bit_length() - 1))[: config.bus_bits]
    last_byte = Mux(is_last, run.last_byte, first_byte + (config.chunk_bytes - 1))[: config.bus_bits]
    return Chunk(index, is_last, first_byte, last_byte, straddles=last_byte < first_byte)


def rotate_bytes(word: Value, amount: Value, *, up: bool) -> Value:
    """`word` rotated by `amount` bytes, towards its top or its bottom. The longest jump comes first."""
    for bit in reversed(range(len(amount))):
        word = Mux(amount[bit], word.rotate_left(8 << bit if up else -8 << bit), word)
    return word


def select_bytes(mask: Value, chosen: Value, other: Value) -> Value:
    """For each bit of `mask`, that byte of `chosen` or of `other`."""
    return Cat(Mux(bit, chosen.word_select(byte, 8), other.word_select(byte, 8)) for byte, bit in enumerate(mask))
