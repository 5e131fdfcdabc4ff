"""Everything between the buses: items, the walker and the datapath."""

from amaranth.build import Platform
from amaranth.hdl import Module, ResetInserter
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from alignpool.hdl import layouts
from alignpool.hdl.boxes.box_reader import box_bus
from alignpool.hdl.control.item_sequencer import ItemSequencer
from alignpool.hdl.datapath.datapath import Datapath
from alignpool.hdl.lib.pipeline import fired
from alignpool.hdl.lib.queues import fifo_read_port
from alignpool.hdl.memory.pixel_cache import PixelCache
from alignpool.hdl.walk.walker import Walker
from alignpool.spec.config import Config


class Core(wiring.Component):
    """Runs one job, from the cycle in which `job_reset` falls.

        item sequencer ── regions ──► walker ── steps ──► datapath
                                  reads └─► [pixel cache] ─┘ pixels

    Ports:
        job: the running job. It must have arrived up to its axes when `job_reset` falls.
        job_reset: high between jobs.
        job_valid: the whole job has arrived and is legal. Nothing comes out before.
        boxes: reads of boxes.
        reads, read_room, pixels: requests for pixels, up to `read_latency` cycles after `read_room`, and their words.
        writes, chunks, write_room: requests for results and their bytes, up to `write_latency` and `chunk_latency`
            cycles after `write_room`.
        region_begun: a pulse for each region that the walker takes.
        bad_box: a box is past a limit.
        overflow: the job has outgrown a line buffer or an accumulator.
        done: the last write request has gone. Its words are still on their way.
    """

    def __init__(self, config: Config) -> None:
        self._config, self._datapath = config, Datapath(config)
        self.read_latency = Walker.READ_LATENCY
        if config.pixel_cache_bytes:
            self._cache = PixelCache(config, request_latency=Walker.READ_LATENCY)
            self.read_latency = self._cache.miss_latency
        self.write_latency, self.chunk_latency = self._datapath.request_latency, self._datapath.chunk_latency
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "job_reset": In(1),
                "job_valid": In(1),
                "boxes": Out(box_bus(config)),
                "reads": Out(stream.Signature(layouts.request(config), always_ready=True)),
                "read_room": In(1),
                "pixels": In(fifo_read_port(layouts.lanes(config, 8))),
                "writes": Out(stream.Signature(layouts.request(config), always_ready=True)),
                "chunks": Out(stream.Signature(layouts.output_chunk(config), always_ready=True)),
                "write_room": In(1),
                "region_begun": Out(1),
                "bad_box": Out(1),
                "overflow": Out(1),
                "done": Out(1),
            }
        )

    def _fetch_pixels(self, m: Module, walker: Walker, datapath: Datapath) -> None:
        if not self._config.pixel_cache_bytes:
            m.d.comb += [self.reads.valid.eq(walker.reads.valid), self.reads.payload.eq(walker.reads.payload.run)]
            m.d.comb += walker.read_room.eq(self.read_room)
            connect(m, flipped(self.pixels), datapath.pixels)
            return
        cache = self._cache
        m.submodules.cache = ResetInserter(self.job_reset)(cache)
        connect(m, flipped(self.job), cache.job)
        connect(m, walker.reads, cache.requests)
        connect(m, cache.misses, flipped(self.reads))
        connect(m, flipped(self.pixels), cache.fetched)
        connect(m, cache.pixels, datapath.pixels)
        m.d.comb += [walker.read_room.eq(cache.room), cache.miss_room.eq(self.read_room)]

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        items, walker, datapath = ItemSequencer(self._config), Walker(self._config), self._datapath
        for name, unit in [("items", items), ("walker", walker), ("datapath", datapath)]:
            m.submodules[name] = ResetInserter(self.job_reset)(unit)
        connect(m, flipped(self.job), items.job, walker.job, datapath.job)
        connect(m, items.boxes, flipped(self.boxes))
        connect(m, items.o, walker.regions)
        self._fetch_pixels(m, walker, datapath)
        connect(m, walker.pixel_steps, datapath.pixel_steps)
        connect(m, walker.row_steps, datapath.row_steps)
        connect(m, datapath.writes, flipped(self.writes))
        connect(m, datapath.chunks, flipped(self.chunks))
        m.d.comb += [
            items.job_valid.eq(self.job_valid),
            walker.job_valid.eq(self.job_valid),
            datapath.write_room.eq(self.write_room),
            self.bad_box.eq(items.bad_box),
        ]
        m.d.sync += self.region_begun.eq(fired(items.o) & ~self.job_reset)
        m.d.sync += self.overflow.eq(walker.overflow | datapath.overflow)
        m.d.sync += self.done.eq(self.job_valid & items.done & walker.idle)
        return m
