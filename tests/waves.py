"""`pytest --waves DIR`: a waveform of every simulation in every test, named after the test."""

import itertools
import re
import shutil
import weakref
from pathlib import Path

import pytest

_backends = weakref.WeakSet()  # some outlive a test, in a fixture


def pytest_addoption(parser):
    parser.addoption("--waves", metavar="DIR", type=Path, help="write each test's waveforms and layouts there")


def pytest_configure(config):
    if folder := config.getoption("waves"):
        folder.mkdir(parents=True, exist_ok=True)
        config.pluginmanager.register(Waves(folder.absolute()))


class Waves:
    def __init__(self, folder):
        self._folder = folder

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        """Around the fixtures too, since they open devices."""
        stem, numbers = re.sub(r"[^\w-]+", "_", item.nodeid.removeprefix("tests/"))[:200].strip("_"), itertools.count()

        def path(suffix):
            return self._folder / f"{stem}-{next(numbers)}{suffix}"

        with pytest.MonkeyPatch.context() as patch:
            _dump_units(patch, path)
            _dump_verilog(patch, path)
            dumps = _dump_blocks(patch, path)
            try:
                return (yield)
            finally:
                for recorder, waveform in dumps:
                    recorder.remove(waveform)


def _dump_blocks(patch, path):
    from alignpool.sim.backend import SimBackend
    from alignpool.sim.waves import Waveform

    dumps, initialise = [], SimBackend.__init__

    def listen(backend):
        if recorder := backend.recorder:
            recorder.flush()
            dumps.append((recorder, Waveform(path(".fst"), recorder.variables)))
            recorder.listeners.insert(0, dumps[-1][1])

    def probed(backend, config, **options):
        initialise(backend, config, **options | {"wave_signals": options.get("wave_signals") or "flow"})
        _backends.add(backend)
        listen(backend)

    patch.setattr(SimBackend, "__init__", probed)
    for backend in _backends:
        listen(backend)
    return dumps


def _dump_units(patch, path):
    from amaranth.sim import Simulator

    run = Simulator.run

    def dumped(simulator):
        with simulator.write_vcd(str(path(".vcd"))):
            run(simulator)

    patch.setattr(Simulator, "run", dumped)


def _dump_verilog(patch, path):
    from cocotb_tools.runner import Runner

    test = Runner.test

    def dumped(runner, *arguments, **options):
        try:
            return test(runner, *arguments, **options)
        finally:
            for dump in Path(runner.build_dir).glob("*.fst"):
                shutil.move(dump, path(".fst"))

    patch.setenv("WAVES", "1")
    patch.setattr(Runner, "test", dumped)
