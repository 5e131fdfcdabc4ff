"""The tracing options, from the command line."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from alignpool.cli import main
from alignpool.sim import bench
from tests.sim import dumps
from tests.trace import faulty

RUN = ["run", "avg_pool", "x.npy", "-o", "y.npy", "--kernel", "3", "--stride", "1"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", dumps.FEATURES)


def files():
    return {path.name for path in Path().iterdir()}


def test_run_writes_all_that_it_is_asked_for(capsys):
    assert main([*RUN, "--json", "--check", "--waves", "job.fst", "--wave-window", "100:", "--report", "job.html"]) == 0
    assert files() == {"x.npy", "y.npy", "job.fst", "job.gtkw", "job.sucl", "job.html"}
    assert f"<h2>{json.loads(capsys.readouterr().out)['cycles']:,} cycles" in Path("job.html").read_text()
    assert dumps.changes("job.fst")["job.kind"][0] == (100, "WINDOW")


def test_the_demos_report_covers_its_three_calls(capsys):
    Image.fromarray(dumps.FEATURES[0, :, :, :3].view(np.uint8)).save("photo.png")
    assert main(["demo", "photo.png", "--json", "--check", "--report", "demo.html", "--report-box", "3"]) == 0
    calls = [entry for entry in json.loads(capsys.readouterr().out).values() if isinstance(entry, dict)]
    page = Path("demo.html").read_text()
    assert f"<h2>{sum(call['cycles'] for call in calls):,} cycles" in page
    assert "<h2>Box 3</h2><p>Lines" in page


def test_a_mismatch_is_one_line_with_a_waveform_and_no_result(monkeypatch, capsys):
    reset = bench.Bench.reset
    monkeypatch.setattr(bench, "build_block", lambda *_: faulty.build())
    monkeypatch.setattr(bench.Bench, "reset", lambda sim: (reset(sim), faulty.plant(sim, "window down", 0)))
    assert main([*RUN, "--check"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("alignpool: the pooling engine of the pass down is wrong in cycle ")
    assert files() == {"x.npy", *(f"alignpool-mismatch.{suffix}" for suffix in ("vcd", "gtkw", "sucl"))}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--report", "job.txt"], "must end in .html"),
        (["--report-box", "1"], "needs report"),
        (["--waves", "job.vcd", "--wave-window", "9:3"], "wave_window"),
        (["--device", "golden", "--check"], "option of the device 'sim'"),
    ],
)
def test_a_bad_option_is_refused_and_nothing_is_written(options, message, capsys):
    assert main([*RUN, *options]) == 1
    assert message in capsys.readouterr().err
    assert files() == {"x.npy"}
