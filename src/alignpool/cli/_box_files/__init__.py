"""Box files: .npy, .npz, text tables and JSON. What could mean two things is refused, with the option that settles it.

`tables` and `json_files` take a file apart. Values that have names go on to `records`, and bare numbers to `rows`.
Both give `FileBoxes`, which become pixels once the image's size is known.
"""

import csv
from pathlib import Path

from alignpool.cli import _arrays
from alignpool.cli._box_files import json_files, rows, tables
from alignpool.cli._box_files.boxes import FileBoxes
from alignpool.cli._box_files.options import BoxOptions, add_arguments
from alignpool.host.boxes import check_count
from alignpool.spec.errors import InputError

__all__ = ["BoxOptions", "FileBoxes", "add_arguments", "read_boxes"]

MAX_FILE_BYTES = 512 << 20  # COCO's training annotations fit


def _array(path: Path) -> _arrays.Array:
    arrays = _arrays.Arrays(path)
    if "boxes" not in arrays and len(arrays) != 1:
        raise InputError(f"{path} holds {list(arrays)}; the boxes must be its only array, or be named 'boxes'")
    name = "boxes" if "boxes" in arrays else arrays.names[0]
    rows.check_shape(str(path), shape := arrays.shape(name))
    check_count(str(path), shape[0])
    return arrays.read(name, MAX_FILE_BYTES)


def _contents(path: Path) -> bytes:
    if path.stat().st_size <= MAX_FILE_BYTES:
        with path.open("rb") as file:
            data = file.read(path.stat().st_size or MAX_FILE_BYTES + 1)  # a pipe has no size
        if len(data) <= MAX_FILE_BYTES:
            return data
    raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MiB; keep only the images that you need")


def read_boxes(path: Path, options: BoxOptions) -> FileBoxes:
    array = _array(path) if path.suffix.lower() in _arrays.SUFFIXES else None
    try:
        if array is not None:
            return rows.from_array(array, options)
        if path.suffix.lower() == ".json":
            return json_files.read(_contents(path).decode("utf-8-sig"), options)
        return tables.read(_contents(path), options)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (ValueError, csv.Error, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error
