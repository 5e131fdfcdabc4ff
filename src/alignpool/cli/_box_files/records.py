"""Boxes from values that have names: the rows under a header, or JSON objects."""

import re
import reprlib
from array import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from alignpool.cli._box_files.boxes import FileBoxes, corners
from alignpool.cli._box_files.cells import Numbers, is_number
from alignpool.cli._box_files.columns import Columns, choose_format, key
from alignpool.cli._box_files.options import FORMATS, BoxOptions
from alignpool.host.boxes import check_count
from alignpool.spec.errors import InputError

# What a `bbox_mode` may say: a format, and whether it is in shares of the image. The numbers are Detectron2's.
_MODES: dict[str, tuple[str, bool | None]] = {name: (name, None) for name in FORMATS}
_MODES |= dict.fromkeys(["0", "xyxyabs"], ("xyxy", False)) | dict.fromkeys(["1", "xywhabs"], ("xywh", False))
_MODES |= dict.fromkeys(["2", "xyxyrel"], ("xyxy", True)) | dict.fromkeys(["3", "xywhrel"], ("xywh", True))
NO_IMAGE_NAMES = "--image-id needs boxes that name their image, such as by image_id, filename or image"


class Record(NamedTuple):
    where: str
    names: tuple[str, ...]
    cells: Sequence[object]
    listed: bool = False
    """Whether the last four cells are a JSON `bbox`."""


def _label(cell: object) -> str:
    """A cell as a name. pandas writes the id 139 as 139.0 in a column with gaps."""
    return re.sub(r"^(\d+)\.0$", r"\1", str(cell).strip())


def stated_format(mode: object, options: BoxOptions) -> tuple[str, bool | None]:
    """The format that a `bbox_mode` names, and whether it is in shares of the image."""
    source = f"the box mode {reprlib.repr(mode)}"
    name = _label(mode) if is_number(mode) else key(str(mode)).removeprefix("boxmode")
    if name not in _MODES:
        raise InputError(f"{source} is none of {', '.join(FORMATS)}, or Detectron2's modes of upright boxes, 0 to 3")
    box_format, normalized = _MODES[name]
    return choose_format([box_format], options.box_format, source), normalized


def _meaning(record: Record, columns: Columns, options: BoxOptions) -> tuple[str, bool | None]:
    """A record's format, and whether it says that it is in shares of the image."""
    if columns.angle is not None and not re.fullmatch(r"-?[0.,]*|None", angle := str(record.cells[columns.angle])):
        options.doubt(f"{record.where} is turned by {angle}", "the operators take upright boxes only")
    if columns.stated_format is not None:
        stated, normalized = stated_format(record.cells[columns.stated_format], options)
        if columns.box_format not in (None, stated):
            raise InputError(
                f"{record.where} says {stated}, but its names mean {columns.box_format}; give --box-format"
            )
        return stated, normalized
    if columns.box_format:
        return columns.box_format, columns.normalized
    if not options.box_format and "imageid" not in map(key, record.names):
        raise InputError(f"{record.where}: without COCO's image_id, a bbox is corners or a size; give --box-format")
    return options.box_format or "xywh", None


class _Batch:
    """Gives each record its image's place in the batch, and refuses to lay two images' boxes on one."""

    def __init__(self, options: BoxOptions, numbers: Numbers) -> None:
        self._options, self._numbers = options, numbers
        self._wanted = {_label(name): place for place, name in enumerate(options.image_id or ())}
        self._missing = set(self._wanted)
        self._first_names: dict[tuple[float | None, str], str] = {}
        self._unplaced: set[str] = set()
        self.places = array("d")

    def takes(self, record: Record, columns: Columns) -> bool:
        names = [(record.names[n], _label(record.cells[n])) for n in columns.images]
        place: float | None = None
        if self._wanted:
            if not names:
                raise InputError(NO_IMAGE_NAMES)
            if (place := self._wanted.get(names[0][1])) is None:
                return False
            self._missing.discard(names[0][1])
        elif columns.batch_index is not None and is_number(record.cells[columns.batch_index]):
            place = self._numbers.read(record.cells[columns.batch_index], record.where)
        else:
            self._unplaced.add(names.pop(0)[1] if columns.surely_images else "")
        if place is not None:
            self.places.append(place)
        for column, name in names:
            if (first := self._first_names.setdefault((place, column), name)) != name:
                by_id = place is None and not columns.surely_images and column == names[0][0]
                self._options.doubt(
                    f"{column!r} names two images for the same map, {first!r} and {name!r} ({record.where})",
                    "choose with --image-id" if by_id else "keep one's boxes, or rename the column with --box-columns",
                )
        return True

    def finish(self) -> None:
        if self.places and self._unplaced:
            raise InputError(f"some boxes have a batch index, but others have {min(self._unplaced)!r}")
        if len(self._unplaced) > 1:
            images = f"{len(self._unplaced)} images, such as {max(self._unplaced)!r}"
            raise InputError(f"its boxes lie on {images}; choose with --image-id")
        if self._missing:
            raise InputError(f"no box lies on image {min(self._missing)!r}")


def from_records(records: Iterable[Record], options: BoxOptions, numbers: Numbers) -> FileBoxes:
    known: dict[tuple[tuple[str, ...], bool], Columns] = {}
    batch, values, box_formats, units = _Batch(options, numbers), array("d"), [], set()
    for record in records:
        if not (columns := known.get(kind := (record.names, record.listed))):
            try:
                columns = known[kind] = Columns.of(record.names, record.cells, record.listed, options)
            except InputError as error:
                raise InputError(f"{record.where}: {error}") from None
        if batch.takes(record, columns):
            box_format, normalized = _meaning(record, columns, options)
            values.extend([numbers.read(record.cells[place], record.where) for place in columns.coordinates])
            box_formats.append(box_format)
            units.add(normalized)
            check_count("it", len(box_formats))
    if known:
        batch.finish()
    numbers.finish()
    if True in units and len(units) > 1:
        raise InputError("some boxes are in pixels and others in shares of the image; convert them to one unit")
    found = corners(np.array(values).reshape(-1, 4), np.array(box_formats, str))
    images = np.array(batch.places) if batch.places else None
    return FileBoxes(options, found, images, normalized=units.pop() if len(units) == 1 else None)
