"""The read aligner: from bus beats to words, for runs of bytes that start anywhere."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset
from alignpool.hdl.memory.beat_finder import read_run
from alignpool.hdl.memory.byte_shifter import count_chunks, rotate_bytes, select_bytes
from alignpool.spec.config import Config

QUICK_SHIFT_BYTES = 8  # a wider shifter takes two cycles
FINE_SHIFT_BITS = 2  # of a shift's distance, for the second of those


class ReadAligner(wiring.Component):
    """Moves a chunk a cycle. A chunk lies in the newest beat, or in that and the one before.

        beats  | a0 a1 a2 b0 | b1 b2 c0 c1 | c2 .. .. .. |
        words  | a0 a1 a2 -- | b0 b1 b2 -- | c0 c1 c2 -- |

    On a bus narrower than the lanes, several chunks make a word. The lanes past a run's end hold anything.

    Ports:
        runs: the runs that have been asked for, in order.
        wants_beat: the next step needs a beat.
        beat_arrives: one is taken from the bus in this cycle. Only while `wants_beat`.
        beat: its data, in the cycle after.
        o: each run's words. The reader has kept space for them.
        idle: no step is waiting.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "runs": In(stream.Signature(read_run(config))),
                "wants_beat": Out(1),
                "beat_arrives": In(1),
                "beat": In(8 * config.bus_bytes),
                "o": Out(stream.Signature(layouts.lanes(config, 8), always_ready=True)),
                "idle": Out(1),
            }
        )

    def _plan(self, m: Module) -> tuple[data.View, Signal]:
        """The next step, which needs no data and so is ready before its beat; and whether it is done in this cycle."""
        config, run = self._config, self.runs.payload
        members = {
            "takes_beat": 1,
            "gives_chunk": 1,
            "straddles": 1,
            "first_byte": config.bus_bits,
            "place": range(config.lanes // config.chunk_bytes),  # of the chunk in its word
            "ends_word": 1,
        }
        step = Signal(data.StructLayout(members), reset_less=True)
        step_valid = Signal()
        step_done = Signal()
        advance = ~step_valid | step_done
        m.d.comb += [step_done.eq(step_valid & (~step.takes_beat | self.beat_arrives)), self.idle.eq(~step_valid)]
        m.d.comb += self.wants_beat.eq(step_valid & step.takes_beat)

        # A run whose first chunk needs two new beats starts with a step that only takes the first.
        started = Signal()
        only_takes = run.starts_with_two_beats & ~started
        chunk = count_chunks(m, config, run, moves_on=advance & self.runs.valid & ~only_takes)
        has_first_byte = Mux(started, chunk.first_byte != 0, run.shares_beat)
        place = chunk.index[: len(step.place)]
        m.d.comb += self.runs.ready.eq(advance & chunk.is_last & ~only_takes)
        with m.If(advance):
            m.d.sync += step_valid.eq(self.runs.valid)
            m.d.sync += started.eq(self.runs.valid & ~self.runs.ready)
            m.d.sync += assign(
                step,
                takes_beat=~has_first_byte | chunk.straddles,
                gives_chunk=~only_takes,
                straddles=chunk.straddles,
                first_byte=chunk.first_byte,
                place=place,
                ends_word=chunk.is_last | place.all(),
            )
        return step, step_done

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, chunk_bits = self._config, 8 * self._config.chunk_bytes
        step, step_done = self._plan(m)

        # Cycle 1: the step's beat is here. Put each byte of the chunk where it lies in its own beat.
        took_beat = delay_with_reset(m, self.beat_arrives)
        earlier_beat = delay(m, self.beat, enable=took_beat)
        in_earlier_beat = delay(
            m, Cat(~step.takes_beat | (step.straddles & (step.first_byte <= byte)) for byte in range(config.bus_bytes))
        )
        merged = select_bytes(in_earlier_beat, earlier_beat, self.beat)

        # Cycles 1 and 2, or only 1: rotate the chunk's first byte to the bottom, and put the chunk in its word.
        shift_cycles = int(config.bus_bytes > QUICK_SHIFT_BYTES)
        merging = delay(m, step)
        coarse_distance = merging.first_byte[FINE_SHIFT_BITS:].shift_left(FINE_SHIFT_BITS)
        roughly_rotated = delay(m, rotate_bytes(merged, coarse_distance, up=False), cycles=shift_cycles)
        shifting = delay(m, merging, cycles=shift_cycles)
        gives_chunk = delay_with_reset(m, step_done & step.gives_chunk, cycles=1 + shift_cycles)
        chunk = rotate_bytes(roughly_rotated, shifting.first_byte[:FINE_SHIFT_BITS], up=False)[:chunk_bits]
        places = range(config.lanes // config.chunk_bytes)
        word = Cat(delay(m, chunk, enable=shifting.place == place, name="word", index=place) for place in places)
        m.d.sync += self.o.valid.eq(gives_chunk & shifting.ends_word)
        m.d.comb += self.o.payload.eq(word)
        return m
