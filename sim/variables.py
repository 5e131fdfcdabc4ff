"""The signals of a recording, and how a waveform shows them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Column = NDArray[np.int64]
"""One variable's value in each cycle."""
Rows = NDArray[np.void]
"""A run of cycles, with a field for each variable."""


@dataclass(frozen=True)
class Variable:
    """A number of up to 64 bits, with a dotted name. `states` names its values; `fraction` places its binary point."""

    name: str
    width: int
    signed: bool = False
    fraction: int = 0
    states: dict[str, int] = field(default_factory=dict, hash=False)

    @property
    def kind(self) -> Literal["string", "real", "integer", "wire"]:
        """The type in the dump. It is there rather than in a layout, so that every viewer shows the same."""
        if self.states:
            return "string"
        if self.fraction or (self.signed and self.width > 32):
            return "real"
        return "integer" if self.signed else "wire"

    @property
    def size(self) -> int:
        """The width that the dump declares."""
        return {"string": 0, "real": 64, "integer": 32, "wire": self.width}[self.kind]

    @property
    def bits(self) -> str:
        """A vector's range. GTKWave makes it part of the name."""
        return f"[{self.size - 1}:0]" if self.kind == "wire" and self.size > 1 else ""

    @property
    def words(self) -> int:
        """The 32-bit words that it takes in a row of a recording."""
        return 1 if self.width <= 32 else 2

    def number(self, value: int) -> float:
        return value / 2**self.fraction if self.fraction else value

    def state(self, value: int) -> str:
        return next((name for name, code in self.states.items() if code == value), str(value))


def save(variables: Sequence[Variable], build: Path) -> None:
    (build / "probes.json").write_text(json.dumps([asdict(variable) for variable in variables]))


def load(build: Path) -> list[Variable]:
    """The variables that a build records."""
    return [Variable(**entry) for entry in json.loads((build / "probes.json").read_text())]


def row_type(variables: Sequence[Variable]) -> np.dtype[np.void]:
    """One cycle of a recording."""
    return np.dtype([(v.name, f"<{'i' if v.signed else 'u'}{4 * v.words}") for v in variables])


def changes(column: Column) -> NDArray[np.intp]:
    """The first cycle, and each one whose value differs from the last."""
    return np.flatnonzero(np.concatenate([[True], column[1:] != column[:-1]]))


def hierarchy(variables: Sequence[Variable]) -> Iterator[str | tuple[str, Variable] | None]:
    """In order: the name of a scope to enter, a variable and its name in its scope, or None to leave a scope."""
    scopes: list[str] = []
    for variable in variables:
        *path, name = variable.name.split(".")
        shared = next(depth for depth in range(len(path), -1, -1) if scopes[:depth] == path[:depth])
        yield from [None] * (len(scopes) - shared)
        yield from path[shared:]
        yield f"{name} {variable.bits}".strip(), variable
        scopes = path
    yield from [None] * len(scopes)
