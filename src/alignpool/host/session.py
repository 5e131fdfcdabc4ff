"""One call's use of a backend: the memory image, the chains of descriptors, and their counts."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from alignpool.host.layout import Shape, dense, stored
from alignpool.host.windows import ceil_div
from alignpool.spec.backend import Backend, Bytes, Watchable
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Job, Tensor
from alignpool.spec.errors import DeviceError

CHAIN_CYCLES = 1 << 19  # about the most work between two chances to show progress or to be interrupted
MAX_CHAIN_JOBS = 256


@dataclass(frozen=True)
class Stats:
    """The counts of one call, over all its jobs. The golden model has no clock or bus, so it counts only jobs.

    A word here is one beat of the bus, and the bytes are those of whole beats.
    """

    cycles: int = 0
    words_read: int = 0
    words_written: int = 0
    jobs: int = 0
    bytes_read: int = 0
    bytes_written: int = 0


class Session:
    """Memory holds a chain's descriptors from address 0, and then buffers in the order of their allocation."""

    def __init__(self, backend: Backend) -> None:
        self.backend, self.config = backend, backend.config
        self.stats = Stats()
        self.memory_bytes = min(backend.memory_bytes, 1 << self.config.offset_bits)
        self._chain_jobs = min(max(self.memory_bytes // 32 // DESCRIPTOR_BYTES, 1), MAX_CHAIN_JOBS)
        self.start = self._free = self.footprint(self._chain_jobs * DESCRIPTOR_BYTES)
        self.capacity = self.memory_bytes - self.start

    def footprint(self, *sizes: int) -> int:
        """The memory that buffers of these sizes take. Each starts where a full burst can."""
        burst = max(self.config.burst_beats * self.config.bus_bytes, self.config.lanes)
        return sum(ceil_div(size, burst) * burst for size in sizes)

    def tensor_bytes(self, shape: Shape) -> int:
        return math.prod(stored(shape, self.config))

    def release(self) -> None:
        """Free every buffer."""
        self._free = self.start

    def allocate(self, size: int) -> int:
        address, self._free = self._free, self._free + self.footprint(size)
        assert self._free <= self.memory_bytes
        return address

    def reserve(self, shape: Shape) -> Tensor:
        return dense(self.allocate(self.tensor_bytes(shape)), stored(shape, self.config))

    def upload(self, address: int, pixels: Bytes, padded: Shape) -> None:
        """Store `pixels` at the start of each axis of a tensor of shape `padded`."""
        if padded != pixels.shape:
            pixels = np.pad(pixels, [(0, more - size) for size, more in zip(pixels.shape, padded, strict=True)])
        self.backend.write(address, np.ascontiguousarray(pixels).reshape(-1))

    def download(self, address: int, shape: Shape, padded: Shape) -> Bytes:
        return self.backend.read(address, math.prod(padded)).reshape(padded)[tuple(map(slice, shape))]

    def run(self, jobs: Sequence[Job], watcher: Callable[[int], None] | None = None) -> None:
        """Run the jobs in order, in as few chains as there is room for. See `Watchable` for the `watcher`."""
        if isinstance(self.backend, Watchable):
            self.backend.watch(watcher)
        for start in range(0, len(jobs), self._chain_jobs):
            self._run_chain(jobs[start : start + self._chain_jobs])

    def _run_chain(self, jobs: Sequence[Job]) -> None:
        linked = [replace(job, next=(index + 1) % len(jobs) * DESCRIPTOR_BYTES) for index, job in enumerate(jobs)]
        self.backend.write(0, np.frombuffer(bytearray().join(job.to_bytes() for job in linked), np.uint8))
        outcome = self.backend.run(0)
        self.stats = Stats(
            self.stats.cycles + outcome.cycles,
            self.stats.words_read + outcome.words_read,
            self.stats.words_written + outcome.words_written,
            self.stats.jobs + len(jobs),
            self.stats.bytes_read + outcome.words_read * self.config.bus_bytes,
            self.stats.bytes_written + outcome.words_written * self.config.bus_bytes,
        )
        if outcome.fault:
            raise DeviceError(f"the block stopped with {outcome.fault.name} at descriptor {outcome.descriptor:#x}")
        if outcome.bad_box:
            raise DeviceError("the block flagged a box that is within the limits")
