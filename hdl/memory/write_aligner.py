"""The write aligner: from chunks of results to bus beats, for runs of bytes that start anywhere."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset
from alignpool.hdl.memory.beat_finder import write_run
from alignpool.hdl.memory.byte_shifter import count_chunks, rotate_bytes, select_bytes
from alignpool.spec.config import Config


def write_beat(config: Config) -> data.StructLayout:
    return data.StructLayout({"data": 8 * config.bus_bytes, "strobes": config.bus_bytes})


class WriteAligner(wiring.Component):
    """Takes a chunk a cycle, and gives a beat whenever one is complete.

        chunks  | a0 a1 a2 -- | b0 b1 b2 -- | c0 c1 c2 -- |
        beats                 | a0 a1 a2 b0 | b1 b2 c0 c1 | c2 -- -- -- |

    The bytes of a beat that is not complete yet wait in `gathered`.

    Ports:
        runs: where the chunks go.
        i: their chunks, in the same order.
        o: beats. A byte without its strobe is 0, so nothing but results reaches the bus.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "runs": In(stream.Signature(write_run(config))),
                "i": In(stream.Signature(layouts.output_chunk(config))),
                "o": Out(stream.Signature(write_beat(config))),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, run, every_byte = self._config, self.runs.payload, range(self._config.bus_bytes)
        advance = Signal()

        # Cycle 0: rotate the chunk to its place. If a run's end spills into a beat that no other run will complete,
        # the next cycle takes no chunk, and sends that beat.
        sends_spill = Signal()
        takes_chunk = self.runs.valid & self.i.valid & ~sends_spill
        chunk = count_chunks(m, config, run, moves_on=advance & takes_chunk)
        ends_beats = chunk.is_last & ~run.shares_beat
        m.d.comb += self.i.ready.eq(advance & self.runs.valid & ~sends_spill)
        m.d.comb += self.runs.ready.eq(advance & takes_chunk & chunk.is_last)
        with m.If(advance):
            m.d.sync += sends_spill.eq(takes_chunk & ends_beats & chunk.straddles)

        place_in_chunk = chunk.first_byte[: config.chunk_bytes.bit_length() - 1]
        rotated = delay(m, rotate_bytes(self.i.payload.lanes.as_value(), place_in_chunk, up=True), enable=advance)
        from_first = Cat(chunk.first_byte <= byte for byte in every_byte)
        to_last = Cat(chunk.last_byte >= byte for byte in every_byte)
        own_bytes = Mux(chunk.straddles, from_first, from_first & to_last)
        in_this_beat = delay_with_reset(m, Mux(takes_chunk, own_bytes, 0), enable=advance)
        in_next_beat = delay_with_reset(m, Mux(takes_chunk & chunk.straddles, to_last, 0), enable=advance)
        fills_beat = chunk.straddles | chunk.last_byte.all() | ends_beats
        completes_beat = delay_with_reset(m, sends_spill | (takes_chunk & fills_beat), enable=advance)

        # Cycle 1: add it to the bytes that are waiting.
        placed = rotated.replicate(config.bus_bytes // config.chunk_bytes)
        gathered = Signal(8 * config.bus_bytes)
        gathered_strobes = Signal(config.bus_bytes)
        m.d.comb += [self.o.valid.eq(completes_beat), advance.eq(~completes_beat | self.o.ready)]
        m.d.comb += assign(
            self.o.payload, data=select_bytes(in_this_beat, placed, gathered), strobes=in_this_beat | gathered_strobes
        )
        for byte in every_byte:
            with m.If(completes_beat & self.o.ready & ~in_next_beat[byte]):
                m.d.sync += [gathered.word_select(byte, 8).eq(0), gathered_strobes[byte].eq(0)]
            with m.Elif(Mux(completes_beat, self.o.ready, in_this_beat[byte])):
                m.d.sync += [
                    gathered.word_select(byte, 8).eq(placed.word_select(byte, 8)),
                    gathered_strobes[byte].eq(1),
                ]
        return m
