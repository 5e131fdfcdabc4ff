"""Synthesis, placement and routing, and packing. Each step is cached by a hash of its input and its tool."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from alignpool.spec import cache
from alignpool.synth.families import Family
from alignpool.synth.report import Area, Timing, read_area, read_failure, read_timing
from alignpool.synth.tools import YOSYS, BuildError, Tool

ROUTED = "routed.txt"


@dataclass(frozen=True, kw_only=True)
class Netlist:
    family: Family
    folder: Path
    area: Area

    @property
    def file(self) -> Path:
        return self.folder / "netlist.json"


@dataclass(frozen=True, kw_only=True)
class Layout:
    folder: Path
    timing: Timing


def _step(tool: Tool, arguments: Sequence[str], texts: Mapping[str, str], products: Sequence[Path] = ()) -> Path:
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

    return cache.cached(tool.name, [tool.version, arguments, texts, *products], build)


def synthesise(rtlil: str, family: Family) -> Netlist:
    """Map the module `top` to the family's cells."""
    script = [
        "read_rtlil design.il",
        f"{family.synthesis} -top top -run :check",
        *(["techmap -map repairs.v", "opt_clean"] if family.repairs else []),
        f"rename -wire t:{family.flip_flops}*",  # so that timing reports speak of the design's registers
        f"{family.synthesis} -top top -run check:",
        "tee -q -o area.json stat -json",
        "write_json netlist.json",
    ]
    # A conflict between drivers is only a warning, yet it is the one sign of a miscompiled iCE40 multiplier.
    texts = {"design.il": rtlil, "script.ys": "\n".join(script)} | (
        {"repairs.v": family.repairs} if family.repairs else {}
    )
    folder = _step(YOSYS, ["-e", "Driver-driver", "script.ys"], texts)
    return Netlist(family=family, folder=folder, area=read_area(folder / "area.json", family))


def place_and_route(netlist: Netlist, options: Sequence[str], *, seed: int, pins: str | None = None) -> Layout:
    """Route the netlist, whether or not it meets its clock. `options` name the part; `pins` are its constraints."""
    family = netlist.family
    arguments = [*options, "--json", netlist.file.name, "--seed", str(seed)]
    arguments += ["--timing-allow-fail", "--report", "report.json"]
    if pins:
        arguments += [f"--{family.pins}", "pins.txt", family.routed_option, ROUTED]
    folder = _step(family.router, arguments, {"pins.txt": pins} if pins else {}, [netlist.file])
    return Layout(folder=folder, timing=read_timing(folder / "report.json"))


def pack(layout: Layout, family: Family) -> Path:
    """The bitstream of a layout that was routed with pins."""
    name = f"alignpool{family.bitstream_suffix}"
    return _step(family.packer, [*family.packer_options, ROUTED, name], {}, [layout.folder / ROUTED]) / name
