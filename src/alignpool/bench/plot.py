"""The benchmark as a picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from alignpool.bench.measure import Row
from alignpool.support.files import replacing


def save(rows: Sequence[Row], path: Path) -> None:
    """For each workload and lane count: cycles over the floor, and throughput beside the peer's."""
    names, lane_counts = list(dict.fromkeys(row.name for row in rows)), sorted({row.lanes for row in rows})
    figure = Figure(figsize=(11, 1.5 + 0.1 * len(names) * (len(lane_counts) + 1)), layout="constrained")
    cycles, speed = figure.subplots(1, 2, sharey=True)
    at, height = np.arange(len(names)), 0.8 / len(lane_counts)
    for index, lanes in enumerate(lane_counts):
        own = [row for row in rows if row.lanes == lanes]
        y = at - 0.4 + (index + 0.5) * height
        cycles.barh(y, [row.cycles / row.floor for row in own], height)
        label = f"{lanes} lanes, {own[0].clock_mhz:.0f} MHz"
        speed.barh(y, [row.outputs_per_second / 1e6 for row in own], height, label=label)
    cycles.plot([row.baseline / row.floor for row in own], at, "kx", label="without reuse")
    if peers := [row.peer_outputs_per_second / 1e6 for row in own if row.peer_outputs_per_second]:
        speed.plot(peers, at, "kd", label="onnxruntime, one core")
    cycles.axvline(1, color="black", linewidth=0.8)
    cycles.set(xlabel="cycles / memory floor", xscale="log", xlim=(0.8, None), yticks=at, yticklabels=names)
    cycles.invert_yaxis()
    speed.set(xlabel="million outputs a second", xscale="log")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=90)
