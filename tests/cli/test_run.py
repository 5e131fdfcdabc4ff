import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.cli.commands import BOXES, X, refusal, run

pytestmark = pytest.mark.usefixtures("folder")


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
        ("adaptive_avg_pool x.npy --output-size None,1", lambda d: d.adaptive_avg_pool(X, (12, 1))),
        (
            "resize x.npy --output-size 5x31 --coordinates align_corners",
            lambda d: d.resize(X, (5, 31), coordinates="align_corners"),
        ),
        (
            "resize x.npy --scale-factor 1/2 --mode nearest --coordinates half_pixel --nearest-rounding half_down",
            lambda d: X[:, ::2, ::2],
        ),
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


def test_a_map_without_a_zero_point_has_zero(golden):
    np.savez("p2.npz", input=X, spatial_scale=1)
    np.savez("p3.npz", input=X, spatial_scale=0.5, zero_point=4)
    line = "multiscale_roi_align p2.npz p3.npz --boxes boxes.npy --output-size 2 --aligned --output-zero-point 0"
    assert run(line) == 0
    assert np.array_equal(np.load("y.npy"), golden.roi_align(X, BOXES, 2, aligned=True))


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_a_result_is_the_next_input_in_its_layout(golden, layout):
    assert run(f"clip x.npy --layout {layout} -o a.npz") == 0
    assert run("max_pool a.npz --kernel 3 -o b.npz") == 0
    assert run("max_pool b.npz --kernel 1,2 --padding same") == 0
    first = golden.max_pool(X, 3, layout=layout)
    assert np.array_equal(np.load("y.npy"), golden.max_pool(first, (1, 2), padding="same", layout=layout))


def test_layouts_that_disagree_are_refused(capsys):
    np.savez("a.npz", input=X, layout="NCHW")
    np.savez("b.npz", input=X, layout="NHWC")
    np.savez("c.npz", input=X, layout="CHW")
    pyramid = "--boxes boxes.npy --output-size 2 --spatial-scales 1,1/2 --aligned"
    assert "stored as NCHW" in refusal("clip a.npz --layout nhwc", capsys)
    assert "stored as NHWC" in refusal(f"multiscale_roi_align a.npz b.npz {pyramid}", capsys)
    assert "--layout NCHW" in refusal(f"multiscale_roi_align x.npy a.npz {pyramid}", capsys)
    assert "'CHW'" in refusal("clip c.npz", capsys)


@pytest.mark.parametrize(("option", "layout"), [("", "NHWC"), ("--layout NCHW", "NCHW")])
def test_a_result_of_version_1_opens(golden, option, layout):
    """It holds 0 to 95 as 1 × 4 × 6 × 4, a scale of 0.1 and a zero point of −3, but no layout."""
    shutil.copy(Path(__file__).with_name("version_1_result.npz"), "old.npz")
    assert run(f"max_pool old.npz --kernel 2 --activation relu6 {option}") == 0
    codes = np.arange(96, dtype=np.int8).reshape(1, 4, 6, 4)
    assert np.array_equal(np.load("y.npy"), golden.max_pool(codes, 2, layout=layout).clip(-3, 57))


def test_boxes_beside_the_tensor_take_the_box_options(golden):
    np.savez("x.npz", input=X, boxes=[[1.5, 2, 6.5, 7], [0, 0, 4, 11]])
    assert run("roi_pool x.npz --output-size 2 --box-format xywh") == 0
    assert np.array_equal(np.load("y.npy"), golden.roi_pool(X, BOXES, 2))


@pytest.mark.parametrize(
    ("line", "size"),
    [
        ("roi_align wide.npy --spatial-scale 1/16", (64, 192)),
        ("roi_align wide.npy --spatial-scale 1/8,1/16", (32, 192)),
        ("roi_align wide.npy --spatial-scale 1/16 --layout NCHW", (192, 48)),
        ("roi_align wide.npy --spatial-scale 1/16 --image-size 48x160", (48, 160)),
        ("multiscale_roi_align small.npy wide.npy --spatial-scales 1/64,1/16", (64, 192)),
    ],
)
def test_shares_are_of_the_image_size_or_the_map(line, size):
    np.save("wide.npy", X[:, :4])
    np.save("small.npy", X[:, :2, :4])
    Path("label.txt").write_text("7 0.5 0.625 0.5 0.25\n")
    np.save("pixels.npy", np.multiply([[0.25, 0.5, 0.75, 0.75]], size[::-1] * 2))
    assert run(f"{line} --output-size 2 --aligned --boxes label.txt --box-format cxcywh --normalized -o a.npy") == 0
    assert run(f"{line.partition('--image-size')[0]} --output-size 2 --aligned --boxes pixels.npy") == 0
    assert np.array_equal(np.load("a.npy"), np.load("y.npy"))


@pytest.mark.parametrize("option", ["--image-id 3", "--box-format xyxy", "--no-normalized"])
def test_a_box_option_is_never_ignored(option, capsys):
    assert "needs --boxes" in refusal(f"max_pool x.npy --kernel 2 {option}", capsys)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [("x.npy", "hello", "not a .npy"), ("x.npy", "PK cut", "cannot be read"), ("b.json", "[[0,0,99999,1]]", "16384")],
)
def test_a_failure_is_one_line_and_keeps_the_old_output(name, text, cause, capsys):
    Path(name).write_text(text)
    Path("y.npy").write_text("old")
    assert cause in refusal(f"roi_pool x.npy --output-size 2 --boxes {name}", capsys)
    assert Path("y.npy").read_text() == "old"
