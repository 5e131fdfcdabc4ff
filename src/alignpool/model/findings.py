"""What the report says about a layer."""

from dataclasses import dataclass

from alignpool.model.layers import Shape
from alignpool.model.operations import Call

VARIES = "its size changes with the input's values, so firmware must plan it at run time, with the C driver"


@dataclass(kw_only=True)
class Finding:
    """A layer's line of the report. docs/models.md defines the fields, which are those of its JSON."""

    name: str
    operator: str
    operation: str | None
    inputs: list[str]
    output: str
    input_shape: Shape | None
    output_shape: Shape | None
    dtype: str | None
    verdict: str = "unsupported"
    bound: float | None = None
    reason: str | None = None
    call: Call | None = None
    varies: bool = False
    boxes: int | None = None
    runs: int | None = None
    cycles: int | None = None
    bytes_read: int | None = None
    bytes_written: int | None = None
    error: float | None = None
    runtime_error: float | None = None
    notes: list[str]

    @property
    def label(self) -> str:
        return self.operation or self.operator

    @property
    def disagrees(self) -> bool:
        return self.error is not None and self.bound is not None and self.error > self.bound
