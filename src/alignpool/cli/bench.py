"""Measure whole layers of well-known networks on each memory, beside its limit, onnxruntime and OpenVINO."""

import argparse
import dataclasses
import importlib.util
import json
from pathlib import Path

import numpy as np
from tqdm import tqdm

from alignpool.bench.workloads import WORKLOADS, Head, Pool, Scene
from alignpool.cli import _box_files, _build
from alignpool.host import arguments
from alignpool.host import boxes as box_lists
from alignpool.sim.dram import MEMORIES
from alignpool.spec.config import LANE_COUNTS, Config
from alignpool.spec.errors import InputError

MAX_BOXES = MAX_IMAGE_SIDE = 100_000
PEER_PACKAGES = ("onnx", "onnxruntime", "openvino")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--lanes", type=int, nargs="+", choices=LANE_COUNTS, default=[16], help="default: 16")
    _build.add_memory_arguments(parser)
    add("--memory", nargs="+", choices=MEMORIES, default=list(MEMORIES), help="default: all")
    add("--only", nargs="+", default=[""], metavar="TEXT", help="layers whose name holds one of these")
    add("--boxes", type=int, help="for each RoiAlign head (default: a whole frame's, from 100 to 1,000)")
    add("--box-file", type=Path, metavar="FILE", help="one image's boxes, best first, in place of synthetic ones")
    add("--seed", type=int, default=0, help="of the boxes and the tensors (default: 0)")
    add("--latency", type=int, default=16, help="of the memory, in cycles (default: 16)")
    clock = parser.add_mutually_exclusive_group()
    clock.add_argument(
        "--clock", type=float, nargs="+", default=[100], metavar="MHZ", help="one, or one per build (default: 100)"
    )
    clock.add_argument(
        "--route", action="store_true", help="use each build's routed Fmax on an ECP5-85F (slow, cached)"
    )
    add("--no-peer", action="store_true", help="do not time onnxruntime and OpenVINO")
    add("--plot", type=Path, metavar="FILE", help="also draw the figures, as .png or .svg")
    add("--json", action="store_true", help="print the figures as JSON")
    _box_files.add_arguments(parser, size_help="(default: 800,1333)")


def _configs(args: argparse.Namespace) -> list[Config]:
    configs = [Config(**_build.chosen(args) | {"lanes": lanes}) for lanes in args.lanes]
    if len(set(configs)) < len(configs):
        raise InputError(f"--lanes is {args.lanes}; name each build once")
    return configs


def _clocks(args: argparse.Namespace, configs: list[Config]) -> list[float]:
    if args.route:
        from alignpool.synth import cores

        return [cores.place_and_route(cores.synthesise_export(config)).timing.fmax_mhz for config in configs]
    if len(args.clock) not in (1, len(configs)) or not all(0 < mhz < 1e5 for mhz in args.clock):
        raise InputError(f"--clock is {args.clock}; it must be one positive number of MHz, or one per build")
    return list(args.clock) * (len(configs) // len(args.clock))


def _workloads(texts: list[str]) -> list[Head | Pool]:
    chosen = [load for load in WORKLOADS if any(text.lower() in load.name.lower() for text in texts)]
    if unmatched := [text for text in texts if not any(text.lower() in load.name.lower() for load in chosen)]:
        raise InputError(f"no layer matches {unmatched}; the layers are {'; '.join(load.name for load in WORKLOADS)}")
    return chosen


def _scene(args: argparse.Namespace) -> Scene:
    if args.boxes is not None and not 0 < args.boxes <= MAX_BOXES:
        raise InputError(f"--boxes is {args.boxes}; it must be 1 to {MAX_BOXES:,}")
    # Here boxes in pixels need the image's size too, so it does not go with the options for --normalized.
    others = argparse.Namespace(**vars(args) | {"image_size": None}) if args.box_file else args
    options = _box_files.BoxOptions.of(others, has_file=bool(args.box_file), file_option="--box-file")
    if not args.box_file:
        return Scene(count=args.boxes)
    size = Scene.image_size if args.image_size is None else args.image_size
    height, width = arguments.pair(arguments.integer, "--image-size", size, 1, MAX_IMAGE_SIDE)
    pixels = _box_files.read_boxes(args.box_file, options).in_pixels(np.array([height, width], float))
    boxes = box_lists.table(pixels, batch=1)[:, 1:]
    if not len(boxes):
        raise InputError(f"{args.box_file} holds no boxes")
    first, last = boxes[:, :2], boxes[:, 2:]
    if (bad := np.flatnonzero(((first < 0) | (last <= first) | (last > [width, height])).any(1))).size:
        raise InputError(
            f"box {bad[0]} of {args.box_file} is {boxes[bad[0]].tolist()}; each must have an area and lie within "
            f"--image-size, which is {height} high and {width} wide"
        )
    return Scene(count=args.boxes, boxes=boxes.astype(np.float32), image_size=(height, width))


def _check(args: argparse.Namespace) -> None:
    """Refuse now what would otherwise fail after minutes of work."""
    from alignpool.sim.bench import MAX_LATENCY, require_integer

    if args.seed < 0:
        raise InputError(f"--seed is {args.seed}; it must be 0 or more")
    require_integer("--latency", args.latency, 1, MAX_LATENCY)
    if args.plot and (args.plot.suffix.lower() not in (".png", ".svg") or not args.plot.parent.is_dir()):
        raise InputError(f"--plot is {str(args.plot)!r}; it must be a .png or .svg file in a folder that exists")
    if args.plot and not importlib.util.find_spec("matplotlib"):
        raise InputError('--plot needs matplotlib: pip install ".[bench]"')
    for package in [] if args.no_peer else PEER_PACKAGES:
        if not importlib.util.find_spec(package):
            raise InputError(f'{package} is missing: in a clone, pip install ".[bench]", or pass --no-peer')


def run(args: argparse.Namespace) -> None:
    from alignpool.bench import measure, table
    from alignpool.bench.builds import Build

    def show(text: str) -> None:
        if not args.json:
            tqdm.write(text)

    _check(args)
    configs, workloads, scene = _configs(args), _workloads(args.only), _scene(args)
    builds = list(map(Build, configs, _clocks(args, configs)))
    peers = []
    if not args.no_peer:
        from alignpool.bench.peers import available

        peers = available()

    show(table.preamble(builds, routed=args.route))
    rows, too_large = [], []
    for workload in tqdm(workloads, disable=None, leave=False):
        layer = workload.layer(np.random.default_rng(args.seed), scene)
        software = measure.in_software(layer, peers)
        show(table.heading(layer, software))
        for memory in dict.fromkeys(args.memory):
            if not measure.fits(layer, software, memory):
                too_large.append({"name": layer.name, "memory": memory})
                show(table.too_large(memory))
                continue
            for build in builds:
                rows.append(measure.in_hardware(layer, software, build, memory, args.latency))
                show(table.line(rows[-1]))
    if args.json:
        figures = list(map(dataclasses.asdict, rows))
        print(json.dumps({"clock_is_routed": args.route, "rows": figures, "too_large": too_large}))
    if args.plot:
        from alignpool.bench import plot

        if not rows:
            raise InputError("no layer fits in that memory, so there is nothing to plot")
        plot.save(rows, args.plot)
