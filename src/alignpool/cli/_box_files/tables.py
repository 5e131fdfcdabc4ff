"""Box files that are text tables: CSV, TSV, and columns between spaces or bars."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice

import numpy as np

from alignpool.cli._box_files import columns, lines
from alignpool.cli._box_files.boxes import FileBoxes
from alignpool.cli._box_files.cells import Numbers, is_number
from alignpool.cli._box_files.lines import DELIMITERS, Row
from alignpool.cli._box_files.options import BoxOptions
from alignpool.cli._box_files.records import Record, from_records
from alignpool.cli._box_files.rows import check_width, doubt_corners, from_array
from alignpool.cli._box_files.totals import without_total
from alignpool.spec.errors import InputError

OPENING_LINES = 1000  # these decide the separator and hold the header
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[^\sa-z]+[!?])")


def _numbers_in(cells: Sequence[str]) -> int:
    return sum(map(is_number, cells))


def _names(line: str, delimiter: str) -> list[str]:
    cells = lines.split(line, delimiter)
    return cells[1:] if delimiter == " " and cells[:1] == ["#"] else cells  # numpy's mark before a header is no column


def _header(opening: Sequence[str]) -> tuple[Row, str] | None:
    """The first line that names a box's coordinates, and its separator."""
    for delimiter in DELIMITERS:
        for number, line in enumerate(opening, 1):
            if columns.names_a_box(names := _names(line, delimiter)):
                return Row(number, names), delimiter
    return None


def _delimiter(opening: Sequence[str], preferred: str = "") -> str:
    """The separator that makes most of these lines boxes. numpy lets the header have another."""

    def merit(delimiter: str) -> tuple[int, int]:
        split = [lines.split(line, delimiter) for line in opening if not line.startswith("# ")]
        boxes = sum(_numbers_in(cells) >= 4 for cells in split)
        return boxes, 0 if boxes else sum(len(cells) >= 4 for cells in split)

    return max(preferred + DELIMITERS, key=merit)


def _is_comment(row: Row, delimiter: str) -> bool:
    """Whether the row is a comment. "#N/A,2,3,4" and "#7,1,2,3,4" may be boxes, and must not just vanish."""
    first, *others = row.cells
    if not first.startswith("#"):
        return False
    like_a_box = len(others) >= 3 and any(is_number(cell) or cell.startswith("#") for cell in others)
    spaced = first.split()[0] == "#" and (first != "#" or delimiter.isspace())
    if not spaced and (like_a_box or _SPREADSHEET_ERROR.fullmatch(first)):
        raise InputError(f"{row.where} starts with {first!r}; mend that cell, or start a comment with '# '")
    return True


def _rows_under(names: Sequence[str], rows: Iterable[Row], delimiter: str, options: BoxOptions) -> Iterator[Row]:
    """The rows under a header, less comments and repeats of that header."""
    places, keys = columns.coordinate_places(names), list(map(columns.key, names))
    for row in rows:
        cells = row.cells
        if not is_number(cells[-1]) and list(map(columns.key, cells)) == keys:
            continue
        # Where the first column is text, "#" may be that text.
        fits = cells[0].startswith("#") and max(places) < len(cells) <= len(names)
        if fits and cells[0].split()[0] == "#" and all(is_number(cells[place]) for place in places):
            if cells[0] != "#" or delimiter == " ":
                cause = f"{row.where} is either a comment or a box whose {names[0]!r} starts with '#'"
                options.doubt(cause, "take out the '#' to keep it, or give --box-format xyxy to skip it")
                continue
        elif _is_comment(row, delimiter):
            continue
        if len(cells) > len(names):
            raise InputError(f"{row.where} has {len(cells)} values, but the header has {len(names)}")
        if len(cells) < len(names) and delimiter == " ":  # spaces do not show which cell is empty
            cause = f"{row.where} has {len(cells)} values, but the header has {len(names)}"
            options.doubt(cause, "name each column with --box-columns")
        yield row


def _named(names: Sequence[str], rows: Iterable[Row], delimiter: str, options: BoxOptions) -> FileBoxes:
    kept = without_total(_rows_under(names, rows, delimiter, options), columns.coordinate_places(names), options)
    header = tuple(names)
    records = (Record(row.where, header, row.cells + [""] * (len(names) - len(row.cells))) for row in kept)
    return from_records(records, options, Numbers(options, delimiter))


def _unnamed(rows: Iterable[Row], delimiter: str, open_ended: bool, options: BoxOptions) -> FileBoxes:
    numbers, values, width, may_lack_y2 = Numbers(options, delimiter), array("d"), 0, open_ended
    boxes = (row for row in rows if not _is_comment(row, delimiter))
    for row in without_total(boxes, range(-4, 0), options):
        if not width:
            check_width(width := len(row.cells), options, row.where)
        if len(row.cells) != width:
            raise InputError(f"{row.where} has {len(row.cells)} values, but the first box has {width}")
        values.extend([numbers.read(cell, row.where) for cell in row.cells])
        may_lack_y2 &= width == 4 and row.cells[0].isdecimal()
    numbers.finish()
    if width and may_lack_y2:
        raise InputError(f"{row.where} ends in an empty cell, so it is a box or lacks y2; give --box-columns")
    return doubt_corners(from_array(np.array(values).reshape(-1, width or 4), options))


def _without_header(data: bytes, delimiter: str, options: BoxOptions) -> FileBoxes:
    """A table whose header, if it has one, does not name a box."""

    def is_title(row: Row) -> bool:
        if row.cells[0].startswith("#"):
            return _numbers_in(row.cells) < 4 and _is_comment(row, delimiter)
        return not is_number(row.cells[0]) and len(row.cells) < 4

    rows: Iterator[Row] = dropwhile(is_title, lines.rows(data, delimiter))
    if not (first := next(rows, None)):
        if title := next((row for row in lines.rows(data, delimiter) if not _is_comment(row, delimiter)), None):
            raise InputError(f"{title.where} has too few values for a box, and no box follows it")
        return from_array([], options)
    numbered = [cell for cell in first.cells if cell] == list(map(str, range(max(4, _numbers_in(first.cells)))))
    if numbered and not first.cells[0]:  # pandas' own names for an array's columns, after its index
        rows = (Row(row.number, row.cells[not options.box_columns :] or [""]) for row in rows)
    elif numbered:
        raise InputError(f"{first.where} is either a box or column numbers; add or use the header x1,y1,x2,y2")
    elif _numbers_in(first.cells):
        rows = chain([first], rows)
    elif not options.box_columns:
        raise InputError(f"{first.where}: the header must name {columns.EXPECTED}; --box-columns gives other names")
    if options.box_columns:
        return _named(options.box_columns, rows, delimiter, options)
    open_ended = data[-lines.MAX_LINE_LENGTH :].rstrip(b" \r\n").endswith((b",", b";", b"\t", b"|"))
    return _unnamed(rows, delimiter, open_ended, options)


def read(data: bytes, options: BoxOptions) -> FileBoxes:
    lines.check_length(data)
    if not any(line.strip() for line in lines.lines(data)):
        raise InputError("it is empty")
    if options.box_columns and not columns.names_a_box(options.box_columns):
        raise InputError(f"--box-columns must name {columns.EXPECTED}")
    opening = list(islice(lines.lines(data), OPENING_LINES))
    if not (found := _header(opening)):
        return _without_header(data, _delimiter(opening), options)
    header, delimiter = found
    if opening[header.number - 1].startswith("#"):
        delimiter = _delimiter(opening[header.number :], delimiter)
    for number, line in enumerate(opening[: header.number - 1], 1):
        if len(cells := lines.split(line, delimiter)) == _numbers_in(cells) >= 4:
            options.doubt(f"line {number} looks like a box, but stands above the header", "move the header up")
    rows = (row for row in lines.rows(data, delimiter) if row.number > header.number)
    return _named(options.box_columns or header.cells, rows, delimiter, options)
