"""Synthesis, placement and routing, and packing. Each step is cached by a hash of its input and its tool."""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from alignpool.support import cache
from alignpool.support.tools import YOSYS, BuildError, Tool
from alignpool.synth.families import Family
from alignpool.synth.report import Area, Timing, read_area, read_failure, read_timing, read_use

NETLIST = "netlist.json"
ROUTED = "routed.txt"
_READERS = {".il": "read_rtlil", ".v": "read_verilog"}


@dataclass(frozen=True, kw_only=True)
class Netlist:
    family: Family
    folder: Path
    area: Area

    @property
    def file(self) -> Path:
        return self.folder / NETLIST


@dataclass(frozen=True, kw_only=True)
class Layout:
    folder: Path
    timing: Timing
    use: dict[str, tuple[int, int]]
    """How many of each resource it takes, and how many the part has."""


def _step(
    tool: Tool,
    arguments: Sequence[str],
    texts: Mapping[str, str],
    products: Sequence[Path] = (),
    then: Callable[[Path], None] = lambda folder: None,
) -> Path:
    """The folder in which `tool` has run on files with these `texts`, and on the `products` of earlier steps."""

    def build(folder: Path) -> None:
        for name, text in texts.items():
            (folder / name).write_text(text)
        copies = [Path(shutil.copy(product, folder)) for product in products]
        if tool.run(folder, *arguments):
            log = Path(shutil.copy(tool.log(folder), cache.cache_root() / tool.name / "failed.log"))
            raise BuildError(f"{read_failure(log)} (see {log})")
        for copy in copies:
            copy.unlink()
        then(folder)

    return cache.cached(tool.name, [tool.version, arguments, texts, *products], build)


def synthesise(sources: Mapping[str, str], family: Family) -> Netlist:
    """Map the module `top` to the family's cells. `sources` are texts by file name: RTLIL, Verilog, and their data."""
    script = [
        *(f"{_READERS[suffix]} {name}" for name in sources if (suffix := Path(name).suffix) in _READERS),
        *([f'scratchpad -set abc9.script "+{";".join(family.lut_mapping)}"'] if family.lut_mapping else []),
        f"{family.synthesis} -top top -run :{family.ram_label}",
        *family.before_ram_mapping,
        f"{family.synthesis} -top top -run {family.ram_label}:check",
        f"rename -wire t:{family.flip_flops}*",  # so that timing reports speak of the design's registers
        f"{family.synthesis} -top top -run check:",
        "tee -q -o area.json stat -json",
        f"write_json {NETLIST}",
    ]
    # A conflict between drivers is only a warning, yet it is the one sign of a miscompiled iCE40 multiplier.
    # Yosys's standard output ends when ABC starts, so it writes its full log itself.
    arguments = ["-e", "Driver-driver", "-q", "-l", "synthesis.log", "script.ys"]

    def repair(folder: Path) -> None:
        if family.repair:
            design = json.loads((folder / NETLIST).read_text())
            family.repair(design["modules"]["top"]["cells"].values())
            (folder / NETLIST).write_text(json.dumps(design))

    folder = _step(YOSYS, arguments, {**sources, "script.ys": "\n".join(script)}, then=repair)
    return Netlist(family=family, folder=folder, area=read_area(folder / "area.json", family))


def floorplanned(netlist: Netlist, options: Sequence[str]) -> str:
    """The netlist's JSON as nextpnr gets it, for the part that `options` name."""
    design = json.loads(netlist.file.read_text())
    netlist.family.router.floorplan(design["modules"]["top"], options)
    return json.dumps(design)


def place_and_route(netlist: Netlist, options: Sequence[str], *, seed: int, pins: str | None = None) -> Layout:
    """Route the netlist, whether or not it meets its clock. `options` name the part; `pins` are its constraints."""
    router = netlist.family.router
    texts = {NETLIST: floorplanned(netlist, options)}
    arguments = [*options, *router.options, "--json", NETLIST, "--seed", str(seed)]
    arguments += ["--timing-allow-fail", "--report", "report.json"]
    if pins:
        texts["pins.txt"] = pins
        arguments += [f"--{router.pins}", "pins.txt", router.routed_option, ROUTED]
    folder = _step(router.nextpnr, arguments, texts, then=lambda folder: (folder / NETLIST).unlink())
    return Layout(folder=folder, timing=read_timing(folder / "report.json"), use=read_use(router.nextpnr.log(folder)))


def pack(layout: Layout, family: Family) -> Path:
    """The bitstream of a layout that was routed with pins."""
    router = family.router
    name = f"alignpool{router.bitstream_suffix}"
    return _step(router.packer, [*router.packer_options, ROUTED, name], {}, [layout.folder / ROUTED]) / name
