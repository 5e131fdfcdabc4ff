"""The "sim" backend: runs descriptors on the compiled RTL, through its registers."""

import os
import weakref
from typing import Any

from alignpool.sim import variables
from alignpool.sim.bench import Bench, Signals, build_block
from alignpool.sim.recorder import Recorder
from alignpool.sim.waves import EVERY_CYCLE, Waveform, waveform_path
from alignpool.spec import registers
from alignpool.spec.backend import Outcome
from alignpool.spec.bitfields import pack, unpack
from alignpool.spec.config import Config


class SimBackend(Bench):
    """A `Bench` that also runs whole chains.

    `waves` names a .vcd or .fst file for the cycles in `wave_window`, which is complete once the backend is closed.
    It holds the streams between the units, and with `wave_signals="all"` every signal of the RTL as well.
    """

    def __init__(
        self,
        config: Config,
        *,
        waves: str | os.PathLike[str] | None = None,
        wave_window: tuple[int, int] | None = None,
        wave_signals: Signals = "flow",
        **options: Any,
    ) -> None:
        self._recorder: Recorder | None = None
        path = None if waves is None else waveform_path(waves)
        if path and "build" not in options:
            options["build"] = build_block(config, wave_signals)
        super().__init__(config, **options)
        if path:
            self._recorder = Recorder(variables.load(self.build))
            self._recorder.listeners.append(
                Waveform(path, self._recorder.variables, range(*wave_window) if wave_window else EVERY_CYCLE)
            )
            self._stop_recording = weakref.finalize(self, self._recorder.close)
        self.reset()

    def close(self) -> None:
        super().close()
        if self._recorder:
            self._stop_recording()

    def _advance(self, name: str, *arguments: int) -> Any:
        try:
            return super()._advance(name, *arguments)
        finally:
            if self._recorder:
                self._recorder.add(self.recording())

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
