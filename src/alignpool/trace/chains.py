"""The jobs of a chain in memory, numbered as the check and the report name them."""

from collections.abc import Iterator
from dataclasses import dataclass

from alignpool.golden.block import load_job, regions
from alignpool.golden.coordinate_scaling_unit import Region
from alignpool.spec import modes
from alignpool.spec.backend import Bytes
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job


@dataclass(frozen=True)
class Run:
    """A job, and its regions from number `first_item` on."""

    number: int
    job: Job
    regions: list[Region]
    first_item: int

    def item_name(self, index: int) -> str:
        return f"job {self.number}, {'box' if modes.has_boxes(self.job) else 'image'} {self.first_item + index}"


class Chains:
    """Jobs and boxes count up from the opening of the device. The jobs of a chain may share their boxes."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._jobs = self._boxes = 0

    def runs(self, memory: Bytes, address: int) -> Iterator[Run]:
        """Up to the chain's end or its first illegal job. A job is read only when it is asked for."""
        first_boxes: dict[int, int] = {}
        while job := load_job(self._config, memory, address):
            items, boxed = regions(job, memory), modes.has_boxes(job)
            if boxed and job.boxes.address not in first_boxes:
                first_boxes[job.boxes.address] = self._boxes
                self._boxes += len(items)
            self._jobs += 1
            yield Run(self._jobs - 1, job, items, first_boxes[job.boxes.address] if boxed else 0)
            if not (address := job.next):
                return
