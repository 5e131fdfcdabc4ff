"""The golden model as a backend."""

import numpy as np

from alignpool.golden.block import run_chain
from alignpool.spec.backend import Bytes, Outcome
from alignpool.spec.config import Config


class GoldenBackend:
    """The operating system provides only the pages of memory that a call touches."""

    def __init__(self, config: Config, memory_bytes: int = 1 << 30) -> None:
        self.config = config
        self.memory_bytes = min(memory_bytes, 1 << config.offset_bits)
        self._memory = np.zeros(self.memory_bytes, np.uint8)

    def write(self, address: int, data: Bytes) -> None:
        self._memory[address : address + len(data)] = data

    def read(self, address: int, size: int) -> Bytes:
        return self._memory[address : address + size].copy()

    def run(self, descriptor: int) -> Outcome:
        return run_chain(self.config, self._memory, descriptor)

    def after_fork(self) -> bool:
        return True

    def close(self) -> None:
        self._memory = np.zeros(0, np.uint8)
