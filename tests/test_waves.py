import subprocess
import sys
from pathlib import Path

from tests.sim import dumps

TESTS = """
import alignpool, pytest
from amaranth import Module, Signal
from amaranth.sim import Simulator
from tests.sim import dumps

@pytest.fixture(scope="module")
def device():
    with alignpool.open("sim") as device:
        yield device

def test_box(device):
    dumps.roi_align(device)

def test_nothing():
    pass

def test_pool(device):
    dumps.avg_pool(device)
    assert False

def test_unit():
    m, flag = Module(), Signal()
    m.d.comb += flag.eq(1)
    Simulator(m).run()
"""


def test_each_test_gets_the_waveform_of_its_own_cycles_even_if_it_fails(tmp_path):
    (tmp_path / "test_it.py").write_text(TESTS)
    options = ["-p", "tests.waves", "--rootdir", tmp_path, "--waves", tmp_path / "waves", tmp_path / "test_it.py"]
    command = [sys.executable, "-m", "pytest", *options]
    result = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert "1 failed, 3 passed" in result.stdout
    box, pool = (dumps.changes(tmp_path / f"waves/test_it_py_test_{name}-0.fst") for name in ("box", "pool"))
    assert max(pairs[-1][0] for pairs in box.values()) < pool["job.kind"][0][0]
    assert len(box["scaler.step"]) > 1 == len(pool["scaler.step"])
    assert len(list(tmp_path.glob("waves/*unit*.vcd"))) == 1
    assert not list(tmp_path.glob("waves/*nothing*"))
