"""The form in which the expected words of a stream reach the checker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from alignpool.golden.axis_walker import Flags, Indices
from alignpool.spec.backend import Bytes
from alignpool.spec.descriptor import Job

WALKER = "the address walker"

Integers: TypeAlias = NDArray[np.integer]
Labels: TypeAlias = Mapping[str, Indices | range]
"""For one axis of a batch: what each index is called, under one name or more."""


@dataclass(frozen=True)
class Batch:
    """Successive words of one stream: the `values`, flattened, fill its `fields` word by word."""

    stream: str
    unit: str
    """The one to blame for a wrong word."""
    item: str
    fields: Sequence[str]
    values: Integers
    labels: Sequence[Labels]
    matters: Flags | bool = True
    """Which values are compared. The spare lanes of a pixel's last word are not."""

    @classmethod
    def of_fields(cls, stream: str, unit: str, item: str, labels: Labels, **fields: Integers | Flags | int) -> "Batch":
        """A word for each entry of the arrays. A plain number is the same in all."""
        values = np.stack(np.broadcast_arrays(*fields.values()), -1, dtype=np.int64)
        return cls(stream, unit, item, list(fields), values, [labels, {}])


def lane_names(count: int) -> list[str]:
    return [f"lane_{lane}" for lane in range(count)]


def as_numbers(job: Job, data: Bytes) -> Integers:
    """Bytes as the numbers that they are in the job's tensors."""
    return data.view(np.uint8 if job.unsigned else np.int8)


def chosen(labels: Labels, which: Indices | Flags) -> Labels:
    return {name: np.asarray(values)[which] for name, values in labels.items()}
