"""Box files: .npy, .npz, CSV, JSON and COCO annotations."""

import csv
import json
import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeVar

from alignpool.cli._files import read_arrays
from alignpool.spec.errors import InputError

CORNERS = [
    ("x1", "y1", "x2", "y2"),
    ("x0", "y0", "x1", "y1"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("left", "top", "right", "bottom"),
]
SIZED = [
    (*corner[:2], *size) for corner in [("x", "y"), *CORNERS[1:], CORNERS[0]] for size in ["wh", ("width", "height")]
]
BATCH_INDEX = ("batch", "batchindex", "batchidx", "batchid", "image", "imageindex", "imageidx", "img")
IMAGE_NAME = ("imageid", "filename", "file", "imagename")
SPREADSHEET_ERROR = re.compile(r"#(N/A|[^\sa-z]+[!?])")
OPENING_LINES = 1000  # these decide the separator and hold the header

Rows = TypeVar("Rows")
Record = dict[str, Any]
Row = tuple[str, list[str]]  # where it stands, and its cells


def _key(name: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", name).lower()


def _number(cell: object, where: str) -> float:
    text = str(cell).strip().replace("−", "-")
    if "," in text and re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"{where}: {cell!r} has either a decimal comma or a thousands separator; write it without")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise InputError(f"{where}: {cell!r} is not a number") from None


def _is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+−]?([\d.,]+(e[-+]?\d+)?|nan|inf)", cell, re.IGNORECASE) is not None


def _coordinate_names(names: Any) -> tuple[str, ...] | None:
    return next((wanted for wanted in CORNERS + SIZED if all(name in names for name in wanted)), None)


def _corners(record: Record, where: str) -> list[float]:
    if not (names := _coordinate_names(record)):
        raise InputError(f"{where}: a box needs x1, y1, x2, y2, or x, y, width, height, or COCO's bbox and image_id")
    x, y, right, bottom = [_number(record[name], where) for name in names]
    return [x, y, right, bottom] if names in CORNERS else [x, y, x + right, y + bottom]


def _from_records(records: list[tuple[str, Record]], image_ids: Sequence[str]) -> list[list[float]]:
    """Rows of four or five numbers. Boxes that name their image take its place in `image_ids` as their batch index."""
    rows, names = [], set()
    for where, record in records:
        index = next((record[key] for key in BATCH_INDEX if key in record), None)
        name = next((record[key] for key in IMAGE_NAME if key in record), None)
        if index is not None and _is_number(str(index)) and not image_ids:
            rows.append([_number(index, where), *_corners(record, where)])
            continue
        name = str(index if name is None else name)
        names.add(name)
        if not image_ids or name in image_ids:
            rows.append(([image_ids.index(name)] if image_ids else []) + _corners(record, where))
    if len({len(row) for row in rows}) > 1:
        raise InputError(f"some boxes have a batch index, but others have {min(names)!r}")
    if not image_ids and len(names) > 1:
        raise InputError(f"its boxes lie on {len(names)} images, such as {min(names)!r}; choose with --image-id")
    if records and (missing := [name for name in image_ids if name not in names]):
        raise InputError(f"no box lies on image {missing[0]!r}")
    return rows


def _unnamed(rows: Rows, image_ids: Sequence[str]) -> Rows:
    """Rows of bare numbers, from which `--image-id` would seem to choose but cannot."""
    if image_ids:
        raise InputError("--image-id needs boxes that name their image_id, filename or image")
    return rows


def _from_json(text: str, image_ids: Sequence[str]) -> Any:
    items = json.loads(text)
    if isinstance(items, dict):
        named = {_key(name): value for name, value in items.items()}
        items = next((named[name] for name in ("annotations", "boxes", "rois") if name in named), [items])
    if not isinstance(items, list):
        raise InputError("it must hold a list of boxes")
    if not items:
        return items
    if not all(isinstance(item, dict) for item in items):
        return _unnamed(items, image_ids)
    records = [(f"box {n}", {_key(name): value for name, value in item.items()}) for n, item in enumerate(items)]
    for where, record in records:
        if "bbox" in record and "imageid" in record:  # without an image id, a bbox is as often corners as a size
            if not isinstance(record["bbox"], list) or len(record["bbox"]) != 4:
                raise InputError(f"{where}: bbox must be [x, y, width, height]")
            record.update(zip("xywh", record["bbox"], strict=True))
    return _from_records(records, image_ids)


def _is_comment(line: str, cells: list[str]) -> bool:
    """Whether the line is surely a comment. "#N/A,2,3,4" and "#7,1,2,3,4" may be boxes, and must not just vanish."""
    if not line.lstrip().startswith("#") or _coordinate_names(list(map(_key, cells))):
        return False
    like_a_box = len(cells) >= 4 and any(_is_number(cell) or cell.startswith("#") for cell in cells[1:])
    return line.split()[0] == "#" or not (like_a_box or SPREADSHEET_ERROR.fullmatch(cells[0]))


def _split(lines: list[tuple[int, str]], delimiter: str) -> list[Row]:
    """The rows that are neither empty nor comments, without empty cells at their end."""
    rows = []
    for number, line in lines:
        line = " ".join(line.split()) if delimiter == " " else line
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not _is_comment(line, cells):
            marked = delimiter == " " and cells[0] == "#"  # numpy's mark before a header is no column
            rows.append((f"line {number}", cells[marked:]))
    return rows


def _refuse_marked(rows: list[Row]) -> None:
    for where, cells in rows:
        if cells[0].startswith("#"):
            raise InputError(f"{where} starts with {cells[0]!r}; mend that cell, or start a comment with '# '")


def _from_table(text: str, image_ids: Sequence[str]) -> list[list[float]]:
    lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip()]
    # Of separators that serve equally well the first wins: "1,5;2,5;3,5;4,5" has decimal commas.
    openings = {delimiter: _split(lines[:OPENING_LINES], delimiter) for delimiter in ";\t|, "}
    for delimiter, opening in openings.items():
        for start, (_, cells) in enumerate(opening):
            if len(cells) >= 4 and _coordinate_names(names := list(map(_key, cells))):
                return _from_records(_named(names, _split(lines, delimiter)[start + 1 :]), image_ids)
    rows = _split(lines, max(openings, key=lambda delimiter: sum(len(cells) >= 4 for _, cells in openings[delimiter])))
    _refuse_marked(rows)
    titles = next((n for n, (_, cells) in enumerate(rows) if _is_number(cells[0]) or len(cells) >= 4), 0)
    rows = rows[titles:]
    if rows and [cell for cell in rows[0][1] if cell] in (list("0123"), list("01234")):
        raise InputError(f"{rows[0][0]} is either a box or column numbers; add or use the header x1,y1,x2,y2")
    if rows and not any(map(_is_number, rows[0][1])):
        raise InputError(f"{rows[0][0]}: the header must name x1, y1, x2, y2, or x, y, width, height")
    open_ended = re.search(r"[,;\t|]\s*\Z", text) is not None
    if rows and open_ended and all(len(cells) == 4 and cells[0].isdecimal() for _, cells in rows):
        raise InputError(f"{rows[-1][0]} ends in an empty cell, so it is a box or lacks y2; add the header x1,y1,x2,y2")
    for where, cells in rows:
        if len(cells) not in (4, 5) or len(cells) != len(rows[0][1]):
            raise InputError(f"{where} has {len(cells)} values; without a header, every row is [image,] x1, y1, x2, y2")
    return _unnamed([[_number(cell, where) for cell in cells] for where, cells in rows], image_ids)


def _named(names: list[str], rows: list[Row]) -> list[tuple[str, Record]]:
    if twice := [name for name in _coordinate_names(names) or () if names.count(name) > 1]:
        raise InputError(f"the header names {twice[0]} twice; rename the column that does not hold the boxes")
    rows = [(where, cells) for where, cells in rows if _key(cells[-1]) != names[-1] or list(map(_key, cells)) != names]
    _refuse_marked(rows)
    for where, cells in rows:
        if len(cells) > len(names):
            raise InputError(f"{where} has {len(cells)} values, but the header has {len(names)}")
    return [(where, dict(zip_longest(names, cells, fillvalue=""))) for where, cells in rows]


def read_boxes(path: Path, image_ids: Sequence[str] = ()) -> Any:
    """Boxes in a form that the API takes. `image_ids` names the images of the batch, for files that have several."""
    if len(set(image_ids)) < len(image_ids):
        raise InputError(f"--image-id is {list(image_ids)}; name each image once")
    if path.suffix.lower() in (".npy", ".npz"):
        arrays = read_arrays(path)
        if "boxes" not in arrays and len(arrays) != 1:
            raise InputError(f"{path} holds {list(arrays)}; the boxes must be its only array, or be named 'boxes'")
        return _unnamed(arrays.get("boxes", next(iter(arrays.values()))), image_ids)
    try:
        text = path.read_text(encoding="utf-8-sig")
        if not text.strip():
            raise InputError("it is empty")
        return (_from_json if path.suffix.lower() == ".json" else _from_table)(text, list(image_ids))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (ValueError, csv.Error, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error
