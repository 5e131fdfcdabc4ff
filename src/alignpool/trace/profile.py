"""Counts where a simulation's cycles go, beside the floor that memory sets."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from alignpool.sim.activity import UNITS, Activity, Spent
from alignpool.sim.variables import Rows, Variable
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job
from alignpool.trace.chains import Run
from alignpool.trace.floors import Floor, job_floor

MAX_BUCKETS = 1024
_SUMS = ("walker.read.bytes", "reader.ar.valid", "reader.r.valid", "writer.aw.valid", "writer.w.valid")
_CACHE_SUMS = ("cache.lookup.valid", "cache.lookup.hit", "cache.lookup.bytes")


@dataclass(frozen=True)
class Cost:
    """One job."""

    number: int
    job: Job
    start: int
    cycles: int
    floor: Floor


class Profile:
    """A recorder's listener. Its memory does not grow with the cycles: the timeline's buckets widen instead."""

    def __init__(self, variables: Sequence[Variable], config: Config) -> None:
        self.config = config
        self.units = [unit for unit in UNITS if any(variable.name == f"{unit}.activity" for variable in variables)]
        self.spent: NDArray[np.int64] = np.zeros(len(Spent), np.int64)
        self.sums = Counter[str]()
        self.costs: list[Cost] = []
        self.timeline: NDArray[np.int64] = np.zeros((len(self.units), MAX_BUCKETS, len(Activity)), np.int64)
        self.bucket_cycles = 1
        self.end = 0
        self._last = Spent.NO_JOB.value
        self._edges: list[int] = []  # since the last chain: each job's first cycle, then the one after the last

    def add(self, first: int, rows: Rows) -> None:
        self.end = first + len(rows)
        spent = rows["job.spent_on"]
        self.spent += np.bincount(spent, minlength=len(Spent))
        changed = spent != np.concatenate([[self._last], spent[:-1]])
        self._edges += (first + np.flatnonzero(changed & np.isin(spent, [Spent.DESCRIPTOR, Spent.NO_JOB]))).tolist()
        self._last = int(spent[-1])
        self.sums.update({name: int(rows[name].sum()) for name in _SUMS})
        if self.config.pixel_cache_bytes:
            self.sums.update({name: int(rows[name].sum()) for name in _CACHE_SUMS})
            self.sums["hit_bytes"] += int(rows["cache.lookup.bytes"] @ rows["cache.lookup.hit"])

        while self.end > MAX_BUCKETS * self.bucket_cycles:
            halved = self.timeline[:, 0::2] + self.timeline[:, 1::2]
            self.timeline = np.concatenate([halved, np.zeros_like(halved)], axis=1)
            self.bucket_cycles *= 2
        slots = np.arange(first, self.end) // self.bucket_cycles * len(Activity)
        for unit, counts in zip(self.units, self.timeline, strict=True):
            counts += np.bincount(slots + rows[f"{unit}.activity"], minlength=counts.size).reshape(counts.shape)

    def add_chain(self, runs: Sequence[Run]) -> None:
        """Name the jobs whose cycles came since the last call."""
        for run, start, stop in zip(runs, self._edges, self._edges[1:], strict=False):
            self.costs.append(Cost(run.number, run.job, start, stop - start, job_floor(run, self.config)))
        self._edges = []

    def close(self) -> None:
        pass

    @property
    def cycles(self) -> int:
        return int(self.spent.sum() - self.spent[Spent.NO_JOB])

    @property
    def floor(self) -> Floor:
        return Floor.total(cost.floor for cost in self.costs)

    @property
    def fetched_bytes(self) -> int:
        """Of the pixels that were read from memory."""
        return self.sums["walker.read.bytes"] - self.sums["hit_bytes"]

    def categories(self) -> dict[str, int]:
        """Every cycle of every job, once. Those in which words move are split by how many the floor accounts for."""
        left, floor, counts = int(self.spent[Spent.MOVING]), self.floor, {}
        shares = {
            "FLOOR": floor.cycles,
            "NARROW_WORDS": floor.word_cycles - floor.cycles,
            "READ_AGAIN": (self.fetched_bytes - floor.needed_bytes) // self.config.chunk_bytes,
            "IN_TURN": left,
        }
        for name, share in shares.items():
            counts[name] = min(max(share, 0), left)
            left -= counts[name]
        unused = [Spent.NO_JOB, Spent.MOVING] + [Spent.CACHE_HITS, Spent.SORTING] * (not self.config.pixel_cache_bytes)
        return counts | {kind.name: int(self.spent[kind]) for kind in Spent if kind not in unused}
