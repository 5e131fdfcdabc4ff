"""Cuts a region into sweeps that fit the buffers: strips of output columns, and in each, tiles of channel words."""

from typing import Any

from amaranth.hdl import Const, Module, Mux, Signal
from amaranth.lib import data, enum, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl import layouts
from alignpool.hdl.datapath.down_sequencer import takes_largest_sample
from alignpool.hdl.lib.multiplier import multiply
from alignpool.hdl.lib.pipeline import assign, registered
from alignpool.spec import formats
from alignpool.spec.config import Config


class SweepState(enum.Enum, shape=2):  # type: ignore[call-arg]
    IDLE = 0
    START = 1
    WALK = 2


def sweep(config: Config) -> data.StructLayout:
    """`source` and `target` are the word addresses of the sweep's first cell, in the map and in the result."""
    columns, address = layouts.row_step(config)["last_column"].shape, config.word_address_bits
    return data.StructLayout(
        {
            "y": layouts.grid(config),
            "x": layouts.grid(config),
            "blank": 1,
            "last_bin": columns,
            "last_column": columns,
            "last_word": config.tile_bits,
            "partial": 1,
            "source": address,
            "target": address,
        }
    )


class SweepSequencer(wiring.Component):
    """Pulses `start` for each sweep, then waits until the walkers are no longer `walking`.

    The grids of `sweep` are ready at `start`, the rest four cycles later: sooner than the walk down can need it.
    `resume` is where the walk across ended.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "regions": In(stream.Signature(layouts.region(config))),
                "sweep": Out(sweep(config)),
                "start": Out(1),
                "walking": In(1),
                "resume": In(layouts.position(config)),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, job, out = self._config, self.job, self.sweep
        state = Signal(SweepState)
        region = Signal(layouts.region(config), reset_less=True)
        first_column = Signal(config.size_bits + 1, reset_less=True)
        first_word = Signal(max(config.channel_bits - config.lane_bits, config.tile_bits + 1), reset_less=True)

        one_bin = registered(m, takes_largest_sample(job), "one_bin") if config.roi else Const(0)
        last_of_strip = registered(m, Mux(one_bin, 0, job.strip - 1)[: config.line_bits + 1], "last_of_strip")
        last_of_tile = Signal(config.tile_bits, reset_less=True)
        m.d.sync += last_of_tile.eq(job.tile - 1)
        if config.roi:
            # All the samples of a bin must fit the line buffers, so a bin with many takes a short tile.
            many = region.x.last_sample >= config.line_words // config.max_tile
            short = config.line_words // formats.MAX_SAMPLES
            with m.If(one_bin & many & (job.tile > short)):
                m.d.sync += last_of_tile.eq(short - 1)
        last_of_pixel = registered(m, (job.channels - 1)[config.lane_bits : config.channel_bits], "last_of_pixel")
        words_left = registered(m, (last_of_pixel - first_word)[: len(first_word)], "words_left")
        columns_left = registered(m, (job.x.outputs + ~first_column)[: len(first_column)], "columns_left")
        last_tile = registered(m, words_left <= last_of_tile, "last_tile")
        last_strip = registered(m, columns_left <= last_of_strip, "last_strip")
        last_word = registered(m, Mux(last_tile, words_left, last_of_tile)[: config.tile_bits], "last_word")
        last_bin = registered(m, Mux(last_strip, columns_left, last_of_strip), "last_bin")

        def words(address: Any) -> Any:
            return address[config.lane_bits : config.offset_bits]

        def add(a: Any, b: Any, name: str) -> Any:
            return registered(m, (a + b)[: config.word_address_bits], name)

        pixel_stride = words(job.target.pixel_stride)[: config.pixel_stride_bits]
        strip_offset = multiply(m, first_column, pixel_stride, "strip_offset")
        source_tile = Mux(job.packed, first_word.shift_left(1), first_word)
        source = add(add(region.source, source_tile, "source_offset"), words(job.source.address), "source")
        target = add(add(region.target, first_word, "target_offset"), words(job.target.address), "target_tile")
        m.d.comb += assign(out, y=region.y, x=region.x, blank=region.blank, last_bin=last_bin, last_word=last_word)
        m.d.comb += assign(out, partial=last_tile, source=source, target=add(target, strip_offset, "target"))
        m.d.comb += out.last_column.eq(Mux(one_bin, region.x.last_sample, last_bin))

        m.d.comb += [self.idle.eq(state == SweepState.IDLE), self.start.eq(state == SweepState.START)]
        m.d.comb += self.regions.ready.eq(self.idle)
        with m.If(self.idle):
            m.d.sync += [region.eq(self.regions.payload), first_column.eq(0), first_word.eq(0)]
            with m.If(self.regions.valid):
                m.d.sync += state.eq(SweepState.START)
        with m.Elif(self.start):
            m.d.sync += state.eq(SweepState.WALK)
        with m.Elif(~self.walking):
            m.d.sync += state.eq(Mux(last_tile & last_strip, SweepState.IDLE, SweepState.START))
            with m.If(last_tile):
                m.d.sync += [first_word.eq(0), first_column.eq(first_column + last_of_strip + 1)]
                m.d.sync += region.x.origin.eq(self.resume)
            with m.Else():
                m.d.sync += first_word.eq(first_word + last_of_tile + 1)
        return m
