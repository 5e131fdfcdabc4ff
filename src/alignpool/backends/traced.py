"""The "sim" backend with a check against the golden model, a report, or both."""

import os
from pathlib import Path
from typing import Any

from alignpool.sim.backend import SimBackend
from alignpool.sim.bench import require_integer
from alignpool.sim.variables import Variable
from alignpool.sim.waves import output_path, waveform_path
from alignpool.spec import modes
from alignpool.spec.backend import Bytes, Outcome
from alignpool.spec.config import Config
from alignpool.spec.errors import DeviceError, InputError
from alignpool.support.files import replacing
from alignpool.trace import report as html
from alignpool.trace.chains import Chains
from alignpool.trace.checker import Checker, Mismatch
from alignpool.trace.drawings import BoxPicture
from alignpool.trace.profile import Profile

MISMATCH_WAVES = "alignpool-mismatch.vcd"
CHECKED_MEMORY_BYTES = 1 << 30  # the golden model holds a second copy


class Report(Profile):
    """A profile that becomes a page when it is closed, if any job ran."""

    def __init__(
        self, config: Config, variables: list[Variable], path: Path, box: int | None, title: str, setup: str
    ) -> None:
        super().__init__(variables, config)
        self._chains, self._path, self._title, self._setup = Chains(config), path, title, setup
        self._config, self._number = config, box or 0
        self._box: BoxPicture | int | None = box

    def add_chain_at(self, memory: Bytes, descriptor: int) -> None:
        runs = list(self._chains.runs(memory, descriptor))
        self.add_chain(runs)
        for run in runs:
            index = self._number - run.first_item
            if modes.has_boxes(run.job) and 0 <= index < len(run.regions) and not run.regions[index].skip:
                self._box = BoxPicture.of(self._number, run.job, run.regions[index], memory, self._config)

    def discard(self) -> None:
        """Nothing is on disk before `close`."""

    def close(self) -> None:
        if self.cycles:
            with replacing(self._path) as page:
                page.write_text(html.page(self._title, self._setup, self, self._box), "utf-8", "backslashreplace")


class TracedBackend(SimBackend):
    """With `check`, the first word between two units that differs from the golden model raises `Mismatch`.

    The waveform around it goes to `MISMATCH_WAVES`, or to `check` if that is a path. `report` names an HTML page on
    all that ran, which is written when the backend is closed and draws box number `report_box`.
    """

    def __init__(
        self,
        config: Config,
        *,
        check: bool | str | os.PathLike[str] | None = False,
        report: str | os.PathLike[str] | None = None,
        report_box: int | None = None,
        report_title: str = "alignpool",
        **options: Any,
    ) -> None:
        mismatch_waves = waveform_path("check", MISMATCH_WAVES if check is True else check) if check else None
        page = None if report is None else output_path("report", report, (".html", ".htm"))
        if report_box is not None:
            require_integer("report_box", report_box, 0, 1 << 62)
            if not page:
                raise InputError("report_box needs report, the page to draw it in")
        waves = options.get("waves")
        if mismatch_waves and waves and Path(waves).resolve() == mismatch_waves.resolve():
            raise InputError(f"waves and check both write {mismatch_waves.name}; give one of them another name")
        if check:
            options.setdefault("memory_bytes", min(CHECKED_MEMORY_BYTES, 1 << config.offset_bits))
        super().__init__(config, **{"wave_signals": "flow", **options})
        assert self.recorder
        self._flush, variables = self.recorder.flush, list(self.recorder.variables)
        setup = f"{config.lanes} lanes, a bus of {config.bus_bytes} bytes, "
        setup += f"and {self.memory} memory with {self._settings.latency} cycles of latency"
        setup += f" that stalls in {options['stall']:.0%} of the cycles." if options.get("stall") else "."
        self.report = Report(config, variables, page, report_box, report_title, setup) if page else None
        self._checker = Checker(config, variables, self.memory_bytes, mismatch_waves) if mismatch_waves else None
        if page and self.report:
            self.recorder.add_output(page, self.report)
        if self._checker:  # last, so that the others have had the cycles in which it raises
            self.recorder.listeners.append(self._checker)

    def write(self, address: int, data: Bytes) -> None:
        super().write(address, data)
        if self._checker:
            self._checker.memory[address : address + len(data)] = data

    def run(self, descriptor: int) -> Outcome:
        self._flush()
        outcome = None
        try:
            outcome = self._checked(self._checker, descriptor) if self._checker else super().run(descriptor)
            return outcome
        finally:
            self._flush()
            if self.report and outcome and not outcome.fault:
                self.report.add_chain_at(self._ram, descriptor)
            elif self.report:
                self.report.add_chain([])

    def _checked(self, checker: Checker, descriptor: int) -> Outcome:
        checker.begin(descriptor)
        try:
            outcome = super().run(descriptor)
            self._flush()
            checker.end(None if outcome.fault else self._ram)
            return outcome
        except Mismatch:
            raise
        except DeviceError as error:
            # A hang or a breach of the bus's rules. A wrong word before it is the likelier cause.
            self._flush()
            checker.end()
            raise DeviceError(f"{error}; the last cycles are in {checker.write_waves(self.now - 1)}") from None
        finally:
            checker.close()
