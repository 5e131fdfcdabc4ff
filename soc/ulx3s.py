"""Build the system's bitstream for the ULX3S 85F, and the firmware to load into it."""

import argparse
import shutil
from pathlib import Path

from alignpool.synth import flow
from alignpool.synth.boards import TARGETS, route_and_pack
from soc import command, software, systems

TARGET = TARGETS["ulx3s-85f"]


def build(args: argparse.Namespace) -> None:
    folder, gateware = args.output, args.output / "gateware"
    with software.step("Compiling the BIOS and the firmware", folder):
        soc = systems.ulx3s(args.lanes, args.pixel_cache)
        software.run_builder(soc, folder, build_name="top")
        firmware = software.build_firmware(folder, soc.alignpool.config)

    # LiteX would call the tools by name. The package's own copies need no installing, and their results are cached.
    memories = {path.name: path.read_text() for path in sorted(gateware.glob("*.init"))}
    netlist = flow.synthesise(software.verilog_of(soc) | memories, TARGET.family)
    area = netlist.area
    print(f"{area.luts:,} LUT4s, {area.ffs:,} flip-flops, {area.dsps} multipliers, {area.brams} block RAMs", flush=True)
    if args.area_only:
        return
    pins = (gateware / "top.lpf").read_text()
    layout, bitstream = route_and_pack(netlist, TARGET, pins, systems.BOARD_MHZ, args.seed)
    print(f"Fmax {layout.timing.fmax_mhz} MHz, for a clock of {systems.BOARD_MHZ}")
    print(shutil.copy(bitstream, folder), firmware, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m soc.ulx3s", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the placer's seed (default: 1)")
    parser.add_argument("--area-only", action="store_true", help="stop after synthesis")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/soc/ulx3s"), metavar="DIR")
    command.run(parser, build)


if __name__ == "__main__":
    main()
