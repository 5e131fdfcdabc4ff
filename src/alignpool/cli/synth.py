"""Area and Fmax of the block or the pooling engine."""

import argparse
import dataclasses
import json
from typing import Any

from alignpool.spec import config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--core", choices=["block", "pool"], required=True, help="build it alone on an ECP5-85F")
    parser.add_argument("--lanes", type=int, choices=config.LANE_COUNTS, default=4)
    parser.add_argument("--seed", type=int, default=1, help="the placer's seed (default: 1)")
    parser.add_argument("--area-only", action="store_true", help="stop after synthesis")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def run(args: argparse.Namespace) -> None:
    from alignpool.synth import cores

    if args.core == "block":
        from alignpool.hdl.block import Block

        netlist = cores.synthesise(Block(config.Config(lanes=args.lanes)))
    else:
        from alignpool.hdl.core import Core

        netlist = cores.synthesise(Core(config.pooling_engine(args.lanes)))
    figures: dict[str, Any] = dataclasses.asdict(netlist.area) | {"synthesis_logs": str(netlist.folder)}
    if not args.area_only:
        layout = cores.place_and_route(netlist, args.seed)
        figures |= dataclasses.asdict(layout.timing) | {"routing_logs": str(layout.folder)}
    print(json.dumps(figures) if args.json else "\n".join(f"{name:15} {value}" for name, value in figures.items()))
