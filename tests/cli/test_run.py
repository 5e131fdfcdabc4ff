import json
from pathlib import Path

import numpy as np
import pytest

from alignpool import InputError
from alignpool.cli import main
from alignpool.cli._boxes import read_boxes

X = np.random.default_rng(0).integers(-128, 128, (1, 12, 12, 3), np.int8)
BOXES = [[1.5, 2, 8, 9], [0, 0, 4, 11]]
COCO = [{"image_id": 9, "bbox": [1.5, 2, 6.5, 7]}, {"image_id": 9, "bbox": [0, 0, 4, 11]}]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)
    np.save("boxes.npy", BOXES)


def run(line):
    return main(["run", "--device", "golden", "-o", "y.npy", *line.split()])


@pytest.mark.parametrize(
    ("line", "call"),
    [
        (
            "roi_align x.npy --boxes boxes.npy --output-size 2x3 --spatial-scale 1/2 --no-aligned",
            lambda d: d.roi_align(X, BOXES, (2, 3), 0.5, aligned=False),
        ),
        (
            "multiscale_roi_align x.npy x.npy --boxes boxes.npy --output-size 2 --spatial-scales 1,1/2 --aligned",
            lambda d: d.roi_align(X, BOXES, 2, aligned=True),
        ),
        ("roi-pool x.npy --boxes boxes.npy --output-size 2", lambda d: d.roi_pool(X, BOXES, 2)),
        ("max_pool x.npy --kernel 3 --stride 2 --padding SAME", lambda d: d.max_pool(X, 3, 2, "same")),
        ("avg_pool x.npy --kernel 5 --ceil-mode --device sim", lambda d: d.avg_pool(X, 5, ceil_mode=True)),
        ("adaptive_max_pool x.npy --output-size 5", lambda d: d.adaptive_max_pool(X, 5)),
        ("adaptive_avg_pool x.npy --output-size 1", lambda d: d.adaptive_avg_pool(X, 1)),
        ("clip x.npy --clip -5,9", lambda d: X.clip(-5, 9)),
    ],
)
def test_operator(golden, line, call):
    assert run(line) == 0
    assert np.array_equal(np.load("y.npy"), call(golden))


@pytest.mark.filterwarnings("default")
def test_a_warning_is_one_line(capsys):
    assert run("clip x.npy --device sim --waves w.vcd --wave-window 900000:") == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("alignpool: ") and "w.vcd is not written" in line


def test_npz_carries_the_quantisation():
    np.savez("x.npz", input=X, scale=0.1, zero_point=-3)
    assert run("clip x.npz --activation relu6 -o y.npz") == 0
    with np.load("y.npz") as saved:
        assert np.array_equal(saved["output"], X.clip(-3, 57)) and (saved["scale"], saved["zero_point"]) == (0.1, -3)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("b.csv", "1.5,2,8,9\n\n0, 0, 4, 11,\n"),
        ("b.txt", "# from savetxt\n1.5e0  2 8 9\n 0 0 4 11"),
        ("b.txt", "# x1 y1 x2 y2 score\n1.5 2 8 9 1\n0 0 4 11 1"),
        ("b.csv", "#my boxes\n########\n1.5,2,8,9\n# 1,1,2,2\n0,0,4,11\n"),
        ("b.csv", "#,x1,y1,x2,y2\n1,1.5,2,8,9\n#,x1,y1,x2,y2\n2,0,0,4,11\n"),
        ("b.CSV", "\ufeffMy boxes\r\n;;;\r\nX1;Y1;X2;Y2\r\n1,5;2;8;9\r\n0;0;4;11\r\n"),
        ("b.csv", ',label,y_min,x_min,y_max,x_max\n0,"a, b",2,1.5,9,8\n1,c,0,0,11,4\n'),
        ("b.tsv", "x\ty\twidth\theight\n1.5\t2\t6.5\t7\n0\t0\t4\t11\n"),
        ("b.json", json.dumps({"boxes": BOXES})),
        ("b.json", json.dumps(COCO)),
        ("b.json", json.dumps({"images": [], "annotations": COCO})),
    ],
)
def test_box_files(name, text):
    Path(name).write_text(text, encoding="utf-8")
    assert read_boxes(Path(name)) == BOXES


def test_a_map_without_a_zero_point_has_zero(golden):
    np.savez("p2.npz", input=X, spatial_scale=1)
    np.savez("p3.npz", input=X, spatial_scale=0.5, zero_point=4)
    line = "multiscale_roi_align p2.npz p3.npz --boxes boxes.npy --output-size 2 --aligned --output-zero-point 0"
    assert run(line) == 0
    assert np.array_equal(np.load("y.npy"), golden.roi_align(X, BOXES, 2, aligned=True))


@pytest.mark.parametrize("options", ["--boxes boxes.npy", "--boxes b.json", "--boxes b.csv", ""])
def test_image_id_is_never_ignored(options, capsys):
    Path("b.json").write_text(json.dumps(BOXES))
    np.savetxt("b.csv", BOXES, delimiter=",")
    assert run(f"roi_pool x.npy --output-size 2 {options} --image-id 3") == 1
    assert "--image-id needs" in capsys.readouterr().err


def test_image_ids_give_the_batch_order():
    Path("b.json").write_text(json.dumps([*COCO, {"image_id": 4, "bbox": [1, 1, 1, 1]}]))
    assert read_boxes(Path("b.json"), ["4", "9"]) == [[1, *BOXES[0]], [1, *BOXES[1]], [0, 1, 1, 2, 2]]
    Path("b.csv").write_text("image,x1,y1,x2,y2\n9,1,2,3,4\n4,5,6,7,8\n")
    assert read_boxes(Path("b.csv"), ["4"]) == [[0, 5, 6, 7, 8]]
    with pytest.raises(InputError, match="once"):
        read_boxes(Path("b.csv"), ["4", "4"])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("x.npy", "hello", "not a .npy"),
        ("x.npy", "PK cut short", "cannot be read"),
        ("b.csv", "1,2,3,4\n1,2,3\n", "line 2"),
        ("b.csv", "1,2,3\n", "line 1"),
        ("b.csv", "0,1,2,8,\n0,0,0,4,\n", "lacks y2"),
        ("b.csv", "batch,x1,y1,x2\n0,1,2,8\n", "header must name"),
        ("b.csv", "no boxes here\n", "line 1"),
        ("b.csv", "x1,y1,x2,y2\n1,2,,4\n", "line 2"),
        ("b.csv", "0,1,2,3\n1,1,5,5\n", "column numbers"),
        ("b.csv", "1,2,3,4\n#N/A,2,3,4\n", "line 2 starts with '#N/A'"),
        ("b.csv", "#DIV/0!,,,\n1,2,3,4\n", "line 1 starts with '#DIV/0!'"),
        ("b.csv", "x1;y1;x2;y2\n1;2;3;4\n#NV;#NV;#NV;#NV\n", "line 3"),
        ("b.csv", "colour,x1,y1,x2,y2\n#ff0000,1,2,3,4\n", "line 2"),
        ("b.csv", "x1 (px),y1,x2,y2,x1 (mm)\n1,2,3,4,0\n", "x1 twice"),
        ("b.csv", "batch,x1,y1,x2,y2\n0,1,2,3,4\n#N/A,1,2,3,4\n", "line 3"),
        ("b.csv", "x1,y1,x2,y2,batch\n1,2,3,4,0\n1,2,3,4,#N/A\n", "others have '#N/A'"),
        ("b.json", "5", "list of boxes"),
        ("b.json", "[[1,2,3,4]", "b.json"),
        ("b.json", json.dumps([{"bbox": [1, 2, 3, 4]}]), "image_id"),
        ("b.json", json.dumps([*COCO, {"image_id": 4, "bbox": [1, 1, 1, 1]}]), "--image-id"),
        ("b.json", "[[0, 0, 99999, 1]]", "16384"),
    ],
)
def test_a_failure_is_one_line_and_keeps_the_old_output(name, text, cause, capsys):
    Path(name).write_text(text)
    Path("y.npy").write_text("old")
    assert run(f"roi_pool x.npy --output-size 2 --boxes {name}") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and Path("y.npy").read_text() == "old"
