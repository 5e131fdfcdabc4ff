"""The figures of a build, read from the reports of Yosys and nextpnr."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from alignpool.synth.families import Family

_RESOURCES = {
    "TRELLIS_COMB": "LUT4s",
    "TRELLIS_FF": "flip-flops",
    "MULT18X18D": "multipliers",
    "DP16KD": "block RAMs",
    "ICESTORM_LC": "logic cells",
    "ICESTORM_DSP": "multipliers",
    "ICESTORM_RAM": "block RAMs",
    "ICESTORM_SPRAM": "single-port RAMs",
}


@dataclass(frozen=True, kw_only=True)
class Area:
    luts: int
    """LUTs, those of carry chains and LUT RAM included. They have six inputs on Xilinx 7-series, and otherwise four."""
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
        brams=sum(weight * count(kind) for kind, weight in family.bram_weights.items()),
    )


def read_timing(report: Path) -> Timing:
    """From nextpnr's `--report`, for the slowest clock."""
    figures = json.loads(report.read_text())
    clock = min(figures["fmax"], key=lambda name: figures["fmax"][name]["achieved"])
    path = next(p["path"] for p in figures["critical_paths"] if p["from"] == p["to"] == f"posedge {clock}")
    start, end = (cell.partition("\\")[0] for cell in (path[0]["from"]["cell"], path[-1]["to"]["cell"]))
    return Timing(fmax_mhz=round(figures["fmax"][clock]["achieved"], 2), path_from=start, path_to=end)


def read_use(log: Path) -> dict[str, tuple[int, int]]:
    """How many of each resource the design uses and the part has, from nextpnr's log."""
    rows = re.findall(r"^Info: \s+(\w+):\s+(\d+)/\s*(\d+)\s+\d+%$", log.read_text(), re.MULTILINE)
    return {_RESOURCES[kind]: (int(used), int(total)) for kind, used, total in rows if kind in _RESOURCES}


def read_failure(log: Path) -> str:
    """Why a tool failed: the resources that ran out, or else its first error."""
    short = [f"{used:,} of {total:,} {name}" for name, (used, total) in read_use(log).items() if used > total]
    if short:
        return f"the design does not fit: it needs {' and '.join(short)}"
    errors = (line for line in log.read_text().splitlines() if "ERROR" in line)
    return f"{log.parent.name} failed: {next(errors, 'it was stopped or crashed')}"
