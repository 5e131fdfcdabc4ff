"""Compares the streams between the units with the golden model, while a chain runs."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from alignpool.golden.block import run_job, tensor_view
from alignpool.sim.variables import Rows, Variable, row_type
from alignpool.sim.waves import Waveform
from alignpool.spec.backend import Bytes
from alignpool.spec.config import Config
from alignpool.spec.errors import DeviceError
from alignpool.trace import expected
from alignpool.trace.chains import Chains, Run
from alignpool.trace.expected.batch import Batch

CONTEXT = 300
"""Cycles of waveform on each side of a difference."""

# In the order of the data's flow, so that of two differences in one cycle the cause comes first.
STREAMS = (
    *("scaler.box", "sorter.input", "sorter.output", "walker.row_sample", "walker.column_sample", "walker.read"),
    *("cache.lookup", "read_aligner.request", "read_aligner.output"),
    *(f"{side}.{stream}" for side in ("across", "down") for stream in ("input", "mac_or_window", "accumulator")),
    *("requantiser.output", "writer.request", "write_aligner.request", "writer.w"),
)


class Mismatch(DeviceError):
    """The first word in which the RTL differs from the golden model. `signal` is its name in the waveform."""

    def __init__(self, unit: str, cycle: int, signal: str, what: str) -> None:
        super().__init__(unit, cycle, signal, what)
        self.unit, self.cycle, self.signal, self.what = unit, cycle, signal, what
        self.waves: Path | None = None

    def __str__(self) -> str:
        return f"{self.unit} is wrong in cycle {self.cycle}: {self.what}; see {self.signal} in {self.waves}"


class Checker:
    """A recorder's listener. It runs each job on a memory of its own, which the host's writes must also reach."""

    def __init__(self, config: Config, variables: Sequence[Variable], memory_bytes: int, waves: Path) -> None:
        self.memory: Bytes = np.zeros(memory_bytes, np.uint8)
        self._config, self._chains, self._waves = config, Chains(config), waves
        self._variables = {variable.name: variable for variable in variables}
        self._source: Iterator[Batch] | None = None
        self._waiting: defaultdict[str, deque[Batch]] = defaultdict(deque)
        self._taken: defaultdict[str, int] = defaultdict(int)  # words of each stream's first batch
        self._recent: Rows = np.empty(0, row_type(variables))
        self._runs: list[Run] = []
        self._now = 0
        self._ends_illegally = False
        self._first: Mismatch | None = None

    def begin(self, descriptor: int) -> None:
        """Expect the chain at that address, from the next cycle on."""
        self._source, self._first, self._ends_illegally = self._batches(descriptor), None, False
        self._waiting.clear()
        self._taken.clear()
        self._runs.clear()

    def add(self, first: int, rows: Rows) -> None:
        """Raises a `Mismatch` once the cycles after it have come too."""
        self._now = first + len(rows)
        self._recent = np.concatenate([self._recent[-2 * CONTEXT :], rows])
        if self._source and not self._first:
            streams = (stream for stream in STREAMS if f"{stream}.valid" in self._variables)
            found = filter(None, (self._compare(stream, first, rows) for stream in streams))
            self._first = min(found, key=lambda mismatch: mismatch.cycle, default=None)
        if self._first and self._first.cycle + CONTEXT <= self._now:
            self.end()

    def end(self, ram: Bytes | None = None) -> None:
        """Raise the chain's first difference. With the `ram` that it left, the chain must also be complete."""
        if ram is not None:
            self._first = self._first or self._missing_word() or self._misplaced_result(ram)
        mismatch, self._first, self._source = self._first, None, None
        if mismatch:
            mismatch.waves = self.write_waves(mismatch.cycle)
            raise mismatch

    def write_waves(self, cycle: int) -> Path:
        waves = Waveform(self._waves, list(self._variables.values()), range(cycle - CONTEXT, cycle + CONTEXT))
        waves.marker = cycle
        waves.add(self._now - len(self._recent), self._recent)
        waves.close()
        return self._waves

    def close(self) -> None:
        self._source = None

    def _missing_word(self) -> Mismatch | None:
        for stream in STREAMS:
            if batch := self._next_batch(stream):
                what = f"the chain ended without {_place(batch, self._taken[stream] * len(batch.fields))}"
                return Mismatch(batch.unit, self._now - 1, f"{stream}.valid", what)
        return None

    def _misplaced_result(self, ram: Bytes) -> Mismatch | None:
        """Bursts have no model, so only what they leave in memory is compared."""
        for run in self._runs:
            job = run.job
            shape = (len(run.regions), job.y.outputs, job.x.outputs, job.channels)
            got, wanted = (tensor_view(memory, job.target, shape) for memory in (ram, self.memory))
            for index, region in enumerate(run.regions):
                if not region.skip and (wrong := np.argwhere(got[index] != wanted[index])).size:
                    place = "{}, bin row {}, bin column {}, channel {}".format(run.item_name(index), *wrong[0])
                    return Mismatch("the writer", self._now - 1, "writer.aw.address", f"{place} never reached memory")
        return None

    def _batches(self, descriptor: int) -> Iterator[Batch]:
        for run in self._chains.runs(self.memory, descriptor):
            self._runs.append(run)
            yield from expected.batches(run, self.memory, self._config)
            run_job(run.job, self.memory, self._config)
        self._ends_illegally = not self._runs or bool(self._runs[-1].job.next)

    def _next_batch(self, stream: str) -> Batch | None:
        assert self._source
        while not self._waiting[stream] and (batch := next(self._source, None)):
            if batch.values.size:
                self._waiting[batch.stream].append(batch)
        return self._waiting[stream][0] if self._waiting[stream] else None

    def _compare(self, stream: str, first: int, rows: Rows) -> Mismatch | None:
        cycles = np.flatnonzero(rows[f"{stream}.valid"])
        while len(cycles):
            if not (batch := self._next_batch(stream)):
                if self._ends_illegally:  # the block starts on a job before it finds that a buffer is too small
                    return None
                return Mismatch(f"the stream {stream}", first + int(cycles[0]), f"{stream}.valid", "a word too many")
            start, width = self._taken[stream], len(batch.fields)
            now, cycles = np.split(cycles, [batch.values.size // width - start])
            part = slice(start * width, (start + len(now)) * width)
            got = np.stack(
                [rows[f"{stream}.{field}"][now] for field in batch.fields], 1, dtype=np.int64, casting="unsafe"
            ).ravel()
            wrong = (got != batch.values.flat[part]) & np.broadcast_to(batch.matters, batch.values.shape).flat[part]
            if wrong.any():
                at = int(wrong.argmax())
                variable = self._variables[f"{stream}.{batch.fields[at % width]}"]
                values = (variable.number(int(value)) for value in (got[at], batch.values.flat[part.start + at]))
                what = "at {} it gives {} and the golden model {}".format(_place(batch, part.start + at), *values)
                return Mismatch(batch.unit, first + int(now[at // width]), variable.name, what)
            self._taken[stream] += len(now)
            if part.stop == batch.values.size:
                self._waiting[stream].popleft()
                self._taken[stream] = 0
        return None


def _place(batch: Batch, flat_index: int) -> str:
    indices = np.unravel_index(flat_index, batch.values.shape)
    named = (f"{name} {axis[name][index]}" for axis, index in zip(batch.labels, indices, strict=True) for name in axis)
    return ", ".join([batch.item, *named])
