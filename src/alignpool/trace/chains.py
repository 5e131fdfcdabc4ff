"""The jobs of a chain in memory, numbered as the check and the report name them."""

from collections.abc import Iterator
from dataclasses import dataclass

from alignpool.golden.axis_walker import Spans, spans
from alignpool.golden.block import overflows, regions
from alignpool.golden.coordinate_scaling_unit import Grid, Region
from alignpool.spec import legality
from alignpool.spec.backend import Bytes
from alignpool.spec.config import Config
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Axis, Job, Kind
from alignpool.spec.formats import POSITION_FRACTION

_OFF_THE_MAP = Grid(origin=1 << (POSITION_FRACTION + 16))


@dataclass(frozen=True)
class Run:
    """A job, and its regions from number `first_item` on."""

    number: int
    job: Job
    regions: list[Region]
    first_item: int

    def item_name(self, index: int) -> str:
        return f"job {self.number}, {'image' if self.job.kind == Kind.WINDOW else 'box'} {self.first_item + index}"


class Chains:
    """Jobs and boxes count up from the opening of the device. The jobs of a chain may share their boxes."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._jobs = self._boxes = 0

    def runs(self, memory: Bytes, address: int) -> Iterator[Run]:
        """Up to the chain's end or its first illegal job. A job is read only when it is asked for."""
        first_boxes: dict[int, int] = {}
        while True:
            descriptor = memory[address : address + DESCRIPTOR_BYTES].tobytes()
            if legality.objection(descriptor, self._config) or overflows(
                job := Job.from_bytes(descriptor), self._config
            ):
                return
            items, boxed = regions(job, memory), job.kind != Kind.WINDOW
            if boxed and job.boxes.address not in first_boxes:
                first_boxes[job.boxes.address] = self._boxes
                self._boxes += len(items)
            self._jobs += 1
            yield Run(self._jobs - 1, job, items, first_boxes[job.boxes.address] if boxed else 0)
            if not (address := job.next):
                return


def walks(job: Job, region: Region) -> tuple[Spans, Spans]:
    """The spans down and across. A blank region has one for each bin, off the map."""

    def walk(axis: Axis, grid: Grid) -> Spans:
        return spans(job, axis, _OFF_THE_MAP if region.blank else grid)

    return walk(job.y, region.y), walk(job.x, region.x)
