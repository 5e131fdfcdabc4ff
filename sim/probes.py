"""The signals that waveforms, reports and checks are made from. Nothing else in the tools names a part of the RTL.

Probes read the units' ports and assume no latency. A stream's probes are `valid` and a payload that is 0 otherwise.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import Any

from amaranth.hdl import Mux, Value

from alignpool.hdl import layouts
from alignpool.hdl.boxes.box_scheduler import Phase
from alignpool.hdl.boxes.coordinate_scaling_unit import Step
from alignpool.hdl.lib.pipeline import fired
from alignpool.hdl.memory.reader import BOX_ID
from alignpool.sim.activity import Activity, Spent
from alignpool.sim.netlist import Design, Probe, leaves
from alignpool.sim.variables import Variable
from alignpool.spec.descriptor import Kind

Probes = Iterator[Probe]


def _named(name: str, value: Value, states: type[IntEnum]) -> Probe:
    return Probe(Variable(name, len(value), states={state.name: state.value for state in states}), value)


def _first(name: str, conditions: dict[Any, Any], otherwise: IntEnum) -> Probe:
    """The first state whose condition holds."""
    value: Any = otherwise.value
    for state, condition in reversed(conditions.items()):
        value = Mux(condition, state.value, value)
    return _named(name, value, type(otherwise))


def _activity(unit: str, *, idle: Any, busy: Any, blocked: Any) -> Probe:
    states = {Activity.BUSY: busy, Activity.IDLE: idle, Activity.BLOCKED: blocked}
    return _first(f"{unit}.activity", states, Activity.STARVED)


def _stream(name: str, valid: Value, lanes: Any = (), fraction: int = 0, shown: Any = None, **fields: Any) -> Probes:
    """A field is a value, or a value and its `fraction`, which lanes share. `shown` replaces `valid` as mask."""
    yield from leaves(f"{name}.valid", valid)
    for field, entry in (fields | {f"lane_{index}": (lane, fraction) for index, lane in enumerate(lanes)}).items():
        value, point = entry if isinstance(entry, tuple) else (entry, 0)
        yield from leaves(f"{name}.{field}", Mux(valid if shown is None else shown, value, 0), point)


class _Flow:
    def __init__(self, design: Design) -> None:
        self.design, self.block, self.core = design, design[""], design["core"]
        self.config, self.job = self.block.config, self.core.job
        self.running = self.core.job_valid & ~self.block.idle

    def _bytes(self, word: Any) -> list[Value]:
        """A word's bytes as the numbers that they are in the job's tensors."""
        octets = [Value.cast(word).word_select(lane, 8) for lane in range(len(Value.cast(word)) // 8)]
        return [Mux(self.job.unsigned, octet, octet.as_signed()) for octet in octets]

    def _request(self, name: str, valid: Value, run: Any) -> Probes:
        unit = self.config.alignment_bits
        words, size = run.length_minus_1[self.config.lane_bits - unit :] + 1, (run.length_minus_1 + 1).shift_left(unit)
        return _stream(name, valid, address=run.address.shift_left(unit), words=words, bytes=size)

    def _beats(self, name: str, port: Any) -> Probes:
        address = port.payload.address.shift_left(self.config.bus_bits)
        return _stream(name, port.valid, address=address, beats=port.payload.beats_minus_1 + 1)

    def _burst(self, name: str, channel: Any, **fields: Any) -> Probes:
        burst = channel.payload
        return _stream(name, fired(channel), address=burst.addr, words=burst.len + 1, **fields)

    def _issues(self, side: str) -> Value:
        return self.design[f"core.datapath.{side}_sequencer"].issue

    def _sorts(self) -> Value | int:
        """The walker waits for a batch's survey and sort, or for the cache to be emptied."""
        if not self.config.pixel_cache_bytes:
            return 0
        phase, items = self.design["core.items.scheduler"].phase, self.design["core.items"]
        prepares = self.design["core.walker"].idle & ~items.done & ((phase == Phase.SURVEY) | (phase == Phase.SORT))
        return self.job.mode.cached & (prepares | (self.design["core.cache.tags"].clearing & ~items.done))

    def chain(self) -> Probes:
        core, walker, down = self.core, self.design["core.walker"], self.design["core.datapath.down_sequencer"]
        yield from leaves("job.descriptor", self.design["jobs"].chain.current)
        yield _named("job.kind", self.job.kind, Kind)
        pixels, r = self.design["core.datapath"].pixels, self.block.m_axi.r
        # A word of a narrow bus takes several beats, which are cycles in which it moves too.
        gathers = fired(r) & (r.payload.id != BOX_ID) if self.config.bus_bytes < self.config.lanes else 0
        reasons = {
            Spent.NO_JOB: self.block.idle,
            Spent.DESCRIPTOR: ~core.job_valid,
            Spent.MOVING: core.pixels.take | core.chunks.valid | gathers,
            Spent.CACHE_HITS: pixels.take,
            Spent.COMPUTING: self._issues("across") | self._issues("down"),
            Spent.WRITE_STALL: down.steps.valid & ~down.room,
            Spent.READ_WAIT: walker.pixel_steps.valid & ~pixels.available,
            Spent.SORTING: self._sorts(),
            Spent.BOX_WAIT: walker.idle & ~self.design["core.items"].done,
            Spent.DRAINING: core.done,
        }
        yield _first("job.spent_on", reasons, Spent.BETWEEN_STEPS)
        yield from leaves("job.irq", self.block.irq)

    def scaler(self) -> Probes:
        if not self.config.roi:
            return
        scaler, items = self.design["core.items.coordinate_scaling_unit"], self.design["core.items"]
        box, position = scaler.o.payload, self.config.position_fraction
        idle = ~self.running | items.done | (self.job.mode.has_boxes == 0)
        blocked = scaler.o.valid & ~scaler.o.ready
        yield _activity("scaler", idle=idle, busy=(scaler.step != Step.WAIT) & ~blocked, blocked=blocked)
        yield from leaves("scaler.step", scaler.step)
        fields = {"skip": box.skip, "bad": box.bad, "blank": box.blank}
        fields["image_offset"] = box.image_offset.shift_left(self.config.alignment_bits)
        for axis, grid in [("y", box.y), ("x", box.x)]:
            fields[f"{axis}_origin"], fields[f"{axis}_step"] = (grid.origin, position), (grid.step, position)
            fields[f"{axis}_extent"] = grid.extent, layouts.extent_fraction(self.config)
            fields[f"{axis}_samples"] = grid.samples_minus_1 + 1
        yield from _stream("scaler.box", fired(scaler.o), shown=scaler.o.valid, **fields)

    def sorter(self) -> Probes:
        if not self.config.pixel_cache_bytes:
            return
        scheduler, sorter = self.design["core.items.scheduler"], self.design["core.items.scheduler.sorter"]
        idle = ~self.running | ~self.job.mode.cached | scheduler.done
        busy = (scheduler.phase == Phase.SORT) | sorter.i.valid | fired(sorter.o)
        yield _activity("sorter", idle=idle, busy=busy, blocked=scheduler.phase != Phase.SURVEY)
        yield from leaves("sorter.phase", scheduler.phase)
        for name, valid, box in [("input", sorter.i.valid, sorter.i.p), ("output", fired(sorter.o), sorter.o.p.entry)]:
            yield from _stream(f"sorter.{name}", valid, index=box.index, key=box.key)

    def walker(self) -> Probes:
        down, across = self.design["core.walker.down"].o, self.design["core.walker.across"].o
        idle = ~self.running | self.core.done
        yield _activity("walker", idle=idle, busy=fired(down) | fired(across), blocked=down.valid | across.valid)
        for name, port in [("row", down), ("column", across)]:
            action = port.payload.action
            fields = {"cell": port.p.cell, "padding": port.p.padding}
            fields |= {"negate": action.negate} if self.config.long_windows else {}
            yield from _stream(f"walker.{name}", fired(port) & action.load, **fields)
            if self.config.roi:
                samples = fired(port) & action.emit & self.job.mode.interpolates
                weight = Mux(action.taps_minus_1[0], action.weight, 0), len(action.weight)
                yield from _stream(f"walker.{name}_sample", samples, weight=weight)
        reads = self.design["core.walker"].reads
        yield from self._request("walker.read", reads.valid, reads.payload.run)

    def cache(self) -> Probes:
        if not self.config.pixel_cache_bytes:
            return
        pixels, tags = self.design["core.cache"].pixels, self.design["core.cache.tags"]
        idle = ~self.running | ~self.job.mode.cached | self.core.done
        yield _activity("cache", idle=idle, busy=pixels.take & self.job.mode.cached, blocked=pixels.available)
        yield from leaves("cache.clearing", tags.clearing & ~idle)
        found, run = tags.o.payload, tags.o.payload.request.run
        fields = {"address": run.address, "bytes": run.length_minus_1 + 1, "line": found.line, "hit": found.hit}
        yield from _stream("cache.lookup", tags.o.valid & found.request.place.cacheable, **fields)

    def reader(self) -> Probes:
        ar, r = self.block.m_axi.ar, self.block.m_axi.r
        reader = self.design["reader"]
        blocked = (ar.valid & ~ar.ready) | reader.quiet
        yield _activity("reader", idle=reader.quiet & (reader.room | ~self.running), busy=fired(r), blocked=blocked)
        yield from self._burst("reader.ar", ar, id=ar.payload.id)
        yield from _stream("reader.r", fired(r), self._bytes(r.payload.data), id=r.payload.id, last=r.payload.last)
        if self.config.byte_addresses:
            words = self.design["reader.aligner"].o
            yield from self._beats("read_aligner.request", self.design["reader.finder"].beats)
            yield from _stream("read_aligner.output", words.valid, self._bytes(words.payload))

    def one_pass(self, side: str) -> Probes:
        sequencer, unit = self.design[f"core.datapath.{side}_sequencer"], self.design[f"core.datapath.{side}"]
        idle = ~self.running | self.core.done
        yield _activity(side, idle=idle, busy=self._issues(side), blocked=sequencer.steps.valid & ~sequencer.room)
        word, sample, fraction = unit.i.payload, unit.accumulator.i, self.config.value_fraction
        loads = unit.i.valid & word.tag.action.load
        yield from _stream(f"{side}.input", loads, word.lanes, fraction * (side == "down"))
        bounds = {"first": sample.payload.first, "last": sample.payload.last}
        yield from _stream(f"{side}.mac_or_window", sample.valid, sample.payload.lanes, fraction, **bounds)
        totals = list(unit.o.payload.lanes)
        if self.config.long_windows:
            totals = [Mux(self.job.mode.centres_codes, total.as_signed(), total) for total in totals]
        yield from _stream(f"{side}.accumulator", unit.o.valid, totals, fraction)

    def writer(self) -> Probes:
        bus, words = self.block.m_axi, self.core.chunks
        yield from _stream("requantiser.output", words.valid, self._bytes(words.payload.lanes))
        if self.config.byte_addresses:
            yield from self._beats("write_aligner.request", self.design["writer.finder"].beats)
        blocked = (bus.w.valid & ~bus.w.ready) | (bus.aw.valid & ~bus.aw.ready)
        yield _activity("writer", idle=~self.running, busy=fired(bus.w), blocked=blocked)
        yield from self._request("writer.request", self.core.writes.valid, self.core.writes.payload)
        yield from self._burst("writer.aw", bus.aw)
        beat = bus.w.payload
        yield from _stream("writer.w", fired(bus.w), self._bytes(beat.data), strobes=beat.strb, last=beat.last)
        yield from _stream("writer.b", fired(bus.b))


def flow(design: Design) -> Probes:
    """The streams between the units, in the order of the data's flow."""
    at = _Flow(design)
    for unit in (
        at.chain(),
        at.scaler(),
        at.sorter(),
        at.walker(),
        at.cache(),
        at.reader(),
        at.one_pass("across"),
        at.one_pass("down"),
        at.writer(),
    ):
        yield from unit


def everything(design: Design) -> Probes:
    yield from flow(design)
    for name, signal in design.signals():
        yield from leaves(f"rtl.{name}", signal)


SELECTIONS = {"flow": flow, "all": everything}
