"""The exported folder."""

import dataclasses
import re
import tempfile
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

import alignpool
from alignpool.spec.config import Config
from alignpool.spec.errors import InputError
from alignpool.support.files import replacing
from alignpool.synth.export.header import register_header
from alignpool.synth.export.memories import RamUse
from alignpool.synth.export.names import DEFAULT_PREFIX
from alignpool.synth.export.register_page import register_page, table
from alignpool.synth.export.verilog import WAIVERS, verilog

DRIVER = Path(alignpool.__file__).with_name("driver")
MANIFEST = "exported-files.txt"
_EXPORTED = re.compile(r"(rtl/|driver/)?\w+\.\w+")  # a manifest can name nothing outside its folder
PATENT = "The divider-free method is the subject of a patent application by Arm Technology (China)."


def driver_files() -> dict[str, str]:
    """The C driver by file name. It reads the build from the block's registers, so one copy serves every build."""
    return {path.name: path.read_text("utf-8") for path in sorted(DRIVER.glob("*.[ch]"))} | {
        "alignpool_regs.h": register_header()
    }


def _file_list(names: Iterable[str]) -> str:
    return "\n".join(f"      - {name}{': {is_include_file: true}' * name.endswith('.h')}" for name in names)


def _core(prefix: str, rtl: Iterable[str], driver: Iterable[str]) -> str:
    return f"""\
CAPI=2:
name: ::{prefix}:{metadata.version("alignpool")}
description: int8 RoiAlign and pooling, with an AXI4 manager and AXI4-Lite registers

filesets:
  rtl:
    file_type: verilogSource-2005
    files:
{_file_list(rtl)}
  driver:
    file_type: cSource
    files:
{_file_list(driver)}

targets:
  default:
    filesets: [rtl]
    toplevel: {prefix}
  driver:
    filesets: [driver]
  lint:
    filesets: [rtl]
    toplevel: {prefix}
    flow: lint
    flow_options:
      tool: verilator
      verilator_options: [-Wall]
"""


def _readme(config: Config, prefix: str, family: str | None, rams: list[RamUse]) -> str:
    primitives = f"It instantiates {family.upper()} primitives, for Yosys." if family else "It has no vendor primitive."
    uses = ((f"`{ram.instance}`", ram.width, ram.depth, "clocked" if ram.clocked else "combinational") for ram in rams)
    return f"""\
# alignpool {metadata.version("alignpool")}, {config.lanes} lanes

An NPU block for int8 RoiAlign and pooling, in Verilog-2005. The top module is `{prefix}`.
{primitives}

1. Add one of these: `rtl/*.v`, with a file for each module; `{prefix}.v`, which holds the same modules; or the
   FuseSoC core `{prefix}.core`.
2. Connect `s_axi_*` (AXI4-Lite, 32 bits), `m_axi_*` (AXI4, {8 * config.bus_bytes} bits) and `irq`
   (a level, active high). All of them run on `aclk`. `aresetn` is synchronous and active low. `idle` may be left open.
3. Compile `driver/*.c` (freestanding C99), and start from the top of `driver/alignpool.h`.

`registers.md` describes the registers and descriptors. The project's `docs/integration.md` is the full guide.
The next export into this folder replaces the files that `{MANIFEST}` lists, and touches no other.

{PATENT}

## This build

{table(["parameter", "value"], ((f"`{name}`", value) for name, value in dataclasses.asdict(config).items()))}

## RAMs

Each is an instance of `{prefix}_ram`. To use memory macros, define `{prefix.upper()}_EXTERNAL_RAM`
and supply that module.

{table(["instance", "width", "depth", "read"], uses)}

## Lint waivers

{table(["Verilator warning", "reason"], WAIVERS.items())}
"""


def _contents(config: Config, prefix: str, family: str | None) -> dict[str, str]:
    design = verilog(config, prefix, family)
    rtl = {f"rtl/{name}": text for name, text in design.files.items()}
    driver = {f"driver/{name}": text for name, text in driver_files().items()}
    return {
        f"{prefix}.v": design.text,
        f"{prefix}.core": _core(prefix, rtl, driver),
        "README.md": _readme(config, prefix, family, design.rams),
        "registers.md": register_page(),
        **rtl,
        **driver,
    }


def _earlier_files(folder: Path, names: Iterable[str], prefix: str) -> set[str]:
    """What the last export wrote here. Without a manifest, its core vouches for the files beside it, but not rtl/."""
    if (folder / MANIFEST).is_file():
        listed = (folder / MANIFEST).read_text("utf-8", "replace").splitlines()
        return {MANIFEST, *filter(_EXPORTED.fullmatch, listed)}
    return {name for name in names if not name.startswith("rtl/") and (folder / f"{prefix}.core").exists()}


def _record(folder: Path, names: Iterable[str]) -> None:
    with replacing(folder / MANIFEST) as scratch:
        scratch.write_text("".join(f"{name}\n" for name in sorted(names)), "utf-8")


def export(config: Config, folder: Path, prefix: str = DEFAULT_PREFIX, family: str | None = None) -> list[Path]:
    """Write the IP in place of an earlier export, and return its files. None is replaced until all are complete."""
    subfolders = ["driver", "rtl"]
    for path in [folder, *(folder / name for name in subfolders)]:
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file; the export needs a folder")
    texts = _contents(config, prefix, family)
    earlier = _earlier_files(folder, texts, prefix)
    for name in [*texts, MANIFEST]:
        if (folder / name).is_dir() or ((folder / name).exists() and name not in earlier):
            raise InputError(f"{folder} holds a {name} that no export wrote; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".alignpool-") as scratch:
        for name in subfolders:
            Path(scratch, name).mkdir()
            (folder / name).mkdir(exist_ok=True)
        for name, text in texts.items():
            Path(scratch, name).write_text(text, "utf-8")
        _record(folder, earlier | texts.keys())  # if this export is cut short, the next still knows every file
        written = [Path(scratch, name).replace(folder / name) for name in texts]
    for name in earlier - {MANIFEST, *texts}:
        (folder / name).unlink(missing_ok=True)
    _record(folder, texts)
    return [*written, folder / MANIFEST]
