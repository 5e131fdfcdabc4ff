"""Synthesis, then placement and routing. Each step is cached by a hash of its input and its tool."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from alignpool.synth.families import Family
from alignpool.synth.report import Area, Timing, read_area, read_timing
from alignpool.synth.tools import YOSYS, Tool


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


def _step(tool: Tool, files: Mapping[str, str], arguments: Sequence[str]) -> Path:
    """The folder in which `tool` has run on `files`."""
    digest = hashlib.sha256(repr((tool.version, files, arguments)).encode()).hexdigest()[:16]
    folder = platformdirs.user_cache_path("alignpool") / "synth" / f"{tool.name}-{digest}"
    if not (folder / "done").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text)
        tool.run(folder, *arguments)
        (folder / "done").touch()
    return folder


def synthesise(rtlil: str, family: Family) -> Netlist:
    """Map the module `top` to the family's cells."""
    script = [
        "read_rtlil design.il",
        f"{family.synthesis} -top top -run :check",
        f"rename -wire t:{family.flip_flops}*",  # so that timing reports speak of the design's registers
        f"{family.synthesis} -top top -run check:",
        "tee -q -o area.json stat -json",
        "write_json netlist.json",
    ]
    # A conflict between drivers is only a warning, yet it is the one sign of a miscompiled iCE40 multiplier.
    folder = _step(YOSYS, {"design.il": rtlil, "script.ys": "\n".join(script)}, ["-e", "Driver-driver", "script.ys"])
    return Netlist(family=family, folder=folder, area=read_area(folder / "area.json", family))


def place_and_route(netlist: Netlist, options: Sequence[str], *, seed: int, files: Mapping[str, str]) -> Layout:
    """Route the netlist, whether or not it meets its clock. `options` name the part, and may refer to `files`."""
    source = f"../{netlist.folder.name}/{netlist.file.name}"
    arguments = [*options, "--json", source, "--seed", str(seed), "--timing-allow-fail", "--report", "report.json"]
    folder = _step(netlist.family.router, files, arguments)
    return Layout(folder=folder, timing=read_timing(folder / "report.json"))
