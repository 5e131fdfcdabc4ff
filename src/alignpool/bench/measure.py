"""Runs a workload on the RTL, the golden model and the peer."""

import time
import timeit
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from alignpool.bench import peer
from alignpool.bench.workloads import Call
from alignpool.device import Device
from alignpool.spec.errors import DeviceError

REPEATS = 3


@dataclass(frozen=True, kw_only=True)
class Software:
    """A workload's results, and the best of `REPEATS` times for it in seconds of this process's CPU time."""

    results: list[Any]
    golden_seconds: float
    peer_seconds: float | None


@dataclass(frozen=True, kw_only=True)
class Row:
    name: str
    lanes: int
    outputs: int
    cycles: int
    floor: int
    baseline: int
    clock_mhz: float
    outputs_per_second: float
    peer_outputs_per_second: float | None
    golden_outputs_per_second: float
    simulated_cycles_per_second: float


def _run(device: Device, call: Call) -> Any:
    return getattr(device, call.operator)(*call.operands, **call.arguments)


def _best_time(run: Callable[[], Any]) -> float:
    return min(timeit.repeat(run, timer=time.process_time, number=1, repeat=REPEATS))


def in_software(golden: Device, calls: Sequence[Call], *, with_peer: bool) -> Software:
    return Software(
        results=[_run(golden, call) for call in calls],
        golden_seconds=sum(_best_time(partial(_run, golden, call)) for call in calls),
        peer_seconds=sum(_best_time(peer.prepare(call)) for call in calls) if with_peer else None,
    )


def in_hardware(sim: Device, name: str, calls: Sequence[Call], software: Software, clock_mhz: float) -> Row:
    """Cycles come from the RTL's counter, and count only if its bytes are the golden model's."""
    cycles, began = 0, time.process_time()
    for call, expected in zip(calls, software.results, strict=True):
        if not np.array_equal(_run(sim, call), expected):
            raise DeviceError(f"the RTL differs from the golden model on {name!r}")
        cycles += sim.stats.cycles
    seconds = time.process_time() - began
    words, outputs = -(-calls[0].channels // sim.config.lanes), sum(result.size for result in software.results)
    return Row(
        name=name,
        lanes=sim.config.lanes,
        outputs=outputs,
        cycles=cycles,
        floor=words * sum(call.floor for call in calls),
        baseline=words * sum(call.baseline for call in calls),
        clock_mhz=clock_mhz,
        outputs_per_second=outputs * clock_mhz * 1e6 / cycles,
        peer_outputs_per_second=outputs / software.peer_seconds if software.peer_seconds else None,
        golden_outputs_per_second=outputs / software.golden_seconds,
        simulated_cycles_per_second=cycles / seconds,
    )
