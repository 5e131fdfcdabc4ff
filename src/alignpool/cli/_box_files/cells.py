"""Numbers from the cells of a table, whose decimal mark depends on who saved it."""

import re
import reprlib

from alignpool.cli._box_files.options import BoxOptions
from alignpool.spec.errors import InputError

_NUMBER = re.compile(r"[-+−]?(\d[\d.,]*(?<!,)|[.,]\d+|nan|inf)(e[-+]?\d+)?", re.IGNORECASE)
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    "point": re.compile(r"[-+]?\d{1,3}([,'’\s]\d{3})+(\.\d*)?"),  # noqa: RUF001
    "comma": re.compile(r"[-+]?\d{1,3}([.'’\s]\d{3})+(,\d*)?"),  # noqa: RUF001
}
_SPREADSHEET_DELIMITERS = (";", "\t")
_MOST_THOUSANDS = 16  # of a coordinate
_REMEDY = "give --decimal-mark point or --decimal-mark comma"


def is_number(cell: object) -> bool:
    return _NUMBER.fullmatch(str(cell).strip()) is not None


class Numbers:
    """Reads the numbers of one file. "1.200" is 1.2 unless the others hint at 1200, which `finish` then tells."""

    def __init__(self, options: BoxOptions, delimiter: str = ",") -> None:
        self._options, self._delimiter = options, delimiter
        self._doubtful: str | None = None
        self._decimal_comma = self._decimal_point = self._large_whole = False

    def read(self, cell: object, where: str) -> float:
        text = str(cell).strip().replace("−", "-")
        mark = self._options.decimal_mark
        if mark and isinstance(cell, str):
            text = _without_groups(text, mark, where)
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            grouped = not mark and any(pattern.fullmatch(text) for pattern in _GROUPED.values())
            problem = f"has a thousands separator; {_REMEDY}" if grouped else "is not a number"
            raise InputError(f"{where}: {reprlib.repr(cell)} {problem}") from None
        if not mark and isinstance(cell, str):
            self._note(text, value, where)
        return value

    def _note(self, text: str, value: float, where: str) -> None:
        if "," in text:
            if _MAY_BE_THOUSANDS.fullmatch(text):
                raise InputError(f"{where}: {text!r} has either a decimal comma or a thousands separator; {_REMEDY}")
            self._decimal_comma = True
        elif "." not in text:
            self._large_whole |= value > _MOST_THOUSANDS
        elif abs(value) < _MOST_THOUSANDS + 1 and _MAY_BE_THOUSANDS.fullmatch(text):
            self._doubtful = self._doubtful or f"{where}: {text!r}"
        else:
            self._decimal_point = True

    def finish(self) -> None:
        among_whole = self._delimiter in _SPREADSHEET_DELIMITERS and self._large_whole and not self._decimal_point
        if self._doubtful and (self._decimal_comma or among_whole):
            self._options.doubt(f"{self._doubtful} has either a decimal point or a thousands separator", _REMEDY)


def _without_groups(text: str, mark: str, where: str) -> str:
    decimal, other = ".," if mark == "point" else ",."
    if _GROUPED[mark].fullmatch(text):
        return re.sub(rf"[^-\d{decimal}]", "", text)
    if other in text:
        raise InputError(f"{where}: {reprlib.repr(text)} is not a number with a decimal {mark}")
    return text
