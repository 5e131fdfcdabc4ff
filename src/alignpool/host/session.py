"""One call's use of a backend: the memory image, the chains of descriptors, and their counts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from alignpool.host.windows import ceil_div
from alignpool.spec.backend import Backend, Bytes
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Job, Tensor
from alignpool.spec.errors import DeviceError

CHAIN_CYCLES = 1 << 19  # about the most work between two chances to show progress or to be interrupted
MAX_CHAIN_JOBS = 256

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Stats:
    """The counts of one call, over all its jobs. The golden model has no clock or bus, so it counts only jobs."""

    cycles: int = 0
    words_read: int = 0
    words_written: int = 0
    jobs: int = 0


def dense(address: int, shape: Shape) -> Tensor:
    _, rows, columns, pitch = shape
    return Tensor(address=address, pixel_stride=pitch, row_stride=columns * pitch, item_stride=rows * columns * pitch)


class Session:
    """Memory holds a chain's descriptors from address 0, and then buffers in the order of their allocation."""

    def __init__(self, backend: Backend) -> None:
        self.backend, self.config = backend, backend.config
        self.stats = Stats()
        self.memory_bytes = min(backend.memory_bytes, 1 << self.config.offset_bits)
        self._chain_jobs = min(max(self.memory_bytes // 32 // DESCRIPTOR_BYTES, 1), MAX_CHAIN_JOBS)
        self._start = self._free = self.footprint(self._chain_jobs * DESCRIPTOR_BYTES)
        self.capacity = self.memory_bytes - self._start

    def footprint(self, *sizes: int) -> int:
        """The memory that buffers of these sizes take. Each starts where a full burst can."""
        burst = self.config.burst_beats * self.config.bus_bytes
        return sum(ceil_div(size, burst) * burst for size in sizes)

    def words(self, channels: int) -> int:
        return ceil_div(channels, self.config.lanes)

    def stored(self, shape: Shape) -> Shape:
        """A tensor's shape in memory, where a pixel is whole words."""
        return (*shape[:-1], self.words(shape[-1]) * self.config.lanes)

    def tensor_bytes(self, shape: Shape) -> int:
        return math.prod(self.stored(shape))

    def takes_pixels(self, channels: int, stride_words: int) -> bool:
        """Whether a descriptor has room for this channel count and pixel stride."""
        return channels < 1 << self.config.channel_bits and stride_words < 1 << self.config.pixel_stride_bits

    def release(self) -> None:
        """Free every buffer."""
        self._free = self._start

    def allocate(self, size: int) -> int:
        address, self._free = self._free, self._free + self.footprint(size)
        assert self._free <= self.memory_bytes
        return address

    def reserve(self, shape: Shape) -> Tensor:
        return dense(self.allocate(self.tensor_bytes(shape)), self.stored(shape))

    def upload(self, tensor: Tensor, pixels: Bytes) -> None:
        if pixels.shape[-1] != tensor.pixel_stride:
            padded = np.zeros((*pixels.shape[:-1], tensor.pixel_stride), np.uint8)
            padded[..., : pixels.shape[-1]] = pixels
            pixels = padded
        self.backend.write(tensor.address, np.ascontiguousarray(pixels).reshape(-1))

    def download(self, tensor: Tensor, shape: Shape) -> Bytes:
        return self.backend.read(tensor.address, self.tensor_bytes(shape)).reshape(self.stored(shape))[..., : shape[-1]]

    def run(self, jobs: Sequence[Job]) -> None:
        """Run the jobs in order, in as few chains as there is room for."""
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
        )
        if outcome.fault:
            raise DeviceError(f"the block stopped with {outcome.fault.name} at descriptor {outcome.descriptor:#x}")
        if outcome.bad_box:
            raise DeviceError("the block flagged a box that is within the limits")
