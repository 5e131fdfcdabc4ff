"""The C driver, compiled and loaded through its own public header."""

import dataclasses
import re
import subprocess

import cffi
import numpy as np

from alignpool.spec import registers
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Job
from alignpool.synth.export.folder import driver_files

STRICT = ["-std=c99", "-pedantic", "-ffreestanding", "-Wall", "-Wextra", "-Werror", "-Wconversion", "-Wshadow"]
TRAP_UNDEFINED = ["-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error"]


class Refused(Exception):
    pass


def jobs(descriptors):
    return [Job.from_bytes(row.tobytes()) for row in descriptors.reshape(-1, DESCRIPTOR_BYTES)]


def _fields(struct):
    return {name: getattr(struct, name) for name in dir(struct)}


def write_sources(folder):
    for name, text in driver_files().items():
        (folder / name).write_text(text, "utf-8")
    return sorted(folder.glob("*.c"))


class Driver:
    def __init__(self, folder, *more_headers):
        command = ["cc", *STRICT, *TRAP_UNDEFINED, "-shared", "-fPIC", *write_sources(folder), "-o", "driver.so"]
        subprocess.run(command, cwd=folder, check=True)
        names = ["alignpool_regs.h", "alignpool.h", *more_headers]
        headers = "".join((folder / name).read_text("utf-8") for name in names)
        source = re.sub(r"#include .*", "", headers)
        self.ffi = cffi.FFI()
        self.ffi.cdef(subprocess.check_output(["cc", "-E", "-P", "-undef", "-"], input=source, encoding="utf-8"))
        self.library = self.ffi.dlopen(str(folder / "driver.so"))

    def __getattr__(self, name):
        """`max_pool` is alignpool_max_pool, and `BUSY` is ALIGNPOOL_BUSY."""
        return getattr(self.library, f"ALIGNPOOL_{name}" if name.isupper() else f"alignpool_{name}")

    def new(self, kind, value=None):
        return self.ffi.new(f"alignpool_{kind} *", value)


class Chain:
    """Operators take dictionaries for the structs that they point to, and raise `Refused`."""

    def __init__(self, driver, config, address=0, jobs=256):
        self.driver, self.address, self.memory = driver, address, np.full(jobs * DESCRIPTOR_BYTES, 0xEE, np.uint8)
        self.build = driver.new("build", list(map(dataclasses.asdict, registers.capabilities(config))))
        self.c = driver.new("chain")
        self.add("chain_init", self.build, driver.ffi.from_buffer(self.memory), address, len(self.memory))

    def add(self, operator, *arguments):
        ffi, function = self.driver.ffi, getattr(self.driver, operator)
        values = [
            ffi.new(kind, value) if isinstance(value, dict) and kind.kind == "pointer" else value
            for kind, value in zip(ffi.typeof(function).args[1:], arguments, strict=True)
        ]
        if error := function(self.c, *values):
            name = ffi.string(ffi.cast("alignpool_error", error)).removeprefix("ALIGNPOOL_")
            raise Refused(f"{name}: {ffi.string(self.c.problem).decode()}")

    @property
    def descriptors(self):
        return self.memory[: self.c.count * DESCRIPTOR_BYTES]

    @property
    def jobs(self):
        return jobs(self.descriptors)

    def contiguous(self, address, shape, **fields):
        return _fields(self.driver.contiguous(address, *shape)) | fields

    def tensor(self, address, shape, plane=False, **fields):
        made = (
            self.driver.plane(self.build, address, *shape[:3])
            if plane
            else self.driver.dense(self.build, address, *shape)
        )
        return _fields(made) | fields


class Device:
    """The driver's device on the simulator's register port."""

    def __init__(self, driver, sim):
        self._bus = [
            driver.ffi.callback("uint32_t(void *, uint32_t)", lambda _, offset: sim.read_register(offset)),
            driver.ffi.callback("void(void *, uint32_t, uint32_t)", lambda _, *access: sim.write_register(*access)),
        ]
        self.c, self.result = driver.new("device"), driver.new("result")
        assert driver.open(self.c, [*self._bus, driver.ffi.NULL]) == driver.OK
