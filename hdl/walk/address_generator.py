"""From a pixel's row and column to its address."""

from amaranth.build import Platform
from amaranth.hdl import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.lib.contracts import require_steady
from alignpool.hdl.lib.multiplier import MULTIPLY_LATENCY, multiply_in_halves, multiply_wide
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset, flow
from alignpool.spec.config import Config


class AddressGenerator(wiring.Component):
    """base + row × row stride + column × pixel stride, for a pixel a cycle.

    Ports:
        job: the running job.
        base: the address of the tile in pixel (0, 0). It must hold for `MULTIPLY_LATENCY` cycles after a pixel.
        i: a pixel, the length of its run, and its place for the cache.
        o: the request to read that run, `LATENCY` cycles later.
    """

    LATENCY = MULTIPLY_LATENCY + 2

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "base": In(layouts.address_bits(config)),
                "i": In(
                    flow(
                        row=config.size_bits,
                        column=config.size_bits,
                        length_minus_1=layouts.length_bits(config),
                        place=layouts.cache_place(config),
                    )
                ),
                "o": Out(stream.Signature(layouts.pixel_request(config), always_ready=True)),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, pixel, bits = self._config, self.i.payload, layouts.address_bits(self._config)
        row_stride = layouts.address(self.job.source.row_stride, config)
        pixel_stride = self.job.source.pixel_stride[config.alignment_bits : config.lane_bits + config.pixel_stride_bits]

        # Cycles 0 and 1.
        row_product = multiply_in_halves(m, pixel.row, row_stride)
        column_offset = multiply_wide(m, pixel.column, pixel_stride[:bits])
        # Cycle 2.
        row_offset = delay(m, row_product[:bits])
        column_address = delay(m, (self.base + column_offset)[:bits])
        # Cycle 3.
        address = delay(m, (row_offset + column_address)[:bits])
        length_minus_1 = delay(m, pixel.length_minus_1, cycles=self.LATENCY)
        place = delay(m, pixel.place, cycles=self.LATENCY)
        multiplied = delay_with_reset(m, self.i.valid, cycles=MULTIPLY_LATENCY)
        valid = delay_with_reset(m, multiplied, cycles=self.LATENCY - MULTIPLY_LATENCY)
        m.d.comb += [self.o.valid.eq(valid), self.o.payload.place.eq(place)]
        m.d.comb += assign(self.o.payload.run, address=address, length_minus_1=length_minus_1)

        require_steady(m, "a sweep's base address stays until its last pixel has used it", self.base, given=multiplied)
        return m
