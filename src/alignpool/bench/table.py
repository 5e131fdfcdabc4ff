"""The benchmark as text: for each layer, its floors, the software's speeds, and a line for each build and memory."""

from collections.abc import Sequence

from alignpool.bench.builds import Build
from alignpool.bench.measure import Row, Software
from alignpool.bench.workloads import Layer

COLUMNS = "  memory       cycles  /box floor  read MB  /frame floor  written MB    MHz  M out/s  memory's limit  build"


def preamble(builds: Sequence[Build], *, routed: bool) -> str:
    clock = "routed" if routed else "assumed"
    return "\n".join(f"{b.name}: {b.ram_bits:,} bits of RAM, {b.clock_mhz:.1f} MHz ({clock})" for b in builds)


def heading(layer: Layer, software: Software) -> str:
    outputs, boxes = software.result.size, layer.call.boxes
    size = f"{outputs:,} outputs" + ("" if boxes is None else f" of {len(boxes):,} boxes")
    counts = {"box floor": layer.box_floor, "frame floor": layer.frame_floor, "without reuse": layer.baseline}
    floors = ", ".join(f"{name} {pixels * layer.channels / 1e6:,.2f} MB" for name, pixels in counts.items())
    seconds = software.peer_seconds | {"golden model": software.golden_seconds}
    speeds = ", ".join(f"{name} {outputs / taken / 1e6:,.0f}" for name, taken in seconds.items())
    return f"\n{layer.name}: {size}; {floors}\n  M out/s on one core: {speeds}\n{COLUMNS}"


def line(row: Row) -> str:
    return (
        f"  {row.memory:6} {row.cycles:12,} {row.cycles / row.floor:11.2f} {row.bytes_read / 1e6:8.2f} "
        f"{row.bytes_read / row.frame_floor_bytes:13.2f} {row.bytes_written / 1e6:11.2f} {row.clock_mhz:6.1f} "
        f"{row.outputs_per_second / 1e6:8,.0f} {row.limit_outputs_per_second / 1e6:15,.0f}  {row.build}"
    )


def too_large(memory: str) -> str:
    return f"  {memory:6} the maps and the result do not fit in this chip"
