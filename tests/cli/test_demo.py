import json

import numpy as np
from PIL import Image

from alignpool.cli import main


def test_demo_runs_in_rtl_and_draws(tmp_path, capsys):
    Image.new("RGB", (60, 40), (200, 30, 90)).save(tmp_path / "photo.png")
    assert main(["demo", str(tmp_path / "photo.png"), "-o", str(tmp_path / "out.png"), "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["max_pool"]["cycles"] > 60 * 40 and figures["resize"]["bytes_written"] >= 6 * 6 * 32 * 32 * 3
    picture = np.asarray(Image.open(tmp_path / "out.png"))
    assert all((picture[row, column] == (200, 30, 90)).all() for row in (150, 700) for column in (100, 650, 1300))


def test_default_photo_and_a_damaged_one(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo", "--device", "golden"]) == 0
    before = (tmp_path / "demo.png").read_bytes()
    (tmp_path / "cut.png").write_bytes(before[:999])
    assert main(["demo", "cut.png", "--device", "golden"]) == 1
    assert "cut.png" in capsys.readouterr().err and (tmp_path / "demo.png").read_bytes() == before
