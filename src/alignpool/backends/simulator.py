"""The "sim" device: the RTL on its test bench, traced only if the options ask for it."""

from typing import Any

from alignpool.sim.backend import SimBackend
from alignpool.spec.config import Config
from alignpool.support.tools import require_posix


def open_simulator(config: Config, **options: Any) -> SimBackend:
    """The backend that the options need, so that a simulation without them records nothing."""
    require_posix("the simulator")
    if options.get("check") or options.get("report") is not None or options.get("report_box") is not None:
        from alignpool.backends.traced import TracedBackend

        return TracedBackend(config, **options)
    unused = {"check", "report", "report_box", "report_title"}
    return SimBackend(config, **{name: value for name, value in options.items() if name not in unused})
