"""From runs of bytes to the beats that hold them. Neighbouring runs share a beat, which crosses the bus once."""

from amaranth.build import Platform
from amaranth.hdl import Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset
from alignpool.spec.config import Config


def _chunk_bits(config: Config) -> int:
    return config.chunk_bytes.bit_length() - 1


def run_shape(config: Config, **flags: int) -> data.StructLayout:
    """All that an aligner needs of a run."""
    return data.StructLayout(
        {
            "first_byte": config.bus_bits,  # within its beat
            "last_byte": config.bus_bits,
            "chunks_minus_1": layouts.length_bits(config) - _chunk_bits(config),
            **flags,
        }
    )


def read_run(config: Config) -> data.StructLayout:
    return run_shape(
        config,
        shares_beat=1,  # its first beat came with the run before
        starts_with_two_beats=1,  # its first chunk lies in two beats that have yet to come
    )


def write_run(config: Config) -> data.StructLayout:
    return run_shape(config, shares_beat=1)  # its last beat goes with the run after


def _shape_of(request: data.View, config: Config) -> dict[str, Value]:
    first_byte = request.address[: config.bus_bits]
    return {
        "first_byte": first_byte,
        "last_byte": first_byte + request.length_minus_1,
        "chunks_minus_1": request.length_minus_1[_chunk_bits(config) :],
    }


def _beats_minus_1(request: data.View, config: Config) -> Value:
    return (request.address[: config.bus_bits] + request.length_minus_1)[config.bus_bits :]


class ReadBeatFinder(wiring.Component):
    """A run that starts in the beat in which the one before ended does not ask for that beat again.

    Ports:
        i: runs to read.
        beats: those that a run adds, if any, `LATENCY` cycles later.
        runs: each run for the read aligner, at the same time.
    """

    LATENCY = 1

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "i": In(stream.Signature(layouts.request(config), always_ready=True)),
                "beats": Out(stream.Signature(layouts.beats(config), always_ready=True)),
                "runs": Out(stream.Signature(read_run(config), always_ready=True)),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, incoming = self._config, self.i.payload
        beat = slice(config.bus_bits, config.offset_bits)
        # Cycle 0: compare with the run before.
        has_previous = delay_with_reset(m, self.i.valid, enable=self.i.valid)
        previous_last_beat = delay(m, (incoming.address + incoming.length_minus_1)[beat], enable=self.i.valid)
        shares_beat = delay(m, has_previous & (incoming.address[beat] == previous_last_beat))
        beats_minus_1 = delay(m, _beats_minus_1(incoming, config))
        second_beat = delay(m, incoming.address[beat] + 1)
        request = delay(m, incoming)
        valid = delay_with_reset(m, self.i.valid)

        # Cycle 1: leave the shared beat out.
        m.d.comb += self.beats.valid.eq(valid & ~(shares_beat & (beats_minus_1 == 0)))
        first_new_beat = Mux(shares_beat, second_beat, request.address[beat])
        m.d.comb += assign(self.beats.payload, address=first_new_beat, beats_minus_1=beats_minus_1 - shares_beat)
        shape = _shape_of(request, config)
        first_chunk_straddles = (beats_minus_1 != 0) & (shape["first_byte"] > config.bus_bytes - config.chunk_bytes)
        m.d.comb += self.runs.valid.eq(valid)
        m.d.comb += assign(
            self.runs.payload,
            **shape,
            shares_beat=shares_beat,
            starts_with_two_beats=first_chunk_straddles & ~shares_beat,
        )
        return m


class WriteBeatFinder(wiring.Component):
    """A run that ends in mid-beat waits for the next. If that starts in the same beat, it takes the beat over.

    So a beat is asked for only once all of its bytes are on their way, and a burst never waits for a later result.

    Ports:
        i: runs to write.
        last_beat: the beat in which the run on `i` ends.
        flush: no run will follow.
        beats: those that a run completes, if any. They come within `LATENCY` cycles of a run on `i` or of `flush`.
        runs: each run for the write aligner, at the same time.
        empty: no run is held.
    """

    LATENCY = 2

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "i": In(stream.Signature(layouts.request(config), always_ready=True)),
                "last_beat": In(config.beat_address_bits),
                "flush": In(1),
                "beats": Out(stream.Signature(layouts.beats(config), always_ready=True)),
                "runs": Out(stream.Signature(write_run(config), always_ready=True)),
                "empty": Out(1),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, arrives = self._config, self.i.valid
        held = delay(m, self.i.payload, enable=arrives)
        held_last_beat = delay(m, self.last_beat, enable=arrives)
        ends_mid_beat = delay(
            m, ~_shape_of(self.i.payload, config)["last_byte"][: config.bus_bits].all(), enable=arrives
        )
        holding = Signal()
        releases = holding & (arrives | ~ends_mid_beat | self.flush)
        m.d.sync += holding.eq(Mux(arrives, 1, holding & ~releases))

        valid = delay_with_reset(m, releases)
        request = delay(m, held)
        beats_minus_1 = delay(m, _beats_minus_1(held, config))
        next_starts_there = arrives & (self.i.payload.address[config.bus_bits :] == held_last_beat)
        shares_beat = delay(m, ends_mid_beat & next_starts_there)
        m.d.comb += self.beats.valid.eq(valid & ~(shares_beat & (beats_minus_1 == 0)))
        m.d.comb += assign(
            self.beats.payload, address=request.address[config.bus_bits :], beats_minus_1=beats_minus_1 - shares_beat
        )
        m.d.comb += [self.runs.valid.eq(valid), self.empty.eq(~holding & ~valid)]
        m.d.comb += assign(self.runs.payload, **_shape_of(request, config), shares_beat=shares_beat)
        return m
