"""Runs scenarios.py on the exported Verilog in Icarus."""

from pathlib import Path

import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from alignpool.synth.export.folder import export
from alignpool.synth.export.names import DEFAULT_PREFIX as TOP
from tests.export.builds import BUILDS

SCENARIOS = 5
POWER_UP = "first_job_after_power_up"


@pytest.fixture
def simulate(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])  # the runner hands sys.path on to the simulator

    def run(build, *, seed=0, jobs=0, only=None):
        export(BUILDS[build], tmp_path)
        runner = get_runner("icarus")
        sources = sorted(tmp_path.glob("rtl/*.v"))
        runner.build(sources=sources, hdl_toplevel=TOP, build_dir=tmp_path, timescale=("1ns", "1ns"))
        settings = {"ALIGNPOOL_BUILD": build, "ALIGNPOOL_SEED": str(seed), "ALIGNPOOL_JOBS": str(jobs)}
        # cocotb would otherwise rewrite the assertions of every module that is imported.
        settings["COCOTB_REWRITE_ASSERTION_FILES"] = "scenarios.py soc.py"
        results = runner.test("tests.cocotb.scenarios", TOP, extra_env=settings, test_filter=only, seed=seed)
        assert get_results(results) == (1 if only else SCENARIOS, 0)

    return run


def test_default_build(simulate):
    simulate("default", jobs=3)


def test_integration_options(simulate):
    simulate("options", seed=1, only=POWER_UP)


@pytest.mark.slow
@pytest.mark.parametrize("build", BUILDS)
def test_every_build(simulate, build):
    simulate(build, seed=100, jobs=max(120 // BUILDS[build].lanes, 3))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2, 32))
def test_unknown_state_reaches_no_first_job(simulate, seed):
    simulate(["small", "cached", "default", "default", "default"][seed % 5], seed=seed, only=POWER_UP)
