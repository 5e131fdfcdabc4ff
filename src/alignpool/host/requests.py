"""An operator's call once its arguments are checked, and what it can be handed to."""

from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from alignpool.host.arguments import Codes
from alignpool.host.boxes import BoxList
from alignpool.host.layout import Shape
from alignpool.host.levels import Level
from alignpool.host.windows import Windows
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job

Result_co = TypeVar("Result_co", covariant=True)


@dataclass(frozen=True)
class WindowRequest:
    """A pool or a resize. `source` is in NHWC order, and `layout` is the caller's. `template` lacks the geometry."""

    template: Job
    source: Codes
    rows: Windows
    columns: Windows
    layout: str

    @property
    def result_shape(self) -> Shape:
        return (len(self.source), self.rows.outputs, self.columns.outputs, self.source.shape[3])


@dataclass(frozen=True)
class BoxRequest:
    """A box operator. `maps` has a level for each map given, and `levels` those that can take a box, finest first."""

    maps: list[Level]
    levels: list[Level]
    boxes: BoxList
    dtype: np.dtype[np.generic]
    layout: str

    @property
    def result_shape(self) -> Shape:
        first = self.levels[0]
        return (len(self.boxes), first.job.y.outputs, first.job.x.outputs, first.pixels.shape[3])


class Runner(Protocol[Result_co]):
    """A device's runner computes a request's result. The compiler's gives its descriptors instead."""

    @property
    def config(self) -> Config: ...

    def windows(self, request: WindowRequest) -> Result_co: ...

    def boxes(self, request: BoxRequest) -> Result_co: ...
