"""The "sim" backend: runs descriptors on the compiled RTL, through its registers."""

import os
import weakref
from collections.abc import Callable
from typing import Any, get_args

from alignpool.sim import variables
from alignpool.sim.bench import Bench, Signals
from alignpool.sim.recorder import Recorder
from alignpool.sim.waves import Waveform, cycle_window, waveform_path
from alignpool.spec import registers
from alignpool.spec.backend import Outcome
from alignpool.spec.bitfields import pack, unpack
from alignpool.spec.config import Config
from alignpool.spec.errors import InputError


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
        wave_signals: Signals | None = None,
        **options: Any,
    ) -> None:
        path, window = None if waves is None else waveform_path("waves", waves), cycle_window(wave_window)
        if wave_window and not path:
            raise InputError("wave_window needs waves, the file to write")
        if wave_signals not in (None, *get_args(Signals)):
            raise InputError(f"wave_signals is {wave_signals!r}; it must be one of {get_args(Signals)}")
        super().__init__(config, signals=wave_signals or ("flow" if path else None), **options)
        self._watcher: Callable[[int], None] | None = None
        probes = variables.load(self.build)
        self.recorder = Recorder(probes) if probes else None
        if self.recorder:
            if path:
                self.recorder.add_output(path, Waveform(path, probes, window))
            self._stop_recording = weakref.finalize(self, self.recorder.close)
        self.reset()

    def close(self) -> None:
        super().close()
        if self.recorder:
            self._stop_recording()

    def note_failure(self, failure: BaseException | None) -> None:
        if self.recorder:
            self.recorder.failure = type(failure) if failure else None

    def after_fork(self) -> bool:
        """The child has a simulator of its own, RAM included, but the files are for the parent to write."""
        if self.recorder and self.recorder.outputs:
            self._stop_recording.detach()
            return False
        return True

    def _advance(self, name: str, *arguments: int) -> Any:
        try:
            return super()._advance(name, *arguments)
        finally:
            if self.recorder:
                self.recorder.add(self.recording())

    def watch(self, watcher: Callable[[int], None] | None) -> None:
        self._watcher = watcher

    def _report_progress(self) -> None:
        if self._watcher:
            self._watcher(self.read_register(registers.PROGRESS))

    def start(self, descriptor: int) -> None:
        """Start the chain at that address, with the interrupt enabled."""
        self.write_register(registers.INTERRUPT, pack(registers.Interrupt(enable=True)))
        self.write_register(registers.DESCRIPTOR, descriptor)
        self.write_register(registers.CONTROL, pack(registers.Control(start=True)))

    def finish(self) -> Outcome:
        """Wait for the interrupt, and acknowledge it."""
        self.wait_for_interrupt(self._report_progress)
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
