import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from alignpool.bench import measure, peers
from alignpool.bench.workloads import WORKLOADS, Scene
from alignpool.spec.errors import DeviceError


def small(workload):
    return replace(workload, channels=16).layer(np.random.default_rng(0), Scene(count=2))


@pytest.mark.filterwarnings("error:OpenVINO did not run")
@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda workload: workload.name)
def test_every_peer_computes_the_same_layer(workload, monkeypatch):
    monkeypatch.setattr(peers, "REPEATS", 1)
    seconds = measure.in_software(small(workload), peers.available()).peer_seconds
    assert {"onnxruntime", "OpenVINO float32"} <= set(seconds)
    assert all(0 < taken < 1 for taken in seconds.values())


def test_a_peer_that_does_other_work_is_not_timed():
    def shifted(call):
        return peers.in_onnxruntime(replace(call, arguments=call.arguments | {"aligned": True}))

    with pytest.raises(DeviceError, match=r"shifted is .* off"):
        measure.in_software(small(WORKLOADS[0]), [measure.Peer("shifted", shifted, peers.TOLERANCE)])


def test_openvinos_telemetry_is_never_loaded(tmp_path):
    """A stand-in for the telemetry package comes first on the path, so that not even a failure could send anything."""
    (tmp_path / "openvino_telemetry.py").write_text("import os; os._exit(3)")
    program = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); "
    bench = "from alignpool.bench import peers; peers.available()"
    assert subprocess.run([sys.executable, "-c", program + bench]).returncode == 0
    assert subprocess.run([sys.executable, "-c", program + "import openvino"]).returncode == 3
