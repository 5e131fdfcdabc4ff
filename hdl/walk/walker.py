"""The address walker: from regions to read requests and to the steps of both passes."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from alignpool.hdl import layouts
from alignpool.hdl.lib.contracts import require, require_steady
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset, fired
from alignpool.hdl.lib.queues import Queue
from alignpool.hdl.walk.address_generator import AddressGenerator
from alignpool.hdl.walk.axis_walker import AxisWalker
from alignpool.hdl.walk.sweep_sequencer import SweepSequencer
from alignpool.spec.config import Config

ROOM_CYCLES = 1  # from a queue's `room` to the step that it allows
ROW_CYCLES = 1  # from a step down to its queue
PIXEL_CYCLES = 1  # from a step across to its queue


class Walker(wiring.Component):
    """For each sweep, walks down the rows, and across each row that has to be loaded, at a pixel a cycle.

        regions ─► sweep sequencer ─► walk down ─┬─────────────────────────────────────► queue ─► row_steps
                                                 └─ each row ─► walk across ─┬─────────► queue ─► pixel_steps
                                                    it loads                 └─ each pixel ─► address ─► reads
                                                                                it loads      generator

    The walker touches no data. It runs ahead of the datapath by the memory's latency, and the two queues hold its
    steps meanwhile. A full queue cannot deadlock: the datapath needs only requests that have already gone.
    `hdl/layouts.py` defines the terms, and `golden/walker.py` gives the same steps in the same order.

    Ports:
        job: the running job. Its axes are enough to fill the walker's pipeline.
        job_valid: the rest of the job has arrived and is legal. Nothing comes out before.
        regions: the items to walk.
        reads: a request for each pixel that a step loads from the map, in the order of the steps.
        read_room: the reader can take more. Requests stop `READ_LATENCY` cycles after it falls.
        row_steps: what the pass down does.
        pixel_steps: what the pass across does.
        idle: no region is held, and the last row step has been taken.
        overflow: a window has more cells than an average can count.
    """

    READ_LATENCY = ROOM_CYCLES + AddressGenerator.LATENCY

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "job": In(layouts.job_signature()),
                "job_valid": In(1),
                "regions": In(stream.Signature(layouts.region(config))),
                "reads": Out(stream.Signature(layouts.pixel_request(config), always_ready=True)),
                "read_room": In(1),
                "row_steps": Out(stream.Signature(layouts.row_step(config))),
                "pixel_steps": Out(stream.Signature(layouts.pixel_step(config))),
                "idle": Out(1),
                "overflow": Out(1),
            }
        )

    def _order_rows(self, m: Module, sweep: data.View, down: AxisWalker, across: AxisWalker, row_room: Value) -> None:
        """A step down that loads a row orders a walk across it, through a register that holds one order.

        The order may go before its step does, so that the walk across fills its pipeline while the job still arrives.
        The step waits until the register is empty, not until it is taken, to keep the two walkers' stalls apart.
        """
        step, order = down.o.payload, across.start
        may_step_down = delay_with_reset(m, self.job_valid & row_room, cycles=ROOM_CYCLES)
        m.d.comb += down.o.ready.eq(may_step_down & ~order.valid)
        already_ordered = Signal()
        orders = down.o.valid & step.action.load & ~already_ordered & ~order.valid
        m.d.sync += already_ordered.eq((already_ordered | orders) & ~down.o.ready)
        m.d.sync += order.valid.eq(orders | (order.valid & ~order.ready))
        row = Signal(order.payload.row.shape())
        m.d.comb += assign(row, cell=step.cell, padding=step.padding, negate=step.action.negate)
        ordered_row = delay(m, row, enable=~order.valid)
        m.d.comb += assign(order.payload, row=ordered_row, bins_minus_1=sweep.bins_minus_1)

    def _queue_row_steps(self, m: Module, sweeps: SweepSequencer, down: AxisWalker, row_queue: Queue) -> None:
        """Every step down goes to the pass down, with the place of its bin row."""
        config, sweep, action = self._config, sweeps.sweep, down.o.payload.action
        before_first_step = Signal()
        row_target = Signal(layouts.address_bits(config), reset_less=True)
        m.d.sync += before_first_step.eq(sweeps.start | (before_first_step & ~fired(down.o)))
        with m.If(fired(down.o) & action.last):
            m.d.sync += row_target.eq(row_target + layouts.address(self.job.target.row_stride, config))
        with m.Elif(before_first_step):
            m.d.sync += row_target.eq(sweep.target)

        row_step = Signal(layouts.row_step(config))
        m.d.comb += assign(
            row_step,
            action=action,
            words_minus_1=sweep.words_minus_1,
            columns_minus_1=sweep.columns_minus_1,
            is_last_tile=sweep.is_last_tile,
            target=row_target,
        )
        row_valid = delay_with_reset(m, fired(down.o), cycles=ROW_CYCLES)
        queued_row_step = delay(m, row_step, cycles=ROW_CYCLES)
        m.d.comb += assign(row_queue.i, valid=row_valid, payload=queued_row_step)
        starts = before_first_step & fired(down.o)
        require(m, "a sweep's target has settled by its first step down", row_target == sweep.target, given=starts)
        require(m, "a sweep's last step down is queued before the walker is idle", ~sweeps.idle, given=row_valid)

    def _queue_pixel_steps(self, m: Module, sweep: data.View, across: AxisWalker, pixel_queue: Queue) -> None:
        """Every step across goes to the pass across, and to the reader too if it loads a pixel of the map."""
        config, job, step = self._config, self.job, across.o.payload
        may_step_across = delay_with_reset(m, self.job_valid & self.read_room & pixel_queue.room, cycles=ROOM_CYCLES)
        m.d.comb += across.o.ready.eq(may_step_across)
        padding = step.padding | step.row.padding
        # The packed mode reads two bytes for each that it writes, and the pass across takes their words in pairs.
        target_length_minus_1 = layouts.run_length_minus_1(job, config, sweep.words_minus_1, sweep.is_last_tile)
        length_minus_1 = Mux(job.packed, layouts.doubled(target_length_minus_1), target_length_minus_1)
        words_minus_1 = Mux(job.packed, layouts.doubled(sweep.words_minus_1), sweep.words_minus_1)

        pixel_step = Signal(layouts.pixel_step(config))
        m.d.comb += assign(pixel_step, action=step.action, padding=padding, words_minus_1=words_minus_1)
        m.d.comb += pixel_step.action.negate.eq(step.action.negate ^ step.row.negate)
        if len(pixel_step.lacks_last_word):
            m.d.comb += pixel_step.lacks_last_word.eq(job.packed & ~length_minus_1[config.lane_bits])
        pixel_valid = delay_with_reset(m, fired(across.o), cycles=PIXEL_CYCLES)
        queued_pixel_step = delay(m, pixel_step, cycles=PIXEL_CYCLES)
        m.d.comb += assign(pixel_queue.i, valid=pixel_valid, payload=queued_pixel_step)

        m.submodules.addresses = addresses = AddressGenerator(config)
        connect(m, flipped(job), addresses.job)
        connect(m, addresses.o, flipped(self.reads))
        pixel, cells = addresses.i.payload, {"row": step.row.cell, "column": step.cell}
        m.d.comb += addresses.base.eq(sweep.source)
        m.d.comb += addresses.i.valid.eq(fired(across.o) & step.action.load & ~padding)
        m.d.comb += assign(pixel, **cells, length_minus_1=length_minus_1)
        m.d.comb += assign(pixel.place, **cells, is_last_tile=sweep.is_last_tile, cacheable=sweep.cacheable)

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config = self._config
        m.submodules.sweeps = sweeps = SweepSequencer(config)
        m.submodules.down = down = AxisWalker(config, "y")
        m.submodules.across = across = AxisWalker(config, "x")
        m.submodules.row_queue = row_queue = Queue(
            layouts.row_step(config), config.line_words, producer_latency=ROOM_CYCLES + ROW_CYCLES
        )
        m.submodules.pixel_queue = pixel_queue = Queue(
            layouts.pixel_step(config), layouts.lookahead(config), producer_latency=ROOM_CYCLES + PIXEL_CYCLES
        )
        connect(m, flipped(self.job), sweeps.job, down.job, across.job)
        connect(m, flipped(self.regions), sweeps.regions)
        connect(m, row_queue.o, flipped(self.row_steps))
        connect(m, pixel_queue.o, flipped(self.pixel_steps))

        # A sweep is one walk down, and lasts until the last walk across has ended too.
        sweep = sweeps.sweep
        m.d.comb += [down.start.valid.eq(sweeps.start), down.start.payload.bins_minus_1.eq(self.job.y.outputs - 1)]
        m.d.comb += assign(down, grid=sweep.y, blank=sweep.blank) + assign(across, grid=sweep.x, blank=sweep.blank)
        walking = delay_with_reset(m, sweeps.start | down.busy | across.start.valid | across.busy)
        m.d.comb += assign(sweeps, job_valid=self.job_valid, walking=walking, end_position=across.end_position)

        self._order_rows(m, sweep, down, across, row_queue.room)
        self._queue_row_steps(m, sweeps, down, row_queue)
        self._queue_pixel_steps(m, sweep, across, pixel_queue)
        m.d.comb += [self.idle.eq(sweeps.idle & row_queue.empty), self.overflow.eq(down.overflow | across.overflow)]

        # The walk down starts while the sweep's sizes and addresses are still being worked out, and a job's first
        # sweep while its addresses are still arriving. Both must be over by the first step.
        assert down.latency > sweeps.SETTLE_CYCLES, "the first step down would come before its sweep has settled"
        has_stepped = Signal()
        m.d.sync += has_stepped.eq(~sweeps.start & (has_stepped | fired(down.o) | fired(across.o)))
        late = Cat(sweep.bins_minus_1, sweep.words_minus_1, sweep.is_last_tile, sweep.source, sweep.target)
        require_steady(m, "a sweep has settled by its first step", late, given=walking & has_stepped & self.job_valid)
        return m
