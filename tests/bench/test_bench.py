import json

import numpy as np
import pytest
from PIL import Image

import alignpool
from alignpool.bench import peer
from alignpool.bench.workloads import WORKLOADS, Head, Pool
from alignpool.cli import main


def test_a_pools_floor_and_baseline_count_only_cells_of_the_map():
    (call,) = Pool("", "max_pool", 4, 8, 3, 2, 1).calls(np.random.default_rng(0), 0)
    assert (call.floor, call.baseline) == (4 * 4, (2 + 3) ** 2)


def test_the_rtl_reads_what_the_floor_of_a_head_counts():
    (call,) = Head("", 2, 0, True, channels=4, strides=(1,), image_height=160).calls(np.random.default_rng(0), 5)
    with alignpool.open("sim") as dev:
        dev.roi_align(*call.operands, **call.arguments)
        descriptor_and_boxes = dev.stats.words_read - call.floor
    assert descriptor_and_boxes in (32 + 4 * 5, 32 + 5 * 5)


@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda workload: workload.name)
def test_the_peer_computes_the_same_layer(workload):
    call = workload.calls(np.random.default_rng(0), 1)[0]
    arguments = {name: value for name, value in call.arguments.items() if name != "activation"}
    with alignpool.open("golden") as dev:
        ours = getattr(dev, call.operator)(*call.operands, **arguments)
    assert np.abs(peer.prepare(call)().transpose(0, 2, 3, 1) - ours).max() <= 0.6


def test_the_command_reports_the_cycles_of_the_rtl(capsys, tmp_path):
    picture = tmp_path / "bench.png"
    assert main(["bench", "--lanes", "4", "--only", "global", "--clock", "50", "--json", "--plot", str(picture)]) == 0
    (row,) = json.loads(capsys.readouterr().out)["rows"]
    with alignpool.open("sim") as dev:
        dev.avg_pool(np.zeros((1, 7, 7, 1280), np.int8), 7)
        assert (row["cycles"], row["floor"]) == (dev.stats.cycles, 49 * 320)
    assert row["outputs_per_second"] == pytest.approx(1280 * 50e6 / row["cycles"])
    assert row["peer_outputs_per_second"] > 0
    assert Image.open(picture).width > 500


@pytest.mark.parametrize(
    "options",
    [["--only", "global", "none"], ["--latency", "0"], ["--boxes", "0"], ["--clock", "nan"], ["--plot", "a.txt"]],
)
def test_bad_options_get_one_line(options, capsys):
    assert main(["bench", *options]) == 1
    assert capsys.readouterr().err.count("\n") == 1
