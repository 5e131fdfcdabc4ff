"""Shapes and boxes that the file does not give."""

import numpy as np
import pytest

from tests.model import graphs
from tests.model.graphs import Graph, noise

# At scales 1/8, 1/16 and 1/32, FPN's levels part at 224 and 448 pixels.
BOXES = np.float32([[0, 0, 223, 224], [5, 5, 50, 60], [0, 0, 224, 224], [10, 10, 500, 460]])


@pytest.fixture
def detector(tmp_path):
    net, outputs = graphs.detector()
    return net.save(tmp_path, *outputs)


def column(report, key):
    return [layer[key] for layer in report["layers"]]


def test_without_a_shape_there_are_verdicts_but_no_cycles(report, detector):
    found = report(detector)
    assert column(found, "verdict") == ["float in this model"] * 6
    assert column(found, "runs") == [None] * 6
    assert "give --input or --shape" in found["layers"][0]["notes"][0]


def test_input_gives_real_shapes_and_boxes(report, detector):
    found = report(detector, x=noise((1, 4, 512, 480), "float32"), boxes=BOXES)
    assert column(found, "input_shape") == [[1, 4, 64, 60], [1, 4, 32, 30], [1, 4, 16, 15]] * 2
    assert column(found, "boxes") == [4] * 6
    assert all(0.3 < error <= 1.1 for error in column(found, "error"))
    assert (found["assumptions"], column(found, "notes")) == ([], [[]] * 6)


@pytest.mark.parametrize(
    ("options", "counts"),
    [([], (100, 100)), (["--boxes", 30], (30, 30)), (["--boxes", 30, "--boxes", 0], (30, 0))],
)
def test_each_head_shares_its_boxes_among_its_levels(report, detector, options, counts):
    found = report(detector, "--shape", "x=1x4x512x480", "--shape", "boxes=1,4", *options)
    boxes = column(found, "boxes")
    assert (sum(boxes[:3]), sum(boxes[3:])) == counts
    assert boxes[0] > boxes[1] > 0
    assert column(found, "input_shape")[:3] == [[1, 4, 64, 60], [1, 4, 32, 30], [1, 4, 16, 15]]
    assert found["assumptions"] == ["map sizes come from a run on zeros of 1×4×512×480, 1×4"]
    assert f"{counts[0]} random boxes" in found["layers"][0]["notes"][0]


@pytest.mark.parametrize("name", ["boxes.npy", "boxes.csv"])
def test_boxes_from_a_file(report, detector, tmp_path, name):
    np.save(tmp_path / "boxes.npy", BOXES)
    np.savetxt(tmp_path / "boxes.csv", BOXES, delimiter=",", header="x1,y1,x2,y2", comments="")
    found = report(detector, "--shape", "x=1x4x512x480", "--shape", "boxes=1x4", "--boxes", tmp_path / name)
    assert column(found, "boxes") == [2, 1, 1] * 2


def test_boxes_in_shares_of_the_image(report, refusal, detector, tmp_path):
    (tmp_path / "yolo.txt").write_text("3 0.5 0.5 1 1\n0 0.5 0.5 0.1 0.1\n")
    options = [detector, "--shape", "x=1x4x512x480", "--shape", "boxes=1x4", "--boxes", tmp_path / "yolo.txt"]
    assert "--normalized" in refusal(*options)
    assert column(report(*options, "--box-format", "cxcywh", "--normalized"), "boxes") == [1, 0, 1] * 2


def test_boxes_listed_per_image_are_counted_singly(report, detector, tmp_path):
    (tmp_path / "b.json").write_text("[[[0, 0, 9, 9], [1, 1, 5, 5]]]")
    found = report(detector, "--shape", "x=1x4x64x64", "--shape", "boxes=1x4", "--boxes", tmp_path / "b.json")
    assert "the 2 boxes given" in str(found)


def test_a_layer_that_no_run_reaches_takes_its_shape_by_name(report, tmp_path):
    net = Graph()
    net.add("MaxPool", net.add("Secret", net.input([1, 2]), domain="custom"), name="a=b", kernel_shape=[2, 2])
    path = net.save(tmp_path)
    assert "a run to find the map sizes failed" in report(path)["assumptions"][0]
    assert column(report(path, "--shape", "a=b=1×3×8×8"), "output_shape") == [[1, 3, 7, 7]]


def test_a_free_batch_is_one(report, tmp_path):
    net = Graph()
    net.add("GlobalAveragePool", net.input(["batch", 3, 8, 8]))
    found = report(net.save(tmp_path))
    assert (column(found, "output_shape"), found["assumptions"]) == ([[1, 3, 1, 1]], ["the input x has a batch of 1"])


def test_a_fixed_box_count_is_used(report, tmp_path):
    net = Graph()
    net.add("MaxRoiPool", net.input([2, 3, 20, 20]), net.input([17, 5], name="rois"), pooled_shape=[2, 2])
    assert column(report(net.save(tmp_path)), "boxes") == [17]


def test_no_boxes_are_made_up_for_what_is_no_map(report, tmp_path):
    net = Graph()
    net.add("MaxRoiPool", net.input([]), net.input([17, 5], name="rois"), pooled_shape=[2, 2])
    assert column(report(net.save(tmp_path)), "verdict") == ["unsupported"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--shape", "1x4x64x64"], "needs NAME="),
        (["--shape", "y=1x4x64x64"], "names y"),
        (["--shape", "x=1x3x64x64"], "input x is 1×4×?×?"),
        (["--boxes", 1] * 3, "given 3 times"),
        (["--shape", "x=1x4x64x64", "--shape", "boxes=1x4", "--boxes", 10**9], "the limit is 100,000"),
    ],
)
def test_bad_options(refusal, detector, options, cause):
    assert cause in refusal(detector, *options)
