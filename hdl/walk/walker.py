"""The address walker: from regions to read requests and to the steps of both passes."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from alignpool.hdl import layouts
from alignpool.hdl.lib.contracts import require_steady
from alignpool.hdl.lib.pipeline import assign, delay, delay_with_reset, fired
from alignpool.hdl.lib.queues import Queue
from alignpool.hdl.walk.address_generator import AddressGenerator
from alignpool.hdl.walk.axis_walker import AxisWalker
from alignpool.hdl.walk.sweep_sequencer import SweepSequencer
from alignpool.spec.config import Config

ROOM_CYCLES = 1  # from a queue's `room` to the step that it allows
STEP_CYCLES = 1  # from a step to its queue


class Walker(wiring.Component):
    """For each sweep, walks down the rows, and across each row that has to be loaded, at a pixel a cycle.

        regions ─► sweep sequencer ─► walk down ─┬─────────────────────────────────────► queue ─► row_steps
                                                 └─ each row ─► walk across ─┬─────────► queue ─► pixel_steps
                                                    it loads                 └─ each pixel ─► address ─► reads
                                                                                it loads      generator

    The walker touches no data. It runs ahead of the datapath by the memory's latency, and the two queues hold its
    steps meanwhile. `hdl/layouts.py` defines the terms, and `golden/walker.py` gives the same steps in the same order.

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
                "reads": Out(stream.Signature(layouts.request(config), always_ready=True)),
                "read_room": In(1),
                "row_steps": Out(stream.Signature(layouts.row_step(config))),
                "pixel_steps": Out(stream.Signature(layouts.pixel_step(config))),
                "idle": Out(1),
                "overflow": Out(1),
            }
        )

    def _start_rows(self, m: Module, down: AxisWalker, across: AxisWalker, row_queue: Queue) -> None:
        """A step down that loads a row orders a walk across it. The walk down waits until that order is taken."""
        step, order = down.o.payload, across.start
        may_step_down = delay_with_reset(m, self.job_valid & row_queue.room, cycles=ROOM_CYCLES)
        m.d.comb += down.o.ready.eq(may_step_down & ~order.valid)
        with m.If(order.valid):
            m.d.sync += order.valid.eq(~order.ready)
        with m.Else():
            m.d.sync += order.valid.eq(fired(down.o) & step.action.load)
        row_cell = delay(m, step.cell, enable=~order.valid)
        row_is_padding = delay(m, step.padding, enable=~order.valid)
        m.d.comb += assign(order.payload.row, cell=row_cell, padding=row_is_padding)

    def _queue_row_steps(self, m: Module, sweeps: SweepSequencer, down: AxisWalker, row_queue: Queue) -> Signal:
        """Every step down goes to the pass down, with the place of its bin row. Returns `before_first_step`."""
        config, sweep = self._config, sweeps.sweep
        row_valid = delay_with_reset(m, fired(down.o), cycles=STEP_CYCLES)
        row_action = delay(m, down.o.payload.action, cycles=STEP_CYCLES)
        before_first_step = Signal()
        row_target = Signal(config.word_address_bits, reset_less=True)
        m.d.sync += before_first_step.eq(sweeps.start | (before_first_step & ~fired(down.o)))
        with m.If(before_first_step):
            m.d.sync += row_target.eq(sweep.target)
        with m.Elif(row_valid & row_action.last):
            m.d.sync += row_target.eq(row_target + self.job.target.row_stride[config.lane_bits :])
        m.d.comb += row_queue.i.valid.eq(row_valid)
        m.d.comb += assign(
            row_queue.i.payload,
            action=row_action,
            words_minus_1=sweep.words_minus_1,
            columns_minus_1=sweep.columns_minus_1,
            is_last_tile=sweep.is_last_tile,
            target=row_target,
        )
        return before_first_step

    def _queue_pixel_steps(self, m: Module, sweeps: SweepSequencer, across: AxisWalker, pixel_queue: Queue) -> None:
        """Every step across goes to the pass across, and to the reader too if it loads a pixel of the map."""
        config, sweep, step = self._config, sweeps.sweep, across.o.payload
        may_step_across = delay_with_reset(m, self.read_room & pixel_queue.room, cycles=ROOM_CYCLES)
        m.d.comb += across.o.ready.eq(may_step_across)
        padding = step.padding | step.row.padding
        # The packed mode reads two words for each that it writes.
        words_minus_1 = Mux(self.job.packed, Cat(1, sweep.words_minus_1), sweep.words_minus_1)

        pixel_valid = delay_with_reset(m, fired(across.o), cycles=STEP_CYCLES)
        pixel_action = delay(m, step.action, cycles=STEP_CYCLES)
        pixel_is_padding = delay(m, padding, cycles=STEP_CYCLES)
        m.d.comb += pixel_queue.i.valid.eq(pixel_valid)
        m.d.comb += assign(
            pixel_queue.i.payload, action=pixel_action, padding=pixel_is_padding, words_minus_1=words_minus_1
        )

        m.submodules.addresses = addresses = AddressGenerator(config)
        connect(m, flipped(self.job), addresses.job)
        connect(m, addresses.o, flipped(self.reads))
        m.d.comb += [
            addresses.base.eq(sweep.source),
            addresses.i.valid.eq(fired(across.o) & step.action.load & ~padding),
        ]
        m.d.comb += assign(addresses.i.payload, row=step.row.cell, column=step.cell, words_minus_1=words_minus_1)

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        config, latency = self._config, ROOM_CYCLES + STEP_CYCLES
        m.submodules.sweeps = sweeps = SweepSequencer(config)
        m.submodules.down = down = AxisWalker(config, "y")
        m.submodules.across = across = AxisWalker(config, "x")
        m.submodules.row_queue = row_queue = Queue(
            layouts.row_step(config), config.line_words, producer_latency=latency
        )
        m.submodules.pixel_queue = pixel_queue = Queue(
            layouts.pixel_step(config), config.line_words, producer_latency=latency
        )
        connect(m, flipped(self.job), sweeps.job, down.job, across.job)
        connect(m, flipped(self.regions), sweeps.regions)
        connect(m, row_queue.o, flipped(self.row_steps))
        connect(m, pixel_queue.o, flipped(self.pixel_steps))

        # A sweep is one walk down, and lasts until the last walk across has ended too.
        sweep = sweeps.sweep
        m.d.comb += [down.start.valid.eq(sweeps.start), down.start.payload.bins_minus_1.eq(self.job.y.outputs - 1)]
        m.d.comb += across.start.payload.bins_minus_1.eq(sweep.bins_minus_1)
        m.d.comb += assign(down, grid=sweep.y, blank=sweep.blank) + assign(across, grid=sweep.x, blank=sweep.blank)
        walking = delay_with_reset(m, sweeps.start | down.busy | across.start.valid | across.busy)
        m.d.comb += assign(sweeps, walking=walking, end_position=across.end_position)

        self._start_rows(m, down, across, row_queue)
        before_first_step = self._queue_row_steps(m, sweeps, down, row_queue)
        self._queue_pixel_steps(m, sweeps, across, pixel_queue)
        m.d.comb += [self.idle.eq(sweeps.idle & row_queue.empty), self.overflow.eq(down.overflow | across.overflow)]

        # The walk down starts while the sweep's sizes and addresses are still being worked out.
        assert down.latency >= sweeps.SETTLE_CYCLES, "the first step down would come before its sweep has settled"
        late = Cat(sweep.bins_minus_1, sweep.words_minus_1, sweep.is_last_tile, sweep.source, sweep.target)
        require_steady(m, "a sweep has settled by its first step down", late, given=walking & ~before_first_step)
        return m
