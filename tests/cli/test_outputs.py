"""No command writes over one of its inputs, or writes two outputs to one file."""

from pathlib import Path

import pytest

from alignpool.cli import main

ROI_POOL = "run roi_pool x.npy --boxes boxes.npy --output-size 2"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize(
    ("line", "alias", "target"),
    [
        (f"{ROI_POOL} -o x.npy", "unused", "x.npy"),
        (f"{ROI_POOL} -o sub/../boxes.npy", "unused", "x.npy"),
        (f"{ROI_POOL} -o y.npy", "y.npy", "x.npy"),
        ("run clip z.npy -o x.npy", "z.npy", "x.npy"),
        (f"{ROI_POOL} -o y.npy --waves w.vcd", "w.vcd", "boxes.npy"),
        (f"{ROI_POOL} -o y.npy --report r.html", "r.html", "x.npy"),
        (f"{ROI_POOL} -o y.npy --check", "alignpool-mismatch.vcd", "x.npy"),
        (f"{ROI_POOL} -o y.npy --check --waves alignpool-mismatch.vcd", "unused", "x.npy"),
        (f"{ROI_POOL} -o old.npy --waves w.fst", "w.fst", "old.npy"),
        ("model m.onnx --report r.html", "r.html", "m.onnx"),
        ("model m.onnx --input x.npy --waves w.vcd", "w.vcd", "x.npy"),
        ("model m.onnx --boxes 5 --boxes boxes.npy --waves w.vcd", "w.vcd", "boxes.npy"),
        ("demo photo.png", "demo.png", "photo.png"),
        ("demo photo.png --report r.html", "r.html", "photo.png"),
    ],
)
def test_an_output_that_is_another_file_of_the_command_is_refused(folder, capsys, link, line, alias, target):
    Path("sub").mkdir()
    for name in ("m.onnx", "photo.png", "old.npy"):
        Path(name).write_text(name)
    link(Path(alias), target)
    before = contents(folder)
    assert main(line.split()) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert "would write" in message and contents(folder) == before


def test_two_links_to_a_file_that_is_yet_to_be_written(folder, capsys):
    Path("w.vcd").symlink_to("y.npy")
    assert main(f"{ROI_POOL} -o y.npy --waves w.vcd".split()) == 1
    assert "over the file of -o" in capsys.readouterr().err
