"""Everything between the buses: items, the walker and the datapath."""

from typing import Any

from amaranth.hdl import Module, ResetInserter
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from alignpool.hdl import layouts
from alignpool.hdl.boxes.box_reader import box_bus
from alignpool.hdl.control.item_sequencer import ItemSequencer
from alignpool.hdl.datapath.datapath import Datapath
from alignpool.hdl.lib.queues import pull
from alignpool.hdl.walk.walker import Walker
from alignpool.spec.config import Config


class Core(wiring.Component):
    """Runs `job` once, from the cycle in which `clear` falls.

    By then the descriptor up to its axes must be there. Nothing comes out before the rest is there
    and `cleared` rises. It is `done` when the last write request has gone; that pixel's words are still on their way.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "clear": In(1),
                "cleared": In(1),
                "boxes": Out(box_bus(config)),
                "reads": Out(stream.Signature(layouts.request(config), always_ready=True)),
                "read_room": In(1),
                "pixels": In(pull(layouts.lanes(config, 8))),
                "writes": Out(stream.Signature(layouts.request(config), always_ready=True)),
                "words": Out(stream.Signature(layouts.output_word(config), always_ready=True)),
                "write_room": In(1),
                "bad_box": Out(1),
                "overflow": Out(1),
                "done": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        items, walker, datapath = ItemSequencer(self._config), Walker(self._config), Datapath(self._config)
        for name, unit in [("items", items), ("walker", walker), ("datapath", datapath)]:
            m.submodules[name] = ResetInserter(self.clear)(unit)
        connect(m, flipped(self.job), items.job, walker.job, datapath.job)
        connect(m, items.boxes, flipped(self.boxes))
        connect(m, items.o, walker.regions)
        connect(m, walker.reads, flipped(self.reads))
        connect(m, walker.pixel_steps, datapath.pixel_steps)
        connect(m, walker.row_steps, datapath.row_steps)
        connect(m, flipped(self.pixels), datapath.pixels)
        connect(m, datapath.writes, flipped(self.writes))
        connect(m, datapath.words, flipped(self.words))
        m.d.comb += [
            items.cleared.eq(self.cleared),
            walker.cleared.eq(self.cleared),
            walker.room.eq(self.read_room),
            datapath.room.eq(self.write_room),
            self.bad_box.eq(items.bad_box),
        ]
        m.d.sync += self.overflow.eq(walker.overflow | datapath.overflow)
        m.d.sync += self.done.eq(self.cleared & items.done & walker.idle)
        return m
