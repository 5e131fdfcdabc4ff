"""Draws the pictures of tour.md from simulations of the RTL: python docs/tour.py [FOLDER]"""

import sys
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np

import alignpool
from alignpool.sim import variables
from alignpool.sim.backend import SimBackend
from alignpool.sim.variables import Rows
from alignpool.trace.chains import Chains
from alignpool.trace.drawings import BoxPicture, svg

MAP = (40 * np.arange(5)[:, None] + 8 * np.arange(6)).astype(np.uint8)[None, :, :, None]
LABELS, ROW = 215, 26  # pixels


class Simulation:
    """One call, and every cycle of it."""

    def __init__(self, call: Callable[[alignpool.Device], object]) -> None:
        self._runs: list[Rows] = []
        backend = SimBackend(alignpool.Config(), wave_signals="flow")
        assert backend.recorder
        backend.recorder.listeners.append(self)
        with alignpool.Device(backend) as device:
            self.result = call(device)
            self.memory = backend.read(0, 1 << 17)
        self.rows = np.concatenate(self._runs)
        self.variables = {variable.name: variable for variable in variables.load(backend.build)}

    def add(self, first: int, rows: Rows) -> None:
        self._runs.append(rows)

    def close(self) -> None:
        pass

    def cycles(self, stream: str) -> list[int]:
        return list(np.flatnonzero(self.rows[f"{stream}.valid"]))

    def texts(self, name: str) -> list[str]:
        """A signal's value in each cycle; nothing where its stream carries no word."""
        variable, valid = self.variables[name], f"{name.rpartition('.')[0]}.valid"
        if variable.states:
            return [variable.state(value) for value in self.rows[name]]
        pairs = zip(self.rows[name], self.rows[valid], strict=True)
        return [f"{variable.number(value):.4g}" if shown else "" for value, shown in pairs]

    def draw(self, names: list[str], first: int, last: int, pitch: int = 36) -> str:
        def x(cycle: int) -> int:
            return LABELS + (cycle - first) * pitch

        bottom, parts = ROW * (len(names) + 1), ['<text x="4" y="17">cycle</text>']
        for cycle in range(first, last + 1, -(-36 // pitch)):
            parts.append(f'<path d="M{x(cycle)} 4V{bottom}" stroke="#e3e6ea"/>')
            parts.append(f'<text x="{x(cycle) + 4}" y="17" font-size="11" fill="#667">{cycle}</text>')
        for row, name in enumerate(names, 1):
            texts, top = self.texts(name), ROW * row
            parts.append(f'<text x="4" y="{top + 16}">{name}</text>')
            merges = self.variables[name].states
            starts = [c for c in range(first, last + 1) if not (merges and c > first and texts[c] == texts[c - 1])]
            for start, stop in pairwise([*starts, last + 1]):
                if text := texts[start]:
                    width = x(stop) - x(start)
                    box = f'x="{x(start)}" y="{top + 2}" width="{width}" height="{ROW - 6}" rx="3"'
                    parts.append(f'<rect {box} fill="#dff1ea" stroke="#2a7f62"/>')
                    if width > 6 * len(text):
                        place = f'x="{x(start) + width / 2}" y="{top + 16}"'
                        parts.append(f'<text {place} font-size="11" text-anchor="middle">{text}</text>')
        return svg(x(last + 1) + 10, bottom + 4, "".join(parts))


def simulate() -> tuple[Simulation, Simulation]:
    box = Simulation(lambda device: device.roi_align(MAP, [[1, 1, 4, 3]], 2, sampling_ratio=2, aligned=True))
    return box, Simulation(lambda device: device.avg_pool(MAP, 3, 1))


def pictures(box: Simulation, pool: Simulation) -> dict[str, str]:
    run = next(Chains(alignpool.Config()).runs(box.memory, 0))
    busy = np.flatnonzero(np.array(box.texts("scaler.step")) != "WAIT")
    across, down = (
        [f"{side}.{unit}.lane_0" for unit in ("input", "mac_or_window", "accumulator")] for side in ("across", "down")
    )
    walk = ["walker.row.cell", "walker.row_sample.weight", "walker.column.cell", "walker.column_sample.weight"]
    drawn = {
        "box": BoxPicture.of(0, run.job, run.regions[0], box.memory, alignpool.Config()).drawing,
        "box-scaler": box.draw(["scaler.step"], busy[0], busy[-1], pitch=9),
        "box-walker": box.draw(walk, box.cycles("walker.row")[0], box.cycles("walker.column")[-1]),
    }
    for name, simulation in [("box", box), ("pool", pool)]:
        first, last = simulation.cycles("across.input")[0], simulation.cycles("across.accumulator")[3]
        drawn[f"{name}-across"] = simulation.draw(across, first, last)
        first, last = simulation.cycles("down.input")[0], simulation.cycles("requantiser.output")[1]
        drawn[f"{name}-down"] = simulation.draw([*down, "requantiser.output.lane_0"], first, last, pitch=24)
    return drawn


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_suffix("")
    folder.mkdir(exist_ok=True)
    for name, picture in pictures(*simulate()).items():
        (folder / f"{name}.svg").write_text(picture + "\n")
