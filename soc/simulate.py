"""Build the system, run its firmware in Verilator, and fail unless every result is right."""

import argparse
import functools
import re
import shutil
import subprocess
from pathlib import Path

from litex.soc.integration.common import get_mem_data

import alignpool
from alignpool.spec.config import Config
from alignpool.spec.errors import DeviceError
from alignpool.support import cache
from soc import command, jobs, software, systems

HARNESS = Path(__file__).with_name("harness.cc")
VERILATOR = ["verilator", "--cc", "--exe", "--build", "--top-module", "sim", "-O3", "-Wno-fatal", "-Wno-BLKANDNBLK"]
VERILATOR += ["--output-split-cfuncs", "500", "-MAKEFLAGS", "OPT_FAST=-O1 VM_PARALLEL_BUILDS=0"]  # compiles quickest
MODEL_TOLERANCE = 0.15


def compile_system(sources: dict[str, str]) -> Path:
    """The program. Memories are filled from files as it starts, so it outlasts a change of firmware."""

    def build(folder: Path) -> None:
        for name, text in sources.items():
            (folder / name).write_text(text)
        subprocess.run([*VERILATOR, *sources, shutil.copy(HARNESS, folder)], cwd=folder, check=True)
        (folder / "obj_dir/Vsim").rename(folder / "system")
        shutil.rmtree(folder / "obj_dir")

    version = subprocess.check_output(["verilator", "--version"])
    return cache.cached("soc", [version, VERILATOR, HARNESS, *sources.values()], build) / "system"


def run_system(program: Path, folder: Path) -> list[str]:
    """The lines of the serial port, which are also printed as they come."""
    with subprocess.Popen([program], cwd=folder, stdout=subprocess.PIPE) as process:
        assert process.stdout
        lines = []
        for raw in process.stdout:
            if line := re.sub(r"\x1b\[\d+m|\r|\n", "", raw.decode()):
                lines.append(line)
                print(line, flush=True)
    return lines


def compare_model(lines: list[str], config: Config, memory: str) -> bool:
    """Print each job's cycles on LiteDRAM beside those on the simulator's model of that DRAM. True if they agree."""
    measured = dict(re.findall(r"^(\w+): .* block +(\d+) cycles", "\n".join(lines), re.MULTILINE))
    print(f'\n{"job":10} {"LiteDRAM":>9} {"model":>9}   (open("sim", memory="{memory}"))')
    errors = []
    with alignpool.open("sim", config=config, memory=memory) as device:
        for job in jobs.JOBS:
            job.run(device)
            real, modelled = int(measured[job.name]), device.stats.cycles
            errors.append(modelled / real - 1)
            print(f"{job.name:10} {real:9,} {modelled:9,} {errors[-1]:+7.1%}")
    return all(abs(error) <= MODEL_TOLERANCE for error in errors)


def simulate(args: argparse.Namespace) -> None:
    folder = args.output or Path("build/soc", args.memory)
    system = functools.partial(systems.simulated, args.memory, args.lanes, args.pixel_cache)
    # The firmware needs the system's headers, and the DRAM's model needs the firmware, so the system is made twice.
    with software.step("Compiling the BIOS and the firmware", folder):
        software.run_builder(soc := system([]), folder, build=False)
        image = software.build_firmware(folder, soc.alignpool.config, args.spoil)
    with software.step("Compiling the system with Verilator", folder):
        soc = system(get_mem_data(str(image), endianness="little"))
        software.run_builder(soc, folder)
        program = compile_system(software.verilog_of(soc))
    lines = run_system(program, folder / "gateware")
    if lines[-1:] != ["PASSED"]:
        raise DeviceError("the firmware failed")
    if args.compare and not compare_model(lines, soc.alignpool.config, args.memory) and args.memory == "sdram":
        raise DeviceError(f"the model of the SDRAM is more than {MODEL_TOLERANCE:.0%} off")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m soc.simulate", description=__doc__)
    parser.add_argument("--memory", choices=systems.CHIPS, default="sdram", help="default: sdram")
    parser.add_argument("--compare", action="store_true", help="also run the jobs on the simulator's model of the DRAM")
    parser.add_argument("--spoil", choices=[job.name for job in jobs.JOBS], help="flip one bit of that job's result")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="default: build/soc/MEMORY")
    command.run(parser, simulate)


if __name__ == "__main__":
    main()
