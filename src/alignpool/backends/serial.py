"""Runs descriptors on a board, through its registers."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from alignpool.backends.serial_link import Link
from alignpool.spec import registers
from alignpool.spec.backend import Bytes, Outcome
from alignpool.spec.bitfields import pack, unpack
from alignpool.spec.config import Config
from alignpool.spec.errors import DeviceError
from alignpool.spec.registers import Register

_LONGEST_PAUSE = 0.05  # seconds between two looks at a running chain
_PATIENCE = 1 << 28  # cycles without a word moved, after which the block counts as hung


class SerialBackend:
    """The board at a serial port or pyserial URL. `timing` goes to its `Link`."""

    def __init__(self, port: str, **timing: float) -> None:
        self.link = Link(port, **timing)
        try:
            self.config = self._connect()
        except BaseException:
            self.close()
            raise
        self._in_step = True
        self._watcher: Callable[[int], None] | None = None
        self.memory_bytes = 1 << self.config.address_bits

    def write(self, address: int, data: Bytes) -> None:
        self._require_in_ram(address, len(data))
        with self._session():
            self.link.write(address, data.tobytes())

    def read(self, address: int, size: int) -> Bytes:
        self._require_in_ram(address, size)
        with self._session():
            return np.frombuffer(self.link.read(address, size), np.uint8)

    def run(self, descriptor: int) -> Outcome:
        with self._session():
            self._write_register(registers.DESCRIPTOR, descriptor)
            self._write_register(registers.CONTROL, pack(registers.Control(start=True)))
            status, found = self._await_end()
        return Outcome(
            fault=status.fault,
            descriptor=found[registers.CURRENT],
            bad_box=status.bad_box,
            cycles=found[registers.CYCLES],
            words_read=found[registers.WORDS_READ],
            words_written=found[registers.WORDS_WRITTEN],
        )

    def watch(self, watcher: Callable[[int], None] | None) -> None:
        self._watcher = watcher

    def after_fork(self) -> bool:
        """Two processes would overwrite each other's tensors in the board's RAM, and take each other's replies."""
        self.link.disown()
        return False

    def close(self) -> None:
        self.link.close()

    def _connect(self) -> Config:
        self.link.connect()
        found = self._read_registers(registers.IDENTITY, registers.MEMORY)
        if found[registers.IDENTITY] != registers.MAGIC:
            raise DeviceError(f"the bitstream at {self.link.name!r} is of another version; build it again")
        return registers.configuration(
            unpack(registers.Features, found[registers.FEATURES]),
            unpack(registers.Limits, found[registers.LIMITS]),
            unpack(registers.Memory, found[registers.MEMORY]),
        )

    @contextmanager
    def _session(self) -> Iterator[None]:
        """After a failure or Ctrl-C a request may be half done or a chain still running, so connect afresh."""
        if not self._in_step and self._connect() != self.config:
            raise DeviceError(f"the board at {self.link.name!r} now holds another build; open it again")
        self._in_step = False
        yield
        self._in_step = True

    def _await_end(self) -> tuple[registers.Status, dict[Register, int]]:
        started = time.monotonic()
        moved, moved_at = (0, 0), 0
        while True:
            # STATUS is read first, so once it says done the counters after it are final.
            found = self._read_registers(registers.STATUS, registers.WORDS_WRITTEN)
            status = unpack(registers.Status, found[registers.STATUS])
            if status.done:
                return status, found
            if not status.busy:
                raise DeviceError("the block did not start")
            # The bytes of a running counter are read at different times, so only its top byte tells the time.
            now = found[registers.CYCLES] & 0xFF000000
            if (words := (found[registers.WORDS_READ], found[registers.WORDS_WRITTEN])) != moved:
                moved, moved_at = words, now
            elif (now - moved_at) % (1 << 32) > _PATIENCE:
                raise DeviceError("the block has hung: it has moved no data for too long")
            if self._watcher:
                self._watcher(self._read_registers(registers.PROGRESS, registers.PROGRESS)[registers.PROGRESS])
            time.sleep(min((time.monotonic() - started) / 8, _LONGEST_PAUSE))

    def _read_registers(self, first: Register, last: Register) -> dict[Register, int]:
        words = np.frombuffer(self.link.read(first.offset, last.offset + 4 - first.offset, registers=True), "<u4")
        wanted = (r for r in registers.REGISTERS if first.offset <= r.offset <= last.offset)
        return {register: int(words[(register.offset - first.offset) // 4]) for register in wanted}

    def _write_register(self, register: Register, value: int) -> None:
        self.link.write(register.offset, value.to_bytes(4, "little"), registers=True)

    def _require_in_ram(self, address: int, size: int) -> None:
        if address < 0 or size < 0 or address + size > self.memory_bytes:
            raise DeviceError(f"the board has {self.memory_bytes:,} bytes of RAM, not {size:,} at {address:#x}")
