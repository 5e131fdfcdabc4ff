"""The benchmark as a picture."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from alignpool.bench.measure import Row
from alignpool.support.files import replacing

PEER_MARKERS = "xo*"


def save(rows: Sequence[Row], path: Path) -> None:
    """For each layer and build: bytes read over the frame floor, and throughput on each memory beside the peers'."""
    names, builds, memories = (
        list(dict.fromkeys(getattr(row, key) for row in rows)) for key in ("name", "build", "memory")
    )
    figure = Figure(figsize=(6 + 3 * len(memories), 2 + len(names) * (0.15 + 0.1 * len(builds))), layout="constrained")
    traffic, *speeds = figure.subplots(1, 1 + len(memories), sharey=True)
    height, legend = 0.8 / len(builds), {}
    for row in rows:
        index, middle = builds.index(row.build), names.index(row.name)
        y, colour, speed = middle - 0.4 + (index + 0.5) * height, f"C{index}", speeds[memories.index(row.memory)]
        traffic.barh(y, row.bytes_read / row.frame_floor_bytes, height, color=colour)
        legend[row.build] = speed.barh(y, row.outputs_per_second / 1e6, height, color=colour)
        limit = row.limit_outputs_per_second / 1e6
        legend["the memory's limit"] = speed.vlines(limit, y - height / 2, y + height / 2, colors="C3")
        for (peer, rate), marker in zip(row.peers.items(), PEER_MARKERS, strict=False):
            (legend[f"{peer}, one core"],) = speed.plot(rate / 1e6, middle, f"k{marker}", ms=5, fillstyle="none")

    traffic.axvline(1, color="black", linewidth=0.8)
    traffic.set(xlabel="bytes read / frame floor", xlim=(0, None))
    traffic.set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.5, -0.5))
    for memory, speed in zip(memories, speeds, strict=True):
        clocks = dict.fromkeys(f"{row.clock_mhz:.0f}" for row in rows if row.memory == memory)
        speed.set(title=f"{memory}, {' / '.join(clocks)} MHz", xlabel="million outputs a second", xscale="log")
        speed.sharex(speeds[0])
    speeds[0].autoscale(axis="x")
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=1 + len(memories), frameon=False)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=90)
