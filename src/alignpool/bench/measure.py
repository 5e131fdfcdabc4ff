"""Runs a layer on the golden model, the peers and the RTL."""

import time
import timeit
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

import alignpool
from alignpool.backends.simulator import open_simulator
from alignpool.bench.builds import Build
from alignpool.bench.workloads import Call, Layer
from alignpool.host.arguments import Codes
from alignpool.host.windows import ceil_div
from alignpool.sim import dram
from alignpool.spec.config import Config
from alignpool.spec.errors import DeviceError

REPEATS = 3
ONNXRUNTIME = "onnxruntime"


@dataclass(frozen=True)
class Peer:
    name: str
    run: Callable[[Call], tuple[NDArray[np.float32], float]]
    """A call's result in NCHW, and the best of `REPEATS` times for it."""
    tolerance: float
    """How far that may be from the golden model's result."""


@dataclass(frozen=True, kw_only=True)
class Software:
    """A layer's result, and the seconds that it takes on this computer."""

    result: Codes
    golden_seconds: float
    peer_seconds: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Row:
    """One layer on one build and one memory."""

    name: str
    build: str
    config: Config
    lanes: int
    ram_bits: int
    memory: str
    boxes: int
    outputs: int
    cycles: int
    floor: int
    """The box floor in words of the bus, as is `baseline`."""
    baseline: int
    box_floor_bytes: int
    frame_floor_bytes: int
    bytes_read: int
    bytes_written: int
    dram: dram.Counts | None
    clock_mhz: float
    outputs_per_second: float
    limit_outputs_per_second: float
    """If the memory moved nothing but the frame floor and the result, at its peak."""
    peers: dict[str, float]
    """Outputs a second of each."""
    peer_outputs_per_second: float | None
    """onnxruntime's."""
    golden_outputs_per_second: float
    simulated_cycles_per_second: float


def best_time(run: Callable[[], object]) -> float:
    """In seconds of this process's CPU time."""
    return min(timeit.repeat(run, timer=time.process_time, number=1, repeat=REPEATS))


def in_software(layer: Layer, peers: Sequence[Peer]) -> Software:
    """A peer's time counts only if its result is the golden model's, within rounding."""
    seconds = dict.fromkeys((peer.name for peer in peers), 0.0)
    with alignpool.open("golden") as golden:
        for call in layer.peer_calls if peers else []:
            expected = call.run(golden).transpose(0, 3, 1, 2)
            for peer in peers:
                result, taken = peer.run(call)
                if not (error := np.abs(result - expected).max()) <= peer.tolerance:
                    raise DeviceError(f"{peer.name} is {error:.2f} off on {layer.name!r}; --no-peer leaves it out")
                seconds[peer.name] += taken
        run = partial(layer.call.run, golden)
        return Software(result=run(), golden_seconds=best_time(run), peer_seconds=seconds)


def fits(layer: Layer, software: Software, memory: str) -> bool:
    """Whether the chip could hold the maps and the result."""
    size = sum(x.size for x in layer.call.maps) + software.result.size
    return memory not in dram.CHIPS or size <= dram.CHIPS[memory].capacity_bytes


def in_hardware(layer: Layer, software: Software, build: Build, memory: str, latency: int) -> Row:
    """Cycles come from the RTL's counter, and count only if its bytes are the golden model's."""
    sim = open_simulator(build.config, memory=memory, latency=latency)
    with alignpool.Device(sim) as device:
        began = time.process_time()
        if not np.array_equal(layer.call.run(device), software.result):
            raise DeviceError(f"the RTL differs from the golden model on {layer.name!r}")
        seconds, stats, counts = time.process_time() - began, device.stats, sim.dram_counts

    bus, outputs, frame_floor = build.config.bus_bytes, software.result.size, layer.frame_floor * layer.channels
    if chip := dram.CHIPS.get(memory):
        clock_mhz = min(build.clock_mhz, dram.CLOCK_MHZ)  # a faster clock would run the chip past its data sheet
        least_seconds = (frame_floor + outputs) / chip.peak_bytes_per_second
    else:
        clock_mhz = build.clock_mhz
        least_seconds = max(frame_floor, outputs) / (bus * clock_mhz * 1e6)
    peers = {name: outputs / taken for name, taken in software.peer_seconds.items()}
    return Row(
        name=layer.name,
        build=build.name,
        config=build.config,
        lanes=build.config.lanes,
        ram_bits=build.ram_bits,
        memory=memory,
        boxes=0 if layer.call.boxes is None else len(layer.call.boxes),
        outputs=outputs,
        cycles=stats.cycles,
        floor=layer.box_floor * ceil_div(layer.channels, bus),
        baseline=layer.baseline * ceil_div(layer.channels, bus),
        box_floor_bytes=layer.box_floor * layer.channels,
        frame_floor_bytes=frame_floor,
        bytes_read=stats.words_read * bus,
        bytes_written=stats.words_written * bus,
        dram=counts if chip else None,
        clock_mhz=clock_mhz,
        outputs_per_second=outputs * clock_mhz * 1e6 / stats.cycles,
        limit_outputs_per_second=outputs / least_seconds,
        peers=peers,
        peer_outputs_per_second=peers.get(ONNXRUNTIME),
        golden_outputs_per_second=outputs / software.golden_seconds,
        simulated_cycles_per_second=stats.cycles / seconds,
    )
