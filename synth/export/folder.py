"""The exported folder."""

import dataclasses
import tempfile
from importlib import metadata
from pathlib import Path

import alignpool
from alignpool.spec.config import Config
from alignpool.spec.errors import InputError
from alignpool.synth.export.header import register_header
from alignpool.synth.export.memories import RamUse
from alignpool.synth.export.register_page import register_page, table
from alignpool.synth.export.top import TOP
from alignpool.synth.export.verilog import WAIVERS, verilog

DRIVER = Path(alignpool.__file__).with_name("driver")
RTL = f"{TOP}.v"
CORE = f"{TOP}.core"


def driver_files() -> dict[str, str]:
    """The C driver by file name. It reads the build from the block's registers, so one copy serves every build."""
    return {path.name: path.read_text("utf-8") for path in sorted(DRIVER.glob("*.[ch]"))} | {
        "alignpool_regs.h": register_header()
    }


def _core(driver: list[str]) -> str:
    sources = "".join(f"      - {name}{': {is_include_file: true}' * name.endswith('.h')}\n" for name in driver)
    return f"""\
CAPI=2:
name: ::{TOP}:{metadata.version("alignpool")}
description: int8 RoiAlign and pooling, with an AXI4 manager and AXI4-Lite registers

filesets:
  rtl:
    file_type: verilogSource-2005
    files:
      - {RTL}
  driver:
    file_type: cSource
    files:
{sources}
targets:
  default:
    filesets: [rtl]
    toplevel: {TOP}
  driver:
    filesets: [driver]
  lint:
    filesets: [rtl]
    toplevel: {TOP}
    flow: lint
    flow_options:
      tool: verilator
      verilator_options: [-Wall]
"""


def _readme(config: Config, rams: list[RamUse]) -> str:
    uses = ((f"`{ram.instance}`", ram.width, ram.depth, "clocked" if ram.clocked else "combinational") for ram in rams)
    return f"""\
# alignpool {metadata.version("alignpool")}, {config.lanes} lanes

1. Add `{RTL}` (Verilog-2005, top module `{TOP}`), or the FuseSoC core `{CORE}`.
2. Connect `s_axi_*` (AXI4-Lite, 32 bits), `m_axi_*` (AXI4, {8 * config.lanes} bits) and `irq` (a level, active high).
   All of them run on `aclk`. `aresetn` is synchronous and active low. `idle` may be left open.
3. Compile `driver/*.c` (freestanding C99), and start from the top of `driver/alignpool.h`.

`registers.md` describes the registers and descriptors. The project's `docs/integration.md` is the full guide.

## This build

{table(["parameter", "value"], ((f"`{name}`", value) for name, value in dataclasses.asdict(config).items()))}

## RAMs

Each is an instance of `alignpool_ram`. To use memory macros, define `ALIGNPOOL_EXTERNAL_RAM` and supply that module.

{table(["instance", "width", "depth", "read"], uses)}

## Lint waivers

{table(["Verilator warning", "reason"], WAIVERS.items())}
"""


def export(config: Config, folder: Path) -> list[Path]:
    """Write the IP, and return its files. None of them is replaced until all are complete."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; the export needs a folder")
    driver = {f"driver/{name}": text for name, text in driver_files().items()}
    names = [RTL, CORE, "README.md", "registers.md", *driver]
    if not (folder / CORE).exists() and (taken := [name for name in names if (folder / name).exists()]):
        raise InputError(f"{folder} holds a {taken[0]} that no export wrote; choose another folder")
    rtl = verilog(config)
    texts = [rtl.text, _core(list(driver)), _readme(config, rtl.rams), register_page(), *driver.values()]
    (folder / "driver").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        Path(scratch, "driver").mkdir()
        for name, text in zip(names, texts, strict=True):
            Path(scratch, name).write_text(text, "utf-8")
        return [Path(scratch, name).replace(folder / name) for name in names]
