"""The pixel cache's tags: which run each line holds."""

from amaranth.build import Platform
from amaranth.hdl import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.lib.contracts import require
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset, flow
from alignpool.hdl.lib.ram import Ram
from alignpool.spec.config import Config

BANK_BITS = 9  # the tags are cleared in banks of 512, all at once


def slot_doublings(job: wiring.PureInterface, config: Config) -> Value:
    """A tile longer than a line takes a slot of 2, 4, 8 or 16 lines. Bit i is set if it is longer than 2**i lines."""
    line_bits = config.cache_line_words.bit_length() - 1
    return Cat(job.tile > 1 << bits for bits in range(line_bits, config.tile_bits))


class CacheTags(wiring.Component):
    """A direct-mapped lookup. A run that misses takes its line at once, so every lookup also writes its tag.

    A line's index interleaves the low bits of the pixel's column and row, so the cache holds a square of the map, and
    a box that fits the square never evicts its own pixels. Each doubling of the slot gives up the index's top bit.
    The tag is the run's address, which tells images and tiles apart too.

    Ports:
        job: the running job.
        clearing: after reset, until every line is empty. No cacheable request may come meanwhile.
        i: a request a cycle.
        o: the request `LATENCY` cycles later, with its line, and whether that holds it already.
    """

    LATENCY = 4

    def __init__(self, config: Config) -> None:
        self._config = config
        request = layouts.pixel_request(config)
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "clearing": Out(1, init=1),
                "i": In(stream.Signature(request, always_ready=True)),
                "o": Out(flow(request=request, line=config.cache_index_bits, hit=1)),
            }
        )

    def _line(self, m: Module, place: data.View) -> Value:
        bits = self._config.cache_index_bits
        given_up = delay(m, slot_doublings(self.job, self._config))
        interleaved = Cat((place.row if bit % 2 else place.column)[bit // 2] for bit in range(bits))
        return interleaved & ~given_up[::-1].shift_left(bits - len(given_up))

    def _store(self, m: Module, read_line: Value, write: Value, write_line: Value, tag: data.View) -> Value:
        """The tag of `read_line`, two cycles later."""
        bank_bits = min(BANK_BITS, len(read_line))
        cleared = Signal(bank_bits)
        with m.If(self.clearing):
            m.d.sync += [cleared.eq(cleared + 1), self.clearing.eq(~cleared.all())]
        words = []
        for bank in range(1 << (len(read_line) - bank_bits)):
            m.submodules[f"bank_{bank}"] = ram = Ram(len(tag.as_value()), 1 << bank_bits, clocked=True)
            m.d.comb += assign(
                ram,
                read_address=read_line,
                write_enable=self.clearing | (write & (write_line[bank_bits:] == bank)),
                write_address=Mux(self.clearing, cleared, write_line),
                write_data=Mux(self.clearing, 0, tag),
            )
            bank_tag = delay(m, ram.read_data, index=bank)
            words.append(bank_tag)
        read_bank = delay(m, read_line[bank_bits:], cycles=2)
        return Array(words)[read_bank]

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        request = self.i.payload
        # Cycle 0: read the line's tag. Cycle 1: write the new one.
        looks_up = self.i.valid & request.place.cacheable
        line = self._line(m, request.place)
        tag = Signal(data.StructLayout({"address": len(request.run.address), "is_last_tile": 1, "valid": 1}))
        m.d.comb += assign(tag, address=request.run.address, is_last_tile=request.place.is_last_tile, valid=1)
        writing = delay_with_reset(m, looks_up)
        written_line = delay(m, line)
        written_tag = delay(m, tag)
        read_tag = self._store(m, line, writing, written_line, written_tag)

        # Cycle 2: a tag that was being written as it was read is that of the request just ahead. Cycle 3: compare.
        collided = delay(m, writing & (written_line == line), cycles=2)
        compared_tag = delay(m, written_tag, cycles=2)
        stored_tag = delay(m, Mux(collided, compared_tag, read_tag))
        looked_up = delay_with_reset(m, writing, cycles=2)
        hit = delay(m, looked_up & (stored_tag == compared_tag.as_value()))

        valid = delay_with_reset(m, self.i.valid, cycles=self.LATENCY)
        answered = delay(m, request, cycles=self.LATENCY)
        answered_line = delay(m, written_line, cycles=self.LATENCY - 1)
        m.d.comb += [self.o.valid.eq(valid), *assign(self.o.payload, request=answered, line=answered_line, hit=hit)]
        require(m, "no tag is looked up before the cache is empty", ~self.clearing, given=looks_up)
        return m
