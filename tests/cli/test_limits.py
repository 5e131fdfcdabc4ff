"""Input past a limit is refused before it is read or computed, and an ASCII locale stops no command."""

import os
import pkgutil
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

from alignpool import InputError, cli
from alignpool.host.boxes import MAX_BOXES
from tests.cli.commands import BOXES, X, refusal, run

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture
def little_memory():
    tracemalloc.start()
    yield
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 32 << 20


def write_header(file, shape, dtype="<f8"):
    """An array's header, without the values that it promises."""
    np.lib.format.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": shape})


def add_header(path, name, shape, dtype="<f8"):
    with zipfile.ZipFile(path, "a") as archive, archive.open(f"{name}.npy", "w") as member:
        write_header(member, shape, dtype)


@pytest.mark.parametrize("name", ["b.csv", "b.json"])
def test_a_gigabyte_of_text(name, capsys, little_memory):
    with Path(name).open("wb") as file:
        file.truncate(1 << 30)
    assert "512 MiB" in refusal(f"roi_pool x.npy --output-size 2 --boxes {name}", capsys)


@pytest.mark.parametrize(
    ("name", "piece", "count"),
    [("b.csv", b"1 2 3 4\n", MAX_BOXES + 1), ("b.csv", b"1,", 100_000), ("b.json", b"[", 5_000_001)],
)
def test_text_of_too_many_parts(name, piece, count, capsys):
    Path(name).write_bytes(piece * count)
    assert "limit" in refusal(f"roi_pool x.npy --output-size 2 --boxes {name}", capsys)


@pytest.mark.parametrize(
    ("member", "shape", "dtype", "cause"),
    [
        ("boxes", (8 << 20, 4), "<f8", "the limit is 2,000,000"),
        ("boxes", (4, 8 << 20), "<f8", "at most 256 numbers"),
        ("boxes", (1, 4), "<U200000000", "the limit is"),
        ("scale", (1 << 27,), "<f8", "the limit is 4,096"),
        ("input", (1, 1 << 16, 1 << 16, 4), "|i1", "the limit is 4,294,967,296"),
        ("input", (1, 1 << 14, 1 << 14, 4), "|i1", "cut short"),
    ],
)
def test_a_member_is_judged_by_its_header(member, shape, dtype, cause, capsys, little_memory):
    np.savez("x.npz", **{name: value for name, value in [("input", X), ("boxes", BOXES)] if name != member})
    add_header("x.npz", member, shape, dtype)
    assert cause in refusal("roi_pool x.npz --output-size 2", capsys)


@pytest.mark.parametrize("shape", [(1, 1 << 14, 1 << 14, 4), (1 << 62, 1 << 62, 1, 1), (-1, 2, 2, 2)])
def test_a_npy_header_that_promises_too_much(shape, capsys, little_memory):
    with Path("x.npy").open("wb") as file:
        write_header(file, shape, "|i1")
    assert "x.npy" in refusal("clip x.npy", capsys)


@pytest.mark.parametrize(
    ("tensor", "unused", "shape", "line"),
    [
        ("input", "other", (1, 1 << 14, 1 << 14, 1), "clip x.npz"),
        ("features", "other", (1 << 27,), "clip x.npz"),
        ("input", "boxes", (1 << 25, 4), "clip x.npz"),
        ("input", "boxes", (1 << 25, 4), "roi_pool x.npz --output-size 2 --boxes boxes.npy"),
        ("input", "scale", (1 << 27,), "clip x.npz --input-scale 1"),
        ("boxes", "other", (1 << 27,), "roi_pool x.npy --output-size 2 --boxes x.npz"),
    ],
)
def test_an_unused_member_is_not_read(tensor, unused, shape, line):
    np.savez("x.npz", **{tensor: BOXES if tensor == "boxes" else X})
    add_header("x.npz", unused, shape)
    assert run(line) == 0


@pytest.mark.parametrize("number", ["1e999999999", "1e-999999999", "1/1e999999999", "9" * 5000, "+inf", "+nan", "1/0"])
@pytest.mark.parametrize(
    "line",
    [
        *(f"run clip x.npy -o y.npy --{name} " for name in ("kernel", "padding", "input-scale", "spatial-scales")),
        *(f"run clip x.npy -o y.npy --{name} " for name in ("image-size", "lanes", "report-box")),
        "run clip x.npy -o y.npy --clip 0,",
        "run clip x.npy -o y.npy --wave-window 0:",
        "model m.onnx --clock ",
        "model m.onnx --shape 1x",
    ],
)
def test_a_number_out_of_range(line, number, capsys):
    with pytest.raises(SystemExit):
        cli.main((line + number).split())
    (message,) = capsys.readouterr().err.splitlines()
    assert line.split()[-1 if line.endswith(" ") else -2] in message


def test_a_long_hexadecimal_number(capsys):
    with pytest.raises(SystemExit):
        cli.main(["export", "-o", "ip", "--max-burst", "0x" + "f" * 5000])
    assert "--max-burst" in capsys.readouterr().err


def test_the_api_refuses_huge_arguments_without_a_copy(golden, little_memory):
    with pytest.raises(InputError, match="the limit is 2,000,000"):
        golden.roi_pool(X, np.broadcast_to(np.int8(1), (1 << 30, 4)), 2)
    with pytest.raises(InputError, match="array of shape"):
        golden.max_pool(X, np.broadcast_to(1, 1 << 30))
    with pytest.raises(InputError, match="bits"):
        golden.max_pool(X, 1 << 100_000)


def test_an_ascii_locale():
    Path("b.csv").write_text("file,x1,y1,x2,y2\né.jpg,1,2,8,9\n", "utf-8")
    lines = [f"{found.name} --help" for found in pkgutil.iter_modules(cli.__path__) if found.name[0] != "_"]
    lines += ["run roi_pool x.npy --device golden --boxes b.csv --image-id é.jpg --output-size 2×3 -o ü.npy"]
    lines += ["demo --device golden"]
    script = """
import sys
from alignpool.cli import main
for line in sys.argv[1:]:
    try:
        assert main(line.split()) == 0
    except SystemExit as exit:
        assert exit.code == 0
"""
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = subprocess.check_output([sys.executable, "-c", script, *lines], env=ascii_only, encoding="utf-8")
    assert "ü.npy: 1 × 2 × 3 × 3 int8" in output and "RoiAlign 28 × 28" in output
