"""The exported folder."""

import dataclasses
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

import alignpool
from alignpool.spec.config import Config
from alignpool.support.folders import check_folders, write_folder
from alignpool.synth.export.header import register_header
from alignpool.synth.export.memories import RamUse
from alignpool.synth.export.names import DEFAULT_PREFIX
from alignpool.synth.export.register_page import register_page, table
from alignpool.synth.export.verilog import WAIVERS, verilog

DRIVER = Path(alignpool.__file__).with_name("driver")
MANIFEST = "exported-files.txt"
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


def export(config: Config, folder: Path, prefix: str = DEFAULT_PREFIX, family: str | None = None) -> list[Path]:
    """Write the IP in place of an earlier export, and return its files. None is replaced until all are complete."""
    check_folders([folder, folder / "driver", folder / "rtl"])
    texts = _contents(config, prefix, family)
    # Without a manifest, an earlier export's core vouches for the files beside it, but not for rtl/.
    vouched = [name for name in texts if not name.startswith("rtl/") and (folder / f"{prefix}.core").exists()]
    return write_folder(folder, texts, MANIFEST, vouched)
