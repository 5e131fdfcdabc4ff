"""Cuts a region into sweeps that fit the buffers: strips of output columns, and in each, tiles of channel words."""

from amaranth.build import Platform
from amaranth.hdl import Module, Mux, Signal, Value
from amaranth.lib import data, enum, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.lib.compare import less_than
from alignpool.hdl.lib.contracts import require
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
        job_valid: its strides have arrived.
        regions: the items to walk.
        start: a pulse for each sweep.
        sweep: its grids and `blank` are right from `start` on, and the rest `SETTLE_CYCLES` later. All then hold.
        walking: the sweep is under way. It must be high from the cycle after `start`, and for a cycle a bin at least.
        end_position: where the walk across ended, once `walking` has fallen.
        idle: no region is held.
    """

    SETTLE_CYCLES = 3  # what is left, whether that is the last, and so the size; the addresses take as long

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "job_valid": In(1),
                "regions": In(stream.Signature(layouts.region(config))),
                "start": Out(1),
                "sweep": Out(payloads.sweep(config)),
                "walking": In(1),
                "end_position": In(layouts.position(config)),
                "idle": Out(1),
            }
        )

    def _size_tile(self, m: Module, region: data.View, first_word: Signal) -> tuple[Signal, Signal]:
        """Sets the sweep's words. Returns a full tile's words less one, and whether this tile is the region's last."""
        config, job = self._config, self.job
        full_tile_minus_1 = Signal(config.tile_bits, reset_less=True)
        is_short = Signal()
        m.d.sync += full_tile_minus_1.eq(job.tile - 1)
        if config.roi:
            shortens = modes.shortens_tile(job.mode.max_of_samples, region.x.samples_minus_1, config)
            m.d.comb += is_short.eq(shortens & (job.tile > modes.short_tile(config)))
            with m.If(is_short):
                m.d.sync += full_tile_minus_1.eq(modes.short_tile(config) - 1)
        pixel_last_word = delay(m, layouts.pixel_last_word(job, config))
        last_word = region.words.last if config.pixel_cache_bytes else pixel_last_word
        words_left_minus_1 = delay(m, (last_word - first_word)[: len(first_word)])
        is_last_tile = delay(m, ~less_than(full_tile_minus_1, words_left_minus_1))
        words_minus_1 = delay(m, Mux(is_last_tile, words_left_minus_1, full_tile_minus_1)[: config.tile_bits])
        ends_pixel = delay(m, is_last_tile & (last_word == pixel_last_word))
        # The cache's slots are for whole tiles.
        cacheable = delay(m, job.mode.cached & ~is_short)
        m.d.comb += assign(self.sweep, words_minus_1=words_minus_1, is_last_tile=ends_pixel, cacheable=cacheable)
        return full_tile_minus_1, is_last_tile

    def _size_strip(self, m: Module, region: data.View, first_bin: Signal) -> tuple[Signal, Signal]:
        """Sets the sweep's bins. Returns a full strip's bins less one, and whether this strip is the region's last."""
        job = self.job
        full_strip_minus_1 = delay(m, Mux(job.mode.max_of_samples, 0, job.strip - 1)[: self._config.line_bits + 1])
        bins_left_minus_1 = delay(m, (job.x.outputs + ~first_bin)[: len(first_bin)])  # ~n is -n - 1
        is_last_strip = delay(m, ~less_than(full_strip_minus_1, bins_left_minus_1))
        bins_minus_1 = delay(m, Mux(is_last_strip, bins_left_minus_1, full_strip_minus_1))
        columns_minus_1 = Mux(job.mode.max_of_samples, region.x.samples_minus_1, bins_minus_1)
        m.d.comb += assign(self.sweep, bins_minus_1=bins_minus_1, columns_minus_1=columns_minus_1)
        return full_strip_minus_1, is_last_strip

    def _offset_strip(self, m: Module, full_strip_minus_1: Signal, starts_strip: Value) -> Signal:
        """The strip's distance from the first in the target.

        A strip lasts at least a cycle for each bin, which is time enough to count up to the next with no multiplier.
        """
        config = self._config
        strip_offset = Signal(layouts.address_bits(config), reset_less=True)
        next_strip_offset = Signal(layouts.address_bits(config), reset_less=True)
        bins_counted = Signal(len(full_strip_minus_1), reset_less=True)
        counting = Signal(reset_less=True)
        with m.If(counting & self.job_valid):
            pixel_stride = layouts.address(self.job.target.pixel_stride, config)
            m.d.sync += [next_strip_offset.eq(next_strip_offset + pixel_stride), bins_counted.eq(bins_counted + 1)]
            m.d.sync += counting.eq(bins_counted != full_strip_minus_1)
        with m.If(starts_strip | self.idle):
            m.d.sync += [strip_offset.eq(next_strip_offset), bins_counted.eq(0), counting.eq(1)]
        with m.If(self.idle):
            m.d.sync += [strip_offset.eq(0), next_strip_offset.eq(0)]
        require(m, "a strip lasts until the next one's offset has been counted", ~counting, given=starts_strip)
        return strip_offset

    def _place(self, m: Module, region: data.View, strip_offset: Signal, first_word: Signal) -> None:
        """Sets the sweep's two addresses."""
        config, job, bits = self._config, self.job, layouts.address_bits(self._config)
        tile_offset = first_word.shift_left(config.lane_bits - config.alignment_bits)
        source_offset = delay(
            m, (region.source_offset + Mux(job.packed, tile_offset.shift_left(1), tile_offset))[:bits]
        )
        source = delay(m, (source_offset + layouts.address(job.source.address, config))[:bits])
        target_offset = delay(m, (region.target_offset + tile_offset)[:bits])
        target_of_first_strip = delay(m, (target_offset + layouts.address(job.target.address, config))[:bits])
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
        starts_strip = (state == SweepState.WALK) & ~self.walking & is_last_tile & ~is_last_strip
        self._place(m, region, self._offset_strip(m, full_strip_minus_1, starts_strip), first_word)

        m.d.comb += [self.idle.eq(state == SweepState.IDLE), self.start.eq(state == SweepState.START)]
        m.d.comb += self.regions.ready.eq(self.idle)
        with m.If(self.idle):
            m.d.sync += [region.eq(self.regions.payload), first_bin.eq(0)]
            m.d.sync += first_word.eq(self.regions.payload.words.first)
            with m.If(self.regions.valid):
                m.d.sync += state.eq(SweepState.START)
        with m.Elif(self.start):
            m.d.sync += state.eq(SweepState.WALK)
        with m.Elif(~self.walking):
            m.d.sync += state.eq(Mux(is_last_tile & is_last_strip, SweepState.IDLE, SweepState.START))
            with m.If(is_last_tile):
                m.d.sync += [first_word.eq(region.words.first), first_bin.eq(first_bin + full_strip_minus_1 + 1)]
                m.d.sync += region.x.origin.eq(self.end_position)
            with m.Else():
                m.d.sync += first_word.eq(first_word + full_tile_minus_1 + 1)
        return m
