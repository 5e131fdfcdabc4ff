"""A device, which runs the operators in the same way on every backend, and how to open one."""

import os
from dataclasses import asdict
from typing import Any, Self

from alignpool.host import arguments
from alignpool.host.arguments import Codes
from alignpool.host.operators import Operators
from alignpool.host.runner import BackendRunner
from alignpool.host.session import Stats
from alignpool.spec import registers
from alignpool.spec.backend import Backend
from alignpool.spec.config import LANE_COUNTS, Config
from alignpool.spec.errors import InputError


class Device(Operators[Codes]):
    """The operators on one backend. Threads may share a device: their calls take turns."""

    _runner: BackendRunner

    def __init__(self, backend: Backend) -> None:
        super().__init__(BackendRunner(backend))
        self.backend = backend

    @property
    def stats(self) -> Stats:
        """The counts of the calling thread's last call; in a thread that has made none, of the device's last."""
        return self._runner.stats

    def close(self) -> None:
        """Wait for a call that another thread has running, finish any waveform or report, and release the backend."""
        self._runner.guard.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, failure: BaseException | None, _traceback: object) -> None:
        self._runner.guard.close(failure)


def open(
    device: str | os.PathLike[str] = "sim", *, lanes: int | None = None, config: Config | None = None, **options: Any
) -> Device:
    """Open "golden" (the numpy model), "sim" (the RTL), or a board by its serial port or pyserial URL.

    `config` picks a build other than the default one, which has 4 `lanes` unless they are given. A board holds one
    build, and is refused if that is not the one asked for. `options` go to the simulator: docs/simulator.md has
    `memory` and `latency`, and docs/waveforms.md has `waves`, `report` and `check`.
    """
    if not isinstance(device, str | os.PathLike):
        arguments.refuse("device", device, "'golden', 'sim', or a board's serial port")
    if not isinstance(config, Config | None):
        arguments.refuse("config", config, "an alignpool.Config")
    if lanes is not None:
        lanes = Config(lanes=arguments.integer("lanes", lanes, LANE_COUNTS[0], LANE_COUNTS[-1])).lanes
        if config and config.lanes != lanes:
            raise InputError(f"lanes is {lanes} but config has {config.lanes}; give the lanes in config alone")
    given = [name for name, value in options.items() if value is not None and value is not False]
    if given and device != "sim":
        raise InputError(f"{given[0]} is an option of the device 'sim', not of {os.fspath(device)!r}")
    if device in ("golden", "sim"):
        config = config or Config(lanes=lanes or Config.lanes)
        if device == "golden":
            from alignpool.backends.golden import GoldenBackend

            return Device(GoldenBackend(config))
        from alignpool.backends.simulator import open_simulator

        return Device(open_simulator(config, **options))
    return _open_board(os.fspath(device), lanes, config)


def _open_board(port: str, lanes: int | None, config: Config | None) -> Device:
    from alignpool.backends.serial import SerialBackend

    wanted = {"lanes": lanes} if lanes else {}
    for register in registers.capabilities(config) if config else ():
        wanted |= asdict(register)  # a board does not report the rest, such as its bursts
    board = SerialBackend(port)
    for name, value in wanted.items():
        if (held := getattr(board.config, name)) != value:
            board.close()
            raise InputError(f"{name} is {value}, but the board at {port!r} holds a build with {name}={held}")
    return Device(board)
