import json

import numpy as np
import pytest
from PIL import Image

import alignpool
from alignpool.cli import main


def bench(capsys, *options):
    assert main(["bench", "--lanes", "4", "--json", *map(str, options)]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_command_reports_the_cycles_of_the_rtl_on_each_memory(capsys, tmp_path):
    picture = tmp_path / "bench.png"
    rows = bench(capsys, "--only", "global", "--clock", 125, "--plot", picture)["rows"]
    read, written = 49 * 1280, 1280
    expected = [
        ("ideal", 125, read / 500e6),
        ("ddr3", 100, (read + written) / 1.6e9),
        ("sdram", 100, (read + written) / 200e6),
    ]
    for row, (memory, mhz, least_seconds) in zip(rows, expected, strict=True):
        with alignpool.open("sim", memory=memory) as dev:
            dev.avg_pool(np.zeros((1, 7, 7, 1280), np.int8), 7)
        assert (row["memory"], row["cycles"], row["floor"]) == (memory, dev.stats.cycles, read // 4)
        assert (row["box_floor_bytes"], row["frame_floor_bytes"]) == (read, read)
        assert (row["bytes_read"], row["bytes_written"]) == (4 * dev.stats.words_read, written)
        assert row["outputs_per_second"] == pytest.approx(written * mhz * 1e6 / row["cycles"])
        assert row["limit_outputs_per_second"] == pytest.approx(written / least_seconds)
        assert row["peer_outputs_per_second"] == row["peers"]["onnxruntime"] > 0
    assert rows[0]["dram"] is None and rows[2]["dram"]["write_accesses"] == written // 4
    assert Image.open(picture).width > 500


def test_the_table_has_a_line_for_each_memory(capsys):
    assert main(["bench", "--lanes", "4", "--only", "global", "--memory", "sdram", "ideal", "--no-peer"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert "bits of RAM" in lines[0]
    assert [line.split()[0] for line in lines[-2:]] == ["sdram", "ideal"]


def test_real_boxes_are_scaled_to_the_heads_image(capsys, tmp_path):
    """Twice the same box, which covers 10 × 10 cells of the map and needs one more each way."""
    np.save(tmp_path / "boxes.npy", [[48, 48, 368, 368]] * 2)
    options = ["--box-file", tmp_path / "boxes.npy", "--image-size", "448,600", "--memory", "ideal", "--no-peer"]
    (row,) = bench(capsys, "--only", "mobile head", *options)["rows"]
    assert (row["boxes"], row["box_floor_bytes"], row["frame_floor_bytes"]) == (2, 2 * 121 * 112, 121 * 112)


def test_a_layer_that_the_chip_cannot_hold_is_left_out(capsys):
    figures = bench(capsys, "--only", "C4", "--boxes", 150, "--memory", "sdram", "--no-peer")
    assert (figures["rows"], figures["too_large"]) == ([], [{"name": "C4 head, adaptive", "memory": "sdram"}])


@pytest.mark.parametrize(
    "options",
    [
        "--only global none",
        "--latency 0",
        "--boxes 0",
        "--clock nan",
        "--plot a.txt",
        "--lanes 4 4",
        "--image-size 9,9",
    ],
)
def test_bad_options_get_one_line(options, capsys):
    assert main(["bench", *options.split()]) == 1
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.parametrize(
    "boxes", [np.empty((0, 4)), [[0, 0, 9, 900]], [[5, 5, 5, 9]], [[0, 0, np.nan, 9]], [[1, 0, 0, 9, 9]], [[1, 2, 3]]]
)
def test_bad_boxes_get_one_line(boxes, capsys, tmp_path):
    np.save(tmp_path / "boxes.npy", boxes)
    assert main(["bench", "--box-file", str(tmp_path / "boxes.npy")]) == 1
    assert capsys.readouterr().err.count("\n") == 1
