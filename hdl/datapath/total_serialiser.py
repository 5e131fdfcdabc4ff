"""Feeds a word of totals to a requantiser that takes more than a cycle for it."""

from amaranth.build import Platform
from amaranth.hdl import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.lib.contracts import require
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset, flow
from alignpool.spec.config import Config


def last_chunk(job: wiring.PureInterface, config: Config, ends_pixel: Value) -> Value:
    """The last chunk of a word that holds bytes of its pixel."""
    of_last_word = (job.channels - 1)[config.chunk_bytes.bit_length() - 1 : config.lane_bits]
    return Mux(ends_pixel, of_last_word, config.lanes // config.chunk_bytes - 1)[: len(of_last_word)]


def most_cycles(config: Config) -> int:
    """That a word of totals can take."""
    return config.lanes // config.chunk_bytes * (1 + config.long_windows)


class TotalSerialiser(wiring.Component):
    """On a bus narrower than the lanes, a word goes on a chunk a cycle. With `long_bins`, each chunk goes twice.

    The down sequencer leaves the cycles for that after each word that ends a bin.

    Ports:
        job: the running job.
        bin_ahead: the bin that is on `i` `lead` cycles later.
        i: its totals.
        chunk_ahead: the bin of the chunk that is on `o` `lead` cycles later.
        o: a chunk. It is valid in the second of two cycles. The first chunk comes `latency` cycles after `i`.
    """

    def __init__(self, config: Config, lead: int) -> None:
        self._config, self._lead = config, lead
        self._select_cycles = int(config.chunk_bytes < config.lanes)
        self.latency = 1 + self._select_cycles
        total_bits = layouts.total_bits(config)
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "bin_ahead": In(layouts.ending_bin(config)),
                "i": In(flow(lanes=layouts.lanes(config, total_bits))),
                "chunk_ahead": Out(layouts.ending_bin(config)),
                "o": Out(flow(lanes=data.ArrayLayout(total_bits, config.chunk_bytes))),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, arrives, long_bins = self._config, self.bin_ahead.valid, self.job.extension.long_bins
        held_bin = delay(m, self.bin_ahead, enable=arrives)
        final_chunk = delay(m, last_chunk(self.job, config, self.bin_ahead.ends_pixel), enable=arrives)
        chunk = Signal(len(final_chunk), reset_less=True)
        repeats = Signal(reset_less=True)  # the same chunk goes again in the next cycle
        busy = Signal()
        ends = ~repeats & (chunk == final_chunk)
        m.d.sync += busy.eq(arrives | (busy & ~ends))
        m.d.sync += repeats.eq(long_bins & (arrives | ~repeats))
        m.d.sync += chunk.eq(Mux(arrives, 0, chunk + ~repeats))
        require(m, "a word of totals comes only once the one before has gone", ~busy | ends, given=arrives)

        announced = Signal(layouts.ending_bin(config))
        m.d.comb += [announced.eq(held_bin), announced.valid.eq(busy & ~repeats)]
        announced_later = delay(m, announced, cycles=self._select_cycles)
        m.d.comb += self.chunk_ahead.eq(announced_later)

        held_totals = delay(m, self.i.payload.lanes, enable=self.i.valid)
        selected = delay(m, chunk, cycles=self._lead)
        width = config.chunk_bytes
        chunks = Array(Cat(held_totals[start : start + width]) for start in range(0, config.lanes, width))
        totals = delay(m, chunks[selected], cycles=self._select_cycles)
        valid = delay_with_reset(m, announced.valid, cycles=self._lead + self._select_cycles)
        m.d.comb += assign(self.o, valid=valid, payload=totals)
        return m
