"""Compiles a single-clock design and a C++ harness into a shared library, with CXXRTL."""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import metadata, resources
from pathlib import Path

from alignpool.spec.errors import DeviceError
from alignpool.support import cache
from alignpool.support.tools import YOSYS

NATIVE = Path(__file__).parent / "native"
LIBRARY = "simulator.so"

_PASSES = (
    # Aliases go first, or Yosys finds conflicting initial values on them once a register has proved constant.
    "proc; chformal -remove; flatten; opt_clean -purge; opt -purge; wreduce; opt_clean -purge; "
    # Wires with one driver each can be put in an order that settles in one pass.
    "splitnets -driver; write_cxxrtl -O6 -g0 design.cc"
)
_COMMIT = re.compile(r"if \(([pi]_\w+)\.commit\(observer\)\) changed = true;")
_FLAGS = [
    *("-std=c++17", "-shared", "-fPIC", "-fvisibility=hidden", "-fno-exceptions", "-DNDEBUG", "-w"),
    *("-include", "shortcuts.h", "-fwrapv", "-O2", "-fpeel-loops"),
    # The design is one huge function, on which these parts of GCC take long and gain nothing. Clang ignores them.
    *("-fno-tree-vectorize", "-fno-gcse", "-fno-schedule-insns2"),
    *("--param=sccvn-max-alias-queries-per-access=30", "--param=dse-max-alias-queries-per-store=8"),
]


def find_compiler() -> list[str]:
    """The command in `$CXX`, or else the first C++ compiler on the path."""
    chosen = os.environ.get("CXX")
    for program, *arguments in [shlex.split(chosen)] if chosen else [["c++"], ["g++"], ["clang++"]]:
        if path := shutil.which(program):
            return [path, *arguments]
    raise DeviceError(
        f"the simulator needs a C++ compiler and {f'CXX={chosen} is not one' if chosen else 'found none'}: install "
        "one (Debian, Ubuntu: apt install g++; Fedora: dnf install gcc-c++; macOS: xcode-select --install) or set CXX"
    )


def build(
    key: Iterable[object],
    design: Callable[[Path], str],
    harness: Path,
    *,
    defines: Mapping[str, int] | None = None,
) -> Path:
    """A cached folder that holds `LIBRARY`, and whatever `design` left there.

    `design(folder)` writes the design into the folder and returns the Yosys commands that read it; its top module is
    `top`. It is called only for a new `key`, which must cover all that it depends on. `harness` includes "design.cc"
    and any header of `NATIVE`.
    """
    macros = [f"-D{name}={value}" for name, value in (defines or {}).items()]
    recipe = [Path(__file__), harness, *sorted(NATIVE.glob("*.h")), macros, YOSYS.version]
    compiler = find_compiler()
    recipe += [compiler, Path(compiler[0]).stat().st_mtime, sys.platform, platform.machine()]

    def elaborate(folder: Path) -> None:
        script = f"{design(folder)}; hierarchy -top top; {_PASSES}"
        inputs = sorted(folder.iterdir())

        def translate(scratch: Path) -> None:
            if sys.stderr.isatty():
                print("Compiling the simulator; later runs will find it in the cache.", file=sys.stderr)
            status = YOSYS.run(folder, "-q", "-p", script)
            _require_success("Yosys", status, YOSYS.log(folder).read_text())
            _compile([*compiler, *macros, str(harness.absolute()), "-o", str(scratch / LIBRARY)], folder)

        # An edit that leaves the netlist as it was costs only the elaboration.
        shutil.copy(cache.cached("sim-library", [*recipe, script, *inputs], translate) / LIBRARY, folder)

    return cache.cached("sim", [*key, *recipe, metadata.version("amaranth")], elaborate)


def _compile(command: Sequence[str], folder: Path) -> None:
    source = folder / "design.cc"
    code = source.read_text()
    feedback = "bool converged = false" in code
    if not feedback:
        # Each evaluation is a rising edge (see clock.h), and nothing asks whether a register changed.
        code = code.replace("this->posedge_p_clk()", "true")
        source.write_text(_COMMIT.sub(r"\1.curr = \1.next;", code))
    runtime = resources.files(YOSYS.package) / "share/include/backends/cxxrtl/runtime"
    command = [*command, *_FLAGS, *["-DFEEDBACK"] * feedback, "-I.", f"-I{NATIVE}", f"-I{runtime}"]
    result = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    _require_success("the C++ compiler", result.returncode, result.stdout)
    source.unlink()


def _require_success(tool: str, status: int, output: str) -> None:
    if status:
        lines = output.splitlines()
        cause = [line for line in lines if "error" in line.lower()][:3] or lines[-3:]
        raise DeviceError(f"{tool} failed on the simulator, with status {status}: {' '.join(cause)}")
