"""The figures of a build, read from the reports of Yosys and nextpnr."""

import json
from dataclasses import dataclass
from pathlib import Path

from alignpool.synth.families import Family


@dataclass(frozen=True, kw_only=True)
class Area:
    luts: int
    """LUT4s, those of carry chains and LUT RAM included."""
    ffs: int
    dsps: int
    brams: int


@dataclass(frozen=True, kw_only=True)
class Timing:
    fmax_mhz: float
    path_from: str
    """The cell where the critical path starts."""
    path_to: str


def read_area(statistics: Path, family: Family) -> Area:
    """From the output of Yosys's `stat -json`."""
    cells: dict[str, int] = json.loads(statistics.read_text())["design"]["num_cells_by_type"]

    def count(prefix: str) -> int:
        return sum(number for kind, number in cells.items() if kind.startswith(prefix))

    return Area(
        luts=sum(weight * count(kind) for kind, weight in family.lut_weights.items()),
        ffs=count(family.flip_flops),
        dsps=count(family.dsp),
        brams=count(family.bram),
    )


def read_timing(report: Path) -> Timing:
    """From nextpnr's `--report`, for the slowest clock."""
    figures = json.loads(report.read_text())
    clock = min(figures["fmax"], key=lambda name: figures["fmax"][name]["achieved"])
    path = next(p["path"] for p in figures["critical_paths"] if p["from"] == p["to"] == f"posedge {clock}")
    start, end = (cell.partition("\\")[0] for cell in (path[0]["from"]["cell"], path[-1]["to"]["cell"]))
    return Timing(fmax_mhz=round(figures["fmax"][clock]["achieved"], 2), path_from=start, path_to=end)
