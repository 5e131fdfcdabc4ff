"""What a host needs of anything that runs descriptors: the golden model, the simulator or a board."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from alignpool.spec.config import Config
from alignpool.spec.registers import Fault

Bytes = NDArray[np.uint8]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The registers after a chain. The golden model has no clock and no bus, so its counts are 0."""

    fault: Fault = Fault.NONE
    descriptor: int = 0
    bad_box: bool = False
    cycles: int = 0
    words_read: int = 0
    words_written: int = 0


class Backend(Protocol):
    """A block with `memory_bytes` of RAM at address 0. A failure of the backend itself raises `DeviceError`."""

    config: Config
    memory_bytes: int

    def write(self, address: int, data: Bytes) -> None:
        """Store a flat array of bytes at a word-aligned address."""

    def read(self, address: int, size: int) -> Bytes:
        """A copy of the bytes at a word-aligned address."""

    def run(self, descriptor: int) -> Outcome:
        """Run the chain at that address to its end."""

    def close(self) -> None:
        """Release what the backend holds."""


@runtime_checkable
class Watchable(Protocol):
    """A backend that can tell how far a running chain has come. Others show progress only between chains."""

    def watch(self, watcher: Callable[[int], None] | None) -> None:
        """From now on, `run` calls `watcher` with the PROGRESS register every so often."""
