"""The row of sums that a spreadsheet puts at the end of a table."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence

from alignpool.cli._box_files.lines import Row
from alignpool.cli._box_files.options import BoxOptions

_SUMMARY = re.compile(r"(grand |sub)?totals?|sum|summe|gesamt|mean|average|avg|median", re.IGNORECASE)
_ROUNDING = 0.01  # a spreadsheet saves what it shows


def _values(row: Row, places: Sequence[int]) -> list[float]:
    """Zeros for a row that holds no box. If it is used, it is refused by its line later."""
    try:
        return [float(row.cells[place].replace(",", ".")) for place in places]
    except (ValueError, IndexError):
        return [0.0] * len(places)


def without_total(rows: Iterable[Row], places: Sequence[int], options: BoxOptions) -> Iterator[Row]:
    """The rows, less a last one that is called a total and is one. `places` are those of the coordinates."""
    last, above, sums = None, 0, [0.0] * len(places)
    for row in rows:
        if last:
            yield last
            above, sums = above + 1, [total + value for total, value in zip(sums, _values(last, places), strict=True)]
        last = row
    if not last:
        return
    pairs = list(zip(sums, _values(last, places), strict=True))
    label = next((cell for cell in last.cells if _SUMMARY.fullmatch(cell.rstrip(": "))), None)
    if label and above:
        if all(math.isclose(*pair, rel_tol=_ROUNDING) for pair in pairs):
            return
        cause = f"{last.where} is called {label!r}, so it may sum up the boxes above it"
        options.doubt(cause, "delete it, or give --box-format xyxy if it is a box")
    # Equal sums come from squares on a diagonal, which are made up and add up by chance.
    elif above > 1 and len(set(sums)) == len(sums) and all(math.isclose(*pair, rel_tol=1e-4) for pair in pairs):
        cause = f"{last.where} holds the sums of the rows above it"
        options.doubt(cause, "delete it, or give --box-format xyxy if it is a box")
    yield last
