"""JSON box files: lists of numbers, objects with named coordinates, COCO's and Detectron2's annotations."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from alignpool.cli._box_files import columns, rows
from alignpool.cli._box_files.boxes import FileBoxes
from alignpool.cli._box_files.cells import Numbers
from alignpool.cli._box_files.options import FORMATS, BoxOptions
from alignpool.cli._box_files.records import Record, from_records, stated_format
from alignpool.host.boxes import check_count
from alignpool.spec.errors import InputError

MAX_BRACKETS = 5_000_000  # each list or object costs some 200 bytes of memory, however short its text
_LISTS = ("annotations", "boxes", "rois")
_BOXES = ("bbox", "box", "bndbox")
_UNNAMED = ("",) * 4

Object = dict[str, object]
_key = lru_cache(maxsize=1024)(columns.key)
_names_a_box = lru_cache(maxsize=1024)(columns.names_a_box)


def _without_mask(item: Object) -> Object:
    """Masks are most of a COCO file, so they are dropped while it is parsed."""
    item.pop("segmentation", None)
    return item


def _member(item: Object, wanted: tuple[str, ...]) -> object:
    by_key = {_key(name): value for name, value in item.items()}
    return next((by_key[name] for name in wanted if name in by_key), None)


def _mode(document: Object) -> object:
    """The format that a file states for all its boxes, if any."""
    plain = _member(document, ("format",))
    stated = [value for name, value in document.items() if columns.is_format_name(name)]
    return stated[0] if stated else plain if str(plain).lower() in FORMATS else None


def _record(where: str, item: Object) -> Record:
    box = None if _names_a_box(tuple(item)) else _member(item, _BOXES)
    if isinstance(box, dict):
        item = item | box
    elif box is not None:
        if not isinstance(box, list) or len(box) != 4:
            raise InputError(f"{where}: bbox must be a list of four numbers")
        return Record(where, (*item, *_UNNAMED), [*item.values(), *box], listed=True)
    return Record(where, tuple(item), list(item.values()))


def _records(items: list[Object], shared: Object) -> Iterator[Record]:
    """An item is a box, or as in Detectron2 an image with its `annotations`."""
    for n, item in enumerate(items):
        inner = item.get("annotations")
        if isinstance(inner, list) and all(isinstance(each, dict) for each in inner):
            image = {name: value for name, value in item.items() if name not in ("annotations", "width", "height")}
            yield from (_record(f"box {k} of image {n}", shared | image | each) for k, each in enumerate(inner))
        else:
            yield _record(f"box {n}", shared | item)


def _from_lists(items: list[object], options: BoxOptions) -> FileBoxes:
    """Rows of numbers, or a list of such rows for each image."""
    lists = [item for item in items if isinstance(item, list)]
    if not items or len(lists) < len(items) or not all(isinstance(row, list) for each in lists for row in each):
        check_count("it", len(items))
        return rows.from_array(items, options)
    table = [row for each in lists for row in each]
    check_count("it", len(table))
    boxes = rows.from_array(table, options)
    if boxes.images is not None:
        raise InputError("a list for each image holds rows of four numbers; name any others with --box-columns")
    return replace(boxes, counts=list(map(len, lists)))


def read(text: str, options: BoxOptions) -> FileBoxes:
    if not text or text.isspace():
        raise InputError("it is empty")
    if text.count("[") + text.count("{") > MAX_BRACKETS:
        raise InputError(f"it has more lists and objects than the limit of {MAX_BRACKETS:,}")
    try:
        items, mode = json.loads(text, object_hook=_without_mask), None
    except json.JSONDecodeError as error:
        raise InputError(f"it is not JSON: {error}") from error
    if isinstance(items, dict):
        inner, mode = _member(items, _LISTS), _mode(items)
        items = [items] if inner is None else inner
    if not isinstance(items, list):
        raise InputError("it must hold a list of boxes")
    if items and all(isinstance(item, dict) for item in items):
        if options.box_columns:
            raise InputError("--box-columns is for rows, but its boxes are objects with keys of their own")
        return from_records(_records(items, {} if mode is None else {"bbox_mode": mode}), options, Numbers(options))
    if mode is not None:
        box_format, normalized = stated_format(mode, options)
        return replace(
            _from_lists(items, replace(options, box_format=box_format)), options=options, normalized=normalized
        )
    return rows.doubt_corners(_from_lists(items, options))
