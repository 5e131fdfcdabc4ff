"""The "sim" backend: runs descriptors on the compiled RTL, through its registers."""

import os
from ctypes import c_void_p
from typing import Any

from alignpool.sim.bench import Bench, build_block
from alignpool.spec import registers
from alignpool.spec.backend import Outcome
from alignpool.spec.bitfields import pack, unpack
from alignpool.spec.config import Config


class SimBackend(Bench):
    """A `Bench` that also runs whole chains. `waves` names a file for the waveforms."""

    def __init__(self, config: Config, *, waves: str | os.PathLike[str] | None = None, **options: Any) -> None:
        if waves and "build" not in options:
            options["build"] = build_block(config, traced=True)
        super().__init__(config, **options)
        if waves:
            self._library.bench_dump(c_void_p(self._handle), os.fsencode(waves))
        self.reset()

    def start(self, descriptor: int) -> None:
        """Start the chain at that address, with the interrupt enabled."""
        self.write_register(registers.INTERRUPT, pack(registers.Interrupt(enable=True)))
        self.write_register(registers.DESCRIPTOR, descriptor)
        self.write_register(registers.CONTROL, pack(registers.Control(start=True)))

    def finish(self) -> Outcome:
        """Wait for the interrupt, and acknowledge it."""
        self.wait_for_interrupt()
        status = unpack(registers.Status, self.read_register(registers.STATUS))
        self.write_register(registers.CONTROL, pack(registers.Control(acknowledge=True)))
        return Outcome(
            fault=status.fault,
            descriptor=self.read_register(registers.CURRENT),
            bad_box=status.bad_box,
            cycles=self.read_register(registers.CYCLES),
            words_read=self.read_register(registers.WORDS_READ),
            words_written=self.read_register(registers.WORDS_WRITTEN),
        )

    def run(self, descriptor: int) -> Outcome:
        try:
            self.start(descriptor)
            return self.finish()
        except BaseException:
            # Ctrl-C or a hang leaves a chain half run, and the next call must not find it.
            self.reset()
            raise
