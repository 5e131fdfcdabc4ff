"""Programs for rv32im that use the driver: their size, and the instructions that an emulator executes in them."""

import subprocess
from pathlib import Path
from typing import NamedTuple

import unicorn
from unicorn.riscv_const import UC_RISCV_REG_A0, UC_RISCV_REG_GP, UC_RISCV_REG_RA, UC_RISCV_REG_SP

from alignpool.spec import registers
from alignpool.spec.bitfields import pack
from alignpool.spec.config import Config
from tests.driver.library import STRICT, write_sources

TOOLS = "riscv64-unknown-elf-"
FLAGS = ["-march=rv32im", "-mabi=ilp32", "-Os", "-ffunction-sections", "-fdata-sections", *STRICT]
FIRMWARE = Path(__file__).with_name("firmware.c")
CALLS = Path(__file__).parents[2] / "soc/firmware/calls.inc"
CODE, REGISTERS, DESCRIPTORS, STOPWATCH, STACK_TOP = 0x10000, 0x40000, 0x41000, 0x4F000, 0x60000


class Run(NamedTuple):
    instructions: int
    stack_bytes: int
    descriptors: bytes


class Toolchain:
    def __init__(self, folder):
        self.folder = folder
        self.tool("gcc", *FLAGS, "-c", *write_sources(folder))

    def tool(self, name, *arguments):
        return subprocess.check_output([TOOLS + name, *arguments], cwd=self.folder, text=True)

    def link(self, entry):
        """The bytes that a ROM would hold of one function of firmware.c, with all that it calls."""
        places = {"REGISTERS": REGISTERS, "DESCRIPTORS": DESCRIPTORS, "STOPWATCH": STOPWATCH}
        if not (self.folder / "firmware.o").exists():
            self.tool("gcc", *FLAGS, "-I.", *(f"-D{name}={value}" for name, value in places.items()), "-c", FIRMWARE)
        layout = f"-Wl,--gc-sections,--entry={entry},-Ttext={CODE:#x}"
        self.tool("gcc", *FLAGS, "-nostdlib", layout, *sorted(self.folder.glob("*.o")), "-lgcc", "-o", entry)
        self.tool("objcopy", "-O", "binary", entry, f"{entry}.bin")
        return (self.folder / f"{entry}.bin").read_bytes()

    def size(self, entry):
        self.link(entry)
        return int(self.tool("size", entry).split()[-3])

    def symbols(self, entry):
        return {name: int(address, 16) for address, _, name in map(str.split, self.tool("nm", entry).splitlines())}

    def run(self, entry, config: Config):
        """Counts between the program's two writes to STOPWATCH. The registers are those of a block that is done."""
        core = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
        core.mem_map(0, STACK_TOP)
        core.mem_write(CODE, self.link(entry))
        capabilities = map(pack, registers.capabilities(config))
        values = zip((registers.FEATURES, registers.LIMITS, registers.MEMORY), capabilities, strict=True)
        for register, value in [(registers.IDENTITY, registers.MAGIC), *values]:
            core.mem_write(REGISTERS + register.offset, value.to_bytes(4, "little"))
        stack_pointers, laps = [], []

        def lap(_core, _access, _address, _size, jobs, _data):
            laps.append((len(stack_pointers), jobs))
            if jobs:
                core.emu_stop()

        core.hook_add(unicorn.UC_HOOK_CODE, lambda *_: stack_pointers.append(core.reg_read(UC_RISCV_REG_SP)))
        core.hook_add(unicorn.UC_HOOK_MEM_WRITE, lap, begin=STOPWATCH, end=STOPWATCH)
        core.reg_write(UC_RISCV_REG_SP, STACK_TOP)
        symbols = self.symbols(entry)
        core.reg_write(UC_RISCV_REG_GP, symbols["__global_pointer$"])
        core.emu_start(symbols[entry], until=core.reg_read(UC_RISCV_REG_RA))
        assert len(laps) == 2, f"the driver returned error {core.reg_read(UC_RISCV_REG_A0)}"
        (start, _), (stop, jobs) = laps
        stack_bytes = stack_pointers[start] - min(stack_pointers[start:])
        return Run(stop - start, stack_bytes, bytes(core.mem_read(DESCRIPTORS, 128 * jobs)))
