"""The findings, as a table or as JSON."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from alignpool.model.findings import Finding
from alignpool.model.layers import spell

_NUMBERS = ("#", "boxes", "bytes", "cycles", "error")


def printable(text: str) -> str:
    """The text with escapes for whatever would steer a terminal or break a line."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _table(rows: list[dict[str, str]]) -> Iterator[str]:
    titles = [title for title in rows[0] if any(row[title] for row in rows)]
    lines = [titles, *([printable(row[title]) for title in titles] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(titles, line, widths, strict=True)
        yield "  ".join(cell.rjust(width) if title in _NUMBERS else cell.ljust(width) for title, cell, width in cells)


@dataclass(frozen=True, kw_only=True)
class Report:
    """`timed` is false on the golden model, which has no clock."""

    runtime: str
    lanes: int
    clock_mhz: float
    timed: bool
    assumptions: list[str]
    layers: list[Finding]

    @property
    def cycles(self) -> int:
        return sum(layer.cycles or 0 for layer in self.layers)

    @property
    def milliseconds(self) -> float:
        return self.cycles / self.clock_mhz / 1000

    def records(self) -> list[dict[str, object]]:
        return [dataclasses.asdict(layer) | ({} if self.timed else {"cycles": None}) for layer in self.layers]

    def as_json(self) -> dict[str, object]:
        return {
            "runtime": self.runtime,
            "lanes": self.lanes,
            "clock_mhz": self.clock_mhz,
            "assumptions": self.assumptions,
            "layers": self.records(),
            "cycles": self.cycles if self.timed else None,
            "milliseconds": self.milliseconds if self.timed else None,
        }

    def _row(self, number: int, layer: Finding) -> dict[str, str]:
        moved = layer.bytes_read, layer.bytes_written
        return {
            "#": str(number),
            "layer": layer.name,
            "operation": layer.label,
            "input": f"{spell(layer.input_shape)} {layer.dtype or ''}",
            "boxes": "" if layer.boxes is None else str(layer.boxes),
            "verdict": layer.verdict,
            "bytes": "?" if None in moved else f"{sum(filter(None, moved)):,}",
            "cycles": f"{layer.cycles:,}" if self.timed and layer.cycles is not None else "",
            "error": "" if layer.error is None else f"{layer.error:.3g}{' !' * layer.disagrees}",
        }

    def _summary(self) -> Iterator[str]:
        counted = sum(layer.cycles is not None for layer in self.layers)
        if self.timed and counted:
            yield (
                f"Total: {self.cycles:,} cycles at {self.lanes} lanes, {self.milliseconds:.3f} ms at "
                f"{self.clock_mhz:g} MHz, for {counted} of {len(self.layers)} layers."
            )
        elif run := sum(not layer.reason for layer in self.layers):
            yield f"The block runs {run} of {len(self.layers)} layers."
        if any(layer.error is not None for layer in self.layers):
            yield f"The error is the largest difference from {self.runtime}'s result, in LSB."
        if any(layer.verdict.startswith("float") for layer in self.layers):
            yield "Float layers are run as 8-bit layers, with the input's scale."

    def _notes(self) -> Iterator[str]:
        numbers = defaultdict(list)
        for number, layer in enumerate(self.layers, 1):
            for note in [f"unsupported: {layer.reason}"] if layer.reason else layer.notes:
                numbers[note].append(str(number))
        yield from (f"Assumed: {note}." for note in self.assumptions)
        yield from (f"Layer{'s' * (len(found) > 1)} {', '.join(found)}: {note}." for note, found in numbers.items())

    def as_text(self) -> str:
        if not self.layers:
            return "The model has no pool, resize, RoI or other spatial layer."
        table = _table([self._row(number, layer) for number, layer in enumerate(self.layers, 1)])
        return "\n".join(printable(line).rstrip() for line in [*table, "", *self._summary(), *self._notes()]).rstrip()
