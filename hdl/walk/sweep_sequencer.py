"""Cuts a region into sweeps that fit the buffers: strips of output columns, and in each, tiles of channel words."""

from amaranth.build import Platform
from amaranth.hdl import Module, Mux, Signal, Value
from amaranth.lib import data, enum, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.lib.multiplier import MULTIPLY_LATENCY, multiply
from alignpool.hdl.lib.pipeline import assign, delay
from alignpool.hdl.walk import payloads
from alignpool.spec import modes
from alignpool.spec.config import Config


class SweepState(enum.Enum, shape=2):  # type: ignore[call-arg]
    IDLE = 0
    START = 1
    WALK = 2


class SweepSequencer(wiring.Component):
    """Offers one sweep at a time: every tile of the first strip, then every tile of the next.

        IDLE ── a region ──► START ──► WALK ── no longer `walking` ──► START if a sweep is left, else IDLE

    Ports:
        job: the running job.
        regions: the items to walk.
        start: a pulse for each sweep.
        sweep: its grids and `blank` are right from `start` on, and the rest `SETTLE_CYCLES` later. All then hold.
        walking: the sweep is under way. It must be high from the cycle after `start`.
        end_position: where the walk across ended, once `walking` has fallen.
        idle: no region is held.
    """

    SETTLE_CYCLES = MULTIPLY_LATENCY + 2

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "regions": In(stream.Signature(layouts.region(config))),
                "start": Out(1),
                "sweep": Out(payloads.sweep(config)),
                "walking": In(1),
                "end_position": In(layouts.position(config)),
                "idle": Out(1),
            }
        )

    def _size_tile(self, m: Module, region: data.View, first_word: Signal) -> tuple[Signal, Signal]:
        """Sets the sweep's words. Returns a full tile's words less one, and whether this tile is the pixel's last."""
        config, job = self._config, self.job
        full_tile_minus_1 = Signal(config.tile_bits, reset_less=True)
        m.d.sync += full_tile_minus_1.eq(job.tile - 1)
        if config.roi:
            short = modes.short_tile(config)
            with m.If(
                modes.shortens_tile(job.mode.max_of_samples, region.x.samples_minus_1, config) & (job.tile > short)
            ):
                m.d.sync += full_tile_minus_1.eq(short - 1)
        pixel_words_minus_1 = delay(m, (job.channels - 1)[config.lane_bits : config.channel_bits])
        words_left_minus_1 = delay(m, (pixel_words_minus_1 - first_word)[: len(first_word)])
        is_last_tile = delay(m, words_left_minus_1 <= full_tile_minus_1)
        words_minus_1 = delay(m, Mux(is_last_tile, words_left_minus_1, full_tile_minus_1)[: config.tile_bits])
        m.d.comb += assign(self.sweep, words_minus_1=words_minus_1, is_last_tile=is_last_tile)
        return full_tile_minus_1, is_last_tile

    def _size_strip(self, m: Module, region: data.View, first_bin: Signal) -> tuple[Signal, Signal]:
        """Sets the sweep's bins. Returns a full strip's bins less one, and whether this strip is the region's last."""
        job = self.job
        full_strip_minus_1 = delay(m, Mux(job.mode.max_of_samples, 0, job.strip - 1)[: self._config.line_bits + 1])
        bins_left_minus_1 = delay(m, (job.x.outputs + ~first_bin)[: len(first_bin)])  # ~n is -n - 1
        is_last_strip = delay(m, bins_left_minus_1 <= full_strip_minus_1)
        bins_minus_1 = delay(m, Mux(is_last_strip, bins_left_minus_1, full_strip_minus_1))
        columns_minus_1 = Mux(job.mode.max_of_samples, region.x.samples_minus_1, bins_minus_1)
        m.d.comb += assign(self.sweep, bins_minus_1=bins_minus_1, columns_minus_1=columns_minus_1)
        return full_strip_minus_1, is_last_strip

    def _place(self, m: Module, region: data.View, first_bin: Signal, first_word: Signal) -> None:
        """Sets the sweep's two addresses."""
        config, job, bits = self._config, self.job, self._config.word_address_bits

        def in_words(byte_count: Value) -> Value:
            return byte_count[config.lane_bits : config.offset_bits]

        first_source_word = Mux(job.packed, first_word.shift_left(1), first_word)
        source_offset = delay(m, (region.source_offset + first_source_word)[:bits])
        source = delay(m, (source_offset + in_words(job.source.address))[:bits])
        target_offset = delay(m, (region.target_offset + first_word)[:bits])
        target_of_first_strip = delay(m, (target_offset + in_words(job.target.address))[:bits])
        strip_offset = multiply(m, first_bin, in_words(job.target.pixel_stride)[: config.pixel_stride_bits])
        target = delay(m, (target_of_first_strip + strip_offset)[:bits])
        m.d.comb += assign(self.sweep, source=source, target=target)

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config = self._config
        state = Signal(SweepState)
        region = Signal(layouts.region(config), reset_less=True)
        first_bin = Signal(config.size_bits + 1, reset_less=True)  # of the strip
        first_word = Signal(max(config.channel_bits - config.lane_bits, config.tile_bits + 1), reset_less=True)

        m.d.comb += assign(self.sweep, y=region.y, x=region.x, blank=region.blank)
        full_tile_minus_1, is_last_tile = self._size_tile(m, region, first_word)
        full_strip_minus_1, is_last_strip = self._size_strip(m, region, first_bin)
        self._place(m, region, first_bin, first_word)

        m.d.comb += [self.idle.eq(state == SweepState.IDLE), self.start.eq(state == SweepState.START)]
        m.d.comb += self.regions.ready.eq(self.idle)
        with m.If(self.idle):
            m.d.sync += [region.eq(self.regions.payload), first_bin.eq(0), first_word.eq(0)]
            with m.If(self.regions.valid):
                m.d.sync += state.eq(SweepState.START)
        with m.Elif(self.start):
            m.d.sync += state.eq(SweepState.WALK)
        with m.Elif(~self.walking):
            m.d.sync += state.eq(Mux(is_last_tile & is_last_strip, SweepState.IDLE, SweepState.START))
            with m.If(is_last_tile):
                m.d.sync += [first_word.eq(0), first_bin.eq(first_bin + full_strip_minus_1 + 1)]
                m.d.sync += region.x.origin.eq(self.end_position)
            with m.Else():
                m.d.sync += first_word.eq(first_word + full_tile_minus_1 + 1)
        return m
