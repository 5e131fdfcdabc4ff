"""Boxes from rows of bare numbers: arrays, JSON lists and tables without a header."""

import numpy as np

from alignpool.cli._box_files.boxes import FileBoxes, corners, could_be_shares
from alignpool.cli._box_files.cells import Numbers
from alignpool.cli._box_files.options import BoxOptions
from alignpool.cli._box_files.records import NO_IMAGE_NAMES, Record, from_records
from alignpool.host import arguments
from alignpool.host.boxes import Reals
from alignpool.spec.errors import InputError

MAX_COLUMNS = 256
_NAME_THEM = "name the columns with --box-columns, such as x1,y1,x2,y2,score"


def check_shape(name: str, shape: tuple[int, ...]) -> None:
    if shape != (0,) and (len(shape) != 2 or shape[1] > MAX_COLUMNS):
        raise InputError(f"{name} has shape {shape}; it must have a row of at most {MAX_COLUMNS} numbers for each box")


def check_width(width: int, options: BoxOptions, what: str = "each row") -> None:
    if options.box_columns:
        if width != len(options.box_columns):
            raise InputError(f"{what} has {width} values, but --box-columns names {len(options.box_columns)}")
    elif width not in (4, 5) and not (width == 6 and _is_yolo(options)):
        yolo = ", or give --box-format cxcywh --normalized for YOLO's labels" if width == 6 else ""
        raise InputError(f"{what} has {width} values, not [image,] x1, y1, x2, y2; {_NAME_THEM}{yolo}")


def _is_yolo(options: BoxOptions) -> bool:
    return options.box_format == "cxcywh" and bool(options.normalized)


def _are_whole(values: Reals) -> bool:
    return bool((values == np.floor(values)).all())


def _inverted(values: Reals) -> float:
    """The share of the rows that, as corners, end before they start."""
    return float((values[:, 2:] < values[:, :2]).any(1).mean())


def _yolo_boxes(table: Reals) -> Reals:
    """A label is a class, the box, and perhaps a confidence."""
    if not _are_whole(table[:, 0]) or (table.shape[1] == 6 and _are_whole(table[:, 1])):
        raise InputError(f"its rows are not YOLO's class, cx, cy, width, height [, confidence]; {_NAME_THEM}")
    return table[:, 1:5]


def _doubt_the_index(table: Reals, options: BoxOptions) -> None:
    """Five columns are an index and a box, unless they read better as a box and its score or class."""
    if could_be_shares(table[:, 1:]) and not options.normalized:
        return  # that doubt is the likelier one
    like_scores = 0 <= table[:, 4].min() <= table[:, 4].max() <= 1 and not could_be_shares(table[:, 1:4])
    if options.box_format in (None, "xyxy"):
        doubtful = _inverted(table[:, 1:]) > 0 and (like_scores or not _inverted(table[:, :4]))
    else:
        doubtful = like_scores
    if doubtful:
        options.doubt("its rows may end in a score or class, and not start with a batch index", _NAME_THEM)


def doubt_corners(boxes: FileBoxes) -> FileBoxes:
    """For text without names, where a corner and a size are as common as two corners."""
    values, options = boxes.corners, boxes.options
    unsaid = not options.box_format and not options.box_columns
    values = values[np.isfinite(values).all(1)]  # the API names the others
    if unsaid and len(values) and not could_be_shares(values) and _inverted(values) >= 0.5:
        raise InputError("as corners, half or more of its boxes are inverted; give --box-format xywh, cxcywh or xyxy")
    return boxes


def from_array(array: object, options: BoxOptions) -> FileBoxes:
    table = arguments.numbers("it", array)
    check_shape("it", table.shape)
    if not len(table):
        return FileBoxes(options, np.empty((0, 4)))
    check_width(table.shape[1], options)
    if names := tuple(options.box_columns or ()):
        records = (Record(f"box {n}", names, row.tolist()) for n, row in enumerate(table))
        return from_records(records, options, Numbers(options))
    if options.image_id:
        raise InputError(f"{NO_IMAGE_NAMES}; --box-columns can give a column that name")
    if options.normalized and not options.box_format:
        raise InputError("shares of the image are as often centres as corners; give --box-format, cxcywh for YOLO's")
    images = None
    if table.shape[1] > 4 and _is_yolo(options):
        table = _yolo_boxes(table)
    elif table.shape[1] == 5:
        _doubt_the_index(table, options)
        images, table = table[:, 0], table[:, 1:]
    return FileBoxes(options, corners(table, options.box_format or "xyxy"), images)
