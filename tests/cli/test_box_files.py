"""Each box file gives the boxes that it means, or one line that names the cause and the option that settles it."""

import argparse
import json
from pathlib import Path

import numpy as np
import pytest

from alignpool import InputError
from alignpool.cli import _box_files

pytestmark = pytest.mark.usefixtures("folder")

EXTENT = np.array([400.0, 800.0])  # the image's height and width
A, B = [10.5, 20, 200, 300], [0, 0, 40, 110]
BOTH = [A, B]
SHARES = [[200, 200, 600, 300]]  # x from 1/4 to 3/4, y from 1/2 to 3/4
COCO = [{"image_id": 9, "bbox": [10.5, 20, 189.5, 280]}, {"image_id": 9, "bbox": [0, 0, 40, 110]}]
YOLO = "--box-format cxcywh --normalized"
TWO_PHOTOS = "image_path,x1,y1,x2,y2\na.jpg,10.5,20,200,300\nb.jpg,0,0,40,110\n"


def read(content, options="", extent=EXTENT):
    """The boxes of a table, given as text, of an array, or of anything else as JSON."""
    if isinstance(content, np.ndarray):
        np.save(path := Path("b.npy"), content)
    else:
        path = Path("b.CSV" if isinstance(content, str) else "b.json")
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    parser = argparse.ArgumentParser()
    _box_files.add_arguments(parser)
    chosen = _box_files.BoxOptions.of(parser.parse_args(options.split()), has_file=True)
    return [row.tolist() for row in _box_files.read_boxes(path, chosen).in_pixels(extent)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "content",
    [
        "10.5,20,200,300\n\n0, 0, 40, 110,\n",
        "# from savetxt\n1.05e1  20 200 300\n 0 0 40 110",
        "# x1 y1 x2 y2 score\n10.5 20 200 300 1\n0 0 40 110 1",
        '#my boxes\n########\n10.5,20,200,300\n# 1,1,2,2\n# a,"b\n0,0,40,110\n',
        "#,x1,y1,x2,y2\n1,10.5,20,200,300\n#,x1,y1,x2,y2\n2,0,0,40,110\n",
        "x1,y1,x2,y2\r10.5,20,200,300\r# 1,1,2,2\r0,0,40,110\r",
        "\ufeffMy boxes\r\n;;;\r\nX1;Y1;X2;Y2\r\n10,5;20;200;300\r\n0;0;40;110\r\n",
        "10.500;20.000;200.000;300.000\n0.000;0.000;40.000;110.000\n",
        ',label,y_min,x_min,y_max,x_max\n0,"a, b",20,10.5,300,200\n1,"c\nd",0,0,110,40\n',
        ",0,1,2,3\n0,10.5,20,200,300\n1,0,0,40,110\n",
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,800,400,c,10.5,20,200,300\na.jpg,800,400,d,0,0,40,110",
        "x (px)\ty (px)\twidth\theight\n10.5\t20\t189.5\t280\n0\t0\t40\t110\n",
        "bbox_x,bbox_y,bbox_width,bbox_height,angle\n10.5,20,189.5,280,0\n0,0,40,110,0.0\n",
        "x (center),y (center),width,height\n105.25,160,189.5,280\n20,55,40,110\n",
        "x_centre|y_centre|w|h\n105.25|160|189.5|280\n20|55|40|110\n",
        "# cx cy w h\n105.25 160 189.5 280\n20 55 40 110\n",
        "text\tx1\ty1\tx2\ty2\nword\t10.5\t20\t200\t300\n#\t0\t0\t40\t110\n",
        "text,x1,y1,x2,y2\n#,10.5,20,200,300\n# a comment\nword,0,0,40,110\n",
        'x1\ty1\tx2\ty2\ttext\n10.5\t20\t200\t300\t"\n0\t0\t40\t110\t"\n',
        "name,x1,y1,x2,y2\na,10.5,20,200,300\nb,0,0,40,110\nTotal,10.5,20,240,410\n",
        "x1;y1;x2;y2;file\n10,5;20;200;300;a\n0;0;40;110;a\n10,5;20;240;410;Sum:\n",
        np.array(BOTH),
        {"boxes": BOTH},
        {"format": "xywh", "boxes": [each["bbox"] for each in COCO]},
        COCO,
        {"images": [], "annotations": [COCO[0] | {"segmentation": [[1, 2]]}, COCO[1] | {"image_id": 9.0}]},
        [{"image_id": 1, "bbox": A, "bbox_mode": 0}, {"image_id": 1, "bbox": B, "bbox_mode": "BoxMode.XYXY_ABS"}],
        [
            {
                "file_name": "a.jpg",
                "annotations": [COCO[0] | {"bbox_mode": 1}, {"bbox": B, "bbox_mode": 0, "image_id": 9}],
            }
        ],
        [{"name": "cat", "box": dict(zip(["x1", "y1", "x2", "y2"], box, strict=True))} for box in BOTH],
    ],
)
def test_files_that_say_what_they_mean(content):
    assert read(content) == BOTH


@pytest.mark.parametrize("delimiter", [",", " ", ";", "\t", ", "])
@pytest.mark.parametrize("header", ["x1 y1 x2 y2", "x1,y1,x2,y2", "x1, y1, x2, y2", ""])
def test_savetxt(delimiter, header):
    np.savetxt("saved.txt", BOTH, delimiter=delimiter, header=header)
    assert read(Path("saved.txt").read_text()) == BOTH


@pytest.mark.parametrize(
    ("content", "cause", "options", "boxes"),
    [
        ("0 0.5 0.625 0.5 0.25\n", "--box-format cxcywh", YOLO, SHARES),
        ("17 0.5 0.625 0.5 0.25 0.93\n", YOLO, YOLO, SHARES),
        (np.array([[3, 0.5, 0.625, 0.5, 0.25]]), "--normalized", YOLO, SHARES),
        ("ImageID,XMin,XMax,YMin,YMax\nab,0.25,0.75,0.5,0.75\n", "--normalized", "--normalized", SHARES),
        ("cx,cy,w,h\n0.5,0.625,0.5,0.25\n", "--normalized", "--normalized", SHARES),
        ("0.25,0.5,0.75,0.75\n", "--no-normalized", "--no-normalized", [[0.25, 0.5, 0.75, 0.75]]),
        ([{"image_id": 1, "bbox": [0.25, 0.5, 0.5, 0.25]}], "--normalized", "--normalized", SHARES),
        (TWO_PHOTOS, "--image-id", "--image-id b.jpg a.jpg", [[1, *A], [0, *B]]),
        (TWO_PHOTOS.replace("image_path", "source"), "--image-id", "--image-id b.jpg", [[0, *B]]),
        ("frame,x1,y1,x2,y2\n1,10.5,20,200,300\n2,0,0,40,110\n", "--image-id", "--image-id 2", [[0, *B]]),
        ([*COCO, {"image_id": 4, "bbox": B}], "--image-id", "--image-id 4 9", [[1, *A], [1, *B], [0, *B]]),
        ([{"bbox": A}], "--box-format", "--box-format xyxy", [A]),
        ("10,5;20;1.200;300\n", "--decimal-mark", "--decimal-mark comma", [[10.5, 20, 1200, 300]]),
        ("x\ty\tw\th\n0\t0\t1.200\t300\n", "--decimal-mark", "--decimal-mark point", [[0, 0, 1.2, 300]]),
        ('10,20,"1,200",300\n', "--decimal-mark", "--decimal-mark point", [[10, 20, 1200, 300]]),
        ("10;20;1\xa0200,5;300\n", "--decimal-mark", "--decimal-mark comma", [[10, 20, 1200.5, 300]]),
        ("0,20,200,300,0.9\n", "--box-columns", "--box-columns x1,y1,x2,y2,score", [[0, 20, 200, 300]]),
        ("0,20,200,300,17\n", "--box-columns", "--box-columns x1,y1,x2,y2,class", [[0, 20, 200, 300]]),
        (np.array([[*A, 0.9, 3]]), "--box-columns", "--box-columns x1,y1,x2,y2,score,class", [A]),
        ("a,b,c,d\n20,10.5,300,200\n", "--box-columns", "--box-columns y1,x1,y2,x2", [A]),
        ("300,200,50,40\n", "--box-format xywh", "--box-format xywh", [[300, 200, 350, 240]]),
        ([[0, 300, 200, 50, 40]], "--box-format", "--box-format cxcywh", [[0, 275, 180, 325, 220]]),
        ("x1 (mm),y1,x2,y2\n10.5,20,200,300\n", "'mm'", "--box-columns x1,y1,x2,y2", [A]),
    ],
)
def test_an_option_settles_what_could_mean_two_things(content, cause, options, boxes):
    with pytest.raises(InputError, match=cause):
        read(content)
    assert read(content, options) == boxes


@pytest.mark.parametrize(
    ("content", "options", "boxes"),
    [
        ([{"bbox": [0.25, 0.5, 0.75, 0.75], "bbox_mode": 2}], "", SHARES),
        ("x1 (normalized),y1,x2,y2\n0.25,0.5,0.75,0.75\n", "", SHARES),
        ("0.5 0.625 0.5 0.25", f"{YOLO} --image-size 200,400", [[100, 100, 300, 150]]),
        ("x,y,width,height\n20,55,40,110\n", "--box-format cxcywh", [B]),
        ("image,x1,y1,x2,y2\n1,10.5,20,200,300\n0,0,0,40,110\n", "", [[1, *A], [0, *B]]),
        ("image,x1,y1,x2,y2\n9,,,,\n4,0,0,40,110\n", "--image-id 4", [[0, *B]]),
        ("7,1,0,0,40,110\n8,1,5,5,5,5\n", "--box-columns frame,id,left,top,w,h --image-id 7", [[0, *B]]),
        ([[A], [], [B]], "", [[A], [], [B]]),
        ([[COCO[0]["bbox"]], [B]], "--box-format xywh", [[A], [B]]),
        ("0,0,9,9\n0,0,8,8\n7,7,3,3\n", "", [[0, 0, 9, 9], [0, 0, 8, 8], [7, 7, 3, 3]]),
        ("1,1,2,2\n2,2,4,4\n3,3,6,6\n", "", [[1, 1, 2, 2], [2, 2, 4, 4], [3, 3, 6, 6]]),
        ("x1,y1,x2,y2\n", "", []),
        ([], "", []),
    ],
)
def test_other_readings(content, options, boxes):
    assert read(content, options) == boxes


def test_shares_are_pixels_where_the_spatial_scale_is_the_map():
    assert read("0.25,0.5,0.75,0.75", extent=np.ones(2)) == [[0.25, 0.5, 0.75, 0.75]]


@pytest.mark.parametrize(
    ("content", "boxes"),
    [
        ("0 0.48 0.63 0.69 0.71", [[0, 0.48, 0.63, 0.69, 0.71]]),
        ("ImageID,XMin,XMax,YMin,YMax\nab,0.25,0.75,0.5,0.75\n", [[0.25, 0.5, 0.75, 0.75]]),
        ("x (center),y (center),width,height\n0,0,40,110\n", [B]),
        (TWO_PHOTOS, BOTH),
        ("10,5;20;1.200;300", [[10.5, 20, 1.2, 300]]),
        ("0,20,200,300,0.9", [[0, 20, 200, 300, 0.9]]),
        ("name,x1,y1,x2,y2\na,10.5,20,200,300\n# b,1,2,3,4\ntotal,0,0,40,110\n", BOTH),
    ],
)
def test_xyxy_takes_a_doubtful_file_as_it_stands(content, boxes):
    with pytest.warns(UserWarning):
        assert read(content, "--box-format xyxy") == boxes


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (" \n", "", "empty"),
        ("1,2,3,4\n1,2,3\n", "", "line 2"),
        ("1,2,3\n", "", "line 1"),
        ("0,1,2,8,\n0,0,0,4,\n", "", "lacks y2"),
        ("batch,x1,y1,x2\n0,1,2,8\n", "", "header must name"),
        ("no boxes here\n", "", "line 1"),
        ("x1,y1,x2,y2\n1,2,,4\n", "", "line 2"),
        ("0,1,2,3\n1,1,5,5\n", "", "column numbers"),
        ("1,2,3,4\n#N/A,2,3,4\n", "", "line 2 starts with '#N/A'"),
        ("#DIV/0!,,,\n1,2,3,4\n", "", "line 1 starts with '#DIV/0!'"),
        ("x1;y1;x2;y2\n1;2;3;4\n#NV;#NV;#NV;#NV\n", "", "line 3"),
        ("colour,x1,y1,x2,y2\n#ff0000,1,2,3,4\n", "", "line 2"),
        ("text,x1,y1,x2,y2\n# 5,1,2,3,4\n", "", "either a comment or a box"),
        ('x1,y1,x2,y2,text\n1,2,3,4,"\n5,6,7,8,"\n', "", "line 2 opens a quote"),
        ("label x1 y1 x2 y2 score\n1 2 3 4 0.9\n", "", "line 2 has 5 values"),
        ("1,2,3,4\nx1,y1,x2,y2\n5,6,7,8\n", "", "above the header"),
        ("x1 (px),y1,x2,y2,x1 (mm)\n1,2,3,4,0\n", "", "x1 twice"),
        ("x %,y %,w %,h %\n10,20,30,40\n", "", "'%'"),
        ("x (right),y,w,h\n10,20,30,40\n", "", "'right'"),
        ("x1,y1,x2,y2,x3,y3,x4,y4\n0,0,9,0,9,9,0,9\n", "", "polygon"),
        ("cx,cy,w,h,angle\n10,20,30,40,15\n", "", "turned by 15"),
        ("batch,x1,y1,x2,y2\n0,1,2,3,4\n#N/A,1,2,3,4\n", "", "line 3"),
        ("x1,y1,x2,y2,batch\n1,2,3,4,0\n1,2,3,4,#N/A\n", "", "others have '#N/A'"),
        ("batch,file,x1,y1,x2,y2\n0,a,1,2,3,4\n0,b,1,2,3,4\n", "", "two images"),
        ("name,x1,y1,x2,y2\na,1,2,3,4\nb,3,4,5,6\nMean,2,3,4,5\n", "", "line 4 is called 'Mean'"),
        ("name,x1,y1,x2,y2\na,1,2,3,4\nb,3,4,5,6\n合计,4,6,8,10\n", "", "line 4 holds the sums"),
        ("1,2,3,4\n3,4,5,6\n4,6,8,10\n", "", "line 3 holds the sums"),
        ("1,2,3,4\n", "--image-id 3", "--image-id needs"),
        (np.array(BOTH), "--image-id 3", "--image-id needs"),
        ("x1,y1,x2,y2\n1,2,3,4\n", "--image-id 3", "--image-id needs"),
        (COCO, "--image-id 9 9", "once"),
        (COCO, "--image-id 8", "no box lies on image '8'"),
        ("x1,y1,x2,y2\n1,2,3,4\n", "--box-format xywh", "means xyxy"),
        ("1,2,3,4\n", "--box-columns a,b,c,d", "--box-columns must name"),
        ("1,2,3,4,5\n", "--box-columns x1,y1,x2,y2", "line 1 has 5 values"),
        ("1.5;2;3;4\n", "--decimal-mark comma", "decimal comma"),
        ("0,20,200,300,0.9", "--box-format xywh", "score"),
        ("3 0.5 0.5 0.2 0.2", "--box-format cxcywh", "--normalized"),
        ("0 0.5 0.5 0.7 0.7", "--normalized", "--box-format"),
        ("0.5 0.5 0.2 0.2 0.9", YOLO, "not YOLO's"),
        ("0 1 0.5 0.5 0.2 0.2", YOLO, "not YOLO's"),
        ("0 320 240 100 80", YOLO, "no share"),
        ("0 0.5 0.5 0.2 0.2", f"{YOLO} --image-size 800x400", "height first"),
        ("1,2,3,4\n", "--image-size 400x800", "needs --normalized"),
        (5, "", "list of boxes"),
        ([{"bbox": [1, 2, 3, 4], "bbox_mode": 4}], "", "upright"),
        ([{"bbox": [1, 2, 3, 4], "bbox_mode": 0}], "--box-format xywh", "means xyxy"),
        ([{"bbox": A, "bbox_mode": 0}, {"bbox": [0, 0, 1, 1], "bbox_mode": 2}], "", "one unit"),
        ({"format": "cxcywh", "boxes": [{"x": 5, "y": 5, "w": 2, "h": 2}]}, "", "says cxcywh"),
        ([{"image_id": 1, "bbox": [1, 2, 3, None]}], "", "not a number"),
        (np.zeros((2, 2, 4)), "", "shape"),
    ],
)
def test_refusals(content, options, cause):
    with pytest.raises(InputError, match=cause):
        read(content, options)
