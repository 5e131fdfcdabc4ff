"""Runs LiteX's builder and the firmware's Makefile, with their chatter in a log."""

import contextlib
import os
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from litex.soc.integration.builder import Builder
from litex.soc.integration.soc import SoCError
from litex.soc.integration.soc_core import SoCCore

from alignpool.spec.config import Config
from alignpool.support.tools import BuildError
from soc import jobs, model

FIRMWARE = Path(__file__).with_name("firmware")


@contextlib.contextmanager
def step(title: str, folder: Path) -> Iterator[None]:
    """Announce a step, and send all that it and its programs print to the folder's log."""
    print(f"{title}...", flush=True)
    folder.mkdir(parents=True, exist_ok=True)
    log = folder / "build.log"
    terminal = {number: os.dup(number) for number in (1, 2)}
    try:
        with log.open("w") as file:
            for number in terminal:
                os.dup2(file.fileno(), number)
            yield
    except (subprocess.CalledProcessError, SoCError) as error:
        sys.stderr = sys.__stderr__  # a SoCError has logged its reason, and then removed the stream
        program = "LiteX" if isinstance(error, SoCError) else error.cmd[0]
        raise BuildError(f"{program} failed:\n{log.read_text()[-3000:]}(see {log})") from None
    finally:
        sys.stdout.flush()
        for number, saved in terminal.items():
            os.dup2(saved, number)
            os.close(saved)


def run_builder(soc: SoCCore, folder: Path, **options: object) -> None:
    """The BIOS, its libraries and the system's Verilog."""
    # LiteX's Makefiles call meson, ninja and python3 by name, and this environment need not be activated.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    Builder(soc, output_dir=folder, bios_console="lite").build(run=False, **options)


def verilog_of(soc: SoCCore) -> dict[str, str]:
    """The sources of a system that has been built, by name. Comments hold dates, which would defeat the cache."""
    paths = (Path(source) for source, *_ in soc.platform.sources)
    return {path.name: re.sub(r"^//.*", "", path.read_text(), flags=re.MULTILINE) for path in paths}


def build_firmware(folder: Path, config: Config, spoil: str | None = None) -> Path:
    """The image that runs from the start of the DRAM. `run_builder` must have filled `folder`."""
    objects = folder / "firmware"
    objects.mkdir(exist_ok=True)
    jobs.write_sources(objects, spoil)
    model.write_sources(objects, config)
    subprocess.run(["make", "-C", objects, "-f", FIRMWARE / "Makefile", f"BUILD_DIR={folder.resolve()}"], check=True)
    return objects / "firmware.bin"
