"""Measure cycles on the layers of well-known networks, beside the memory floor and onnxruntime."""

import argparse
import dataclasses
import importlib.util
import json
from pathlib import Path
from typing import Any

from alignpool.spec.config import LANE_COUNTS, Config
from alignpool.spec.errors import InputError

HEADER = f"{'':25} lanes     cycles  /floor  no reuse/ours    MHz  M out/s  onnxruntime  golden  sim kcycles/s"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--lanes", type=int, nargs="+", choices=LANE_COUNTS, default=[4, 16], help="default: 4 16")
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="rows whose name holds one of these")
    parser.add_argument("--boxes", type=int, default=40, help="for each RoiAlign head (default: 40)")
    parser.add_argument("--seed", type=int, default=0, help="of the boxes and the tensors (default: 0)")
    parser.add_argument("--latency", type=int, default=16, help="of the memory, in cycles (default: 16)")
    clock = parser.add_mutually_exclusive_group()
    clock.add_argument(
        "--clock", type=float, nargs="+", default=[100], metavar="MHZ", help="one, or one per lane count (default: 100)"
    )
    clock.add_argument(
        "--route", action="store_true", help="use each build's routed Fmax on an ECP5-85F (slow, cached)"
    )
    parser.add_argument("--no-peer", action="store_true", help="do not time onnxruntime")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="also draw the figures, as .png or .svg")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def _clocks(args: argparse.Namespace) -> list[float]:
    if args.route:
        from alignpool.hdl.block import Block
        from alignpool.synth import cores

        netlists = (cores.synthesise(Block(Config(lanes=lanes))) for lanes in args.lanes)
        return [cores.place_and_route(netlist).timing.fmax_mhz for netlist in netlists]
    if len(args.clock) not in (1, len(args.lanes)) or not all(0 < mhz < 1e5 for mhz in args.clock):
        raise InputError(f"--clock is {args.clock}; it must be one positive number of MHz, or one per lane count")
    return list(args.clock) * (len(args.lanes) // len(args.clock))


def _line(row: Any) -> str:
    peer = f"{row.peer_outputs_per_second / 1e6:,.0f}" if row.peer_outputs_per_second else "-"
    return (
        f"{row.name:25} {row.lanes:5} {row.cycles:10,} {row.cycles / row.floor:7.2f} {row.baseline / row.cycles:14.2f} "
        f"{row.clock_mhz:6.1f} {row.outputs_per_second / 1e6:8,.0f} {peer:>12} "
        f"{row.golden_outputs_per_second / 1e6:7,.1f} {row.simulated_cycles_per_second / 1e3:14,.0f}"
    )


def _check(args: argparse.Namespace) -> None:
    """Refuse now what would otherwise fail after minutes of work."""
    from alignpool.sim.bench import MAX_LATENCY, require_integer

    if not 0 < args.boxes <= 100_000 or args.seed < 0:
        raise InputError(f"--boxes is {args.boxes} and --seed {args.seed}; they must be 1 to 100,000 and 0 or more")
    require_integer("--latency", args.latency, 1, MAX_LATENCY)
    if len(set(args.lanes)) < len(args.lanes):
        raise InputError(f"--lanes is {args.lanes}; name each lane count once")
    if args.plot and (args.plot.suffix.lower() not in (".png", ".svg") or not args.plot.parent.is_dir()):
        raise InputError(f"--plot is {str(args.plot)!r}; it must be a .png or .svg file in a folder that exists")
    if args.plot and not importlib.util.find_spec("matplotlib"):
        raise InputError('--plot needs matplotlib: pip install ".[bench]"')


def run(args: argparse.Namespace) -> None:
    import numpy as np
    from tqdm import tqdm

    import alignpool
    from alignpool.bench import measure
    from alignpool.bench.workloads import WORKLOADS

    _check(args)
    chosen = [load for load in WORKLOADS if any(text.lower() in load.name.lower() for text in args.only)]
    if unmatched := [text for text in args.only if not any(text.lower() in load.name.lower() for load in chosen)]:
        raise InputError(f"no row matches {unmatched}; the rows are {'; '.join(load.name for load in WORKLOADS)}")
    clocks, rows = _clocks(args), []
    if not args.json:
        print(f"The clock is {'routed' if args.route else 'assumed'}; outputs are in millions a second.\n{HEADER}")
    for workload in tqdm(chosen, disable=None, leave=False):
        calls = workload.calls(np.random.default_rng(args.seed), args.boxes)
        with alignpool.open("golden") as golden:
            software = measure.in_software(golden, calls, with_peer=not args.no_peer)
        for lanes, clock_mhz in zip(args.lanes, clocks, strict=True):
            with alignpool.open("sim", lanes=lanes, latency=args.latency) as sim:
                rows.append(measure.in_hardware(sim, workload.name, calls, software, clock_mhz))
            if not args.json:
                tqdm.write(_line(rows[-1]))
    if args.json:
        print(json.dumps({"clock_is_routed": args.route, "rows": [dataclasses.asdict(row) for row in rows]}))
    if args.plot:
        from alignpool.bench import plot

        plot.save(rows, args.plot)
