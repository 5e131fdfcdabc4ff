"""Counts where a simulation's cycles go, beside the floor that memory sets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from alignpool.golden.coordinate_scaling_unit import Region
from alignpool.golden.datapath import Patch
from alignpool.sim.activity import UNITS, Activity, Spent
from alignpool.sim.variables import Rows, Variable
from alignpool.spec import modes
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job
from alignpool.trace.chains import Run

MAX_BUCKETS = 1024
_SUMS = ("walker.read.words", "reader.ar.valid", "reader.r.valid", "writer.aw.valid", "writer.w.valid")


@dataclass(frozen=True)
class Cost:
    """One job. Its floor is, for each item, the larger of the distinct words that it needs and those it writes."""

    number: int
    job: Job
    start: int
    cycles: int
    needed: int
    floor: int


def words_moved(job: Job, region: Region, config: Config) -> tuple[int, int]:
    """The distinct words that a region needs, and the words of its result."""
    patch, cells = Patch.of(job, region, config, range(job.y.outputs), range(job.x.outputs)), 1
    for distinct, axis in [(patch.rows, job.y), (patch.columns, job.x)]:
        cells *= int(np.count_nonzero((distinct >= 0) & (distinct < axis.size)))
    lanes = config.lanes
    return cells * -(-(job.channels << job.packed) // lanes), job.y.outputs * job.x.outputs * -(-job.channels // lanes)


class Profile:
    """A recorder's listener. Its memory does not grow with the cycles: the timeline's buckets widen instead."""

    def __init__(self, variables: Sequence[Variable], config: Config) -> None:
        self.config, self.lanes = config, config.lanes
        self.units = [unit for unit in UNITS if any(variable.name == f"{unit}.activity" for variable in variables)]
        self.spent: NDArray[np.int64] = np.zeros(len(Spent), np.int64)
        self.sums = dict.fromkeys(_SUMS, 0)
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
        for name in _SUMS:
            self.sums[name] += int(rows[name].sum())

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
            job, items = run.job, [region for region in run.regions if not region.skip]
            if items and not modes.has_boxes(job):
                moved = [words_moved(job, items[0], self.config)] * len(items)
            else:
                moved = [words_moved(job, region, self.config) for region in items]
            needed, floor = sum(read for read, _ in moved), sum(map(max, moved))
            self.costs.append(Cost(run.number, job, start, stop - start, needed, floor))
        self._edges = []

    def close(self) -> None:
        pass

    @property
    def cycles(self) -> int:
        return int(self.spent.sum() - self.spent[Spent.NO_JOB])

    @property
    def floor(self) -> int:
        return sum(cost.floor for cost in self.costs)

    @property
    def needed(self) -> int:
        return sum(cost.needed for cost in self.costs)

    def categories(self) -> dict[str, int]:
        """Every cycle of every job, once. Those in which words move are split by how many the floor accounts for."""
        moving = int(self.spent[Spent.MOVING])
        floor = min(self.floor, moving)
        again = min(max(self.sums["walker.read.words"] - self.needed, 0), moving - floor)
        others = {kind.name: int(self.spent[kind]) for kind in Spent if kind not in (Spent.NO_JOB, Spent.MOVING)}
        return {"FLOOR": floor, "READ_AGAIN": again, "IN_TURN": moving - floor - again, **others}
