"""From a table's text to rows of cells."""

import csv
import io
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from alignpool.host.boxes import MAX_BOXES
from alignpool.spec.errors import InputError

MAX_LINES = MAX_BOXES
MAX_LINE_LENGTH = 131_072  # the csv module's limit for one cell
# Of separators that serve equally well the first wins: "1,5;2,5;3,5;4,5" has decimal commas.
DELIMITERS = ";\t|, "


class Row(NamedTuple):
    number: int
    cells: list[str]
    """Without spaces around them, and without empty ones at the end."""

    @property
    def where(self) -> str:
        return f"line {self.number}"


def check_length(data: bytes) -> None:
    if (count := max(data.count(b"\n"), data.count(b"\r"))) > MAX_LINES:
        raise InputError(f"it has {count:,} lines; the limit is {MAX_LINES:,}")


def lines(data: bytes) -> Iterator[str]:
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig")
    for number, line in enumerate(iter(partial(text.readline, MAX_LINE_LENGTH + 1), ""), 1):
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(f"line {number} is longer than the limit of {MAX_LINE_LENGTH:,} characters")
        yield line


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def split(line: str, delimiter: str) -> list[str]:
    line = " ".join(line.split()) if delimiter == " " else line
    return _trimmed(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))


def rows(data: bytes, delimiter: str) -> Iterator[Row]:
    """The rows that are not empty. Only in CSV can a quoted cell span lines: other tables hold lone quotes as text."""
    if delimiter not in ",;":
        every = (Row(number, split(line, delimiter)) for number, line in enumerate(lines(data), 1))
        yield from (row for row in every if row.cells)
        return
    # A quote in a comment opens no cell.
    text = (line.replace('"', "") if line.startswith("# ") and line.count('"') % 2 else line for line in lines(data))
    reader, number = csv.reader(text, delimiter=delimiter, skipinitialspace=True), 1
    for cells in reader:
        if reader.line_num > number and any(cell.partition("\n")[2].count(delimiter) >= 3 for cell in cells):
            raise InputError(f"line {number} opens a quote that takes in the rows below it; close the quote")
        if cells := _trimmed(cells):
            yield Row(number, cells)
        number = reader.line_num + 1
