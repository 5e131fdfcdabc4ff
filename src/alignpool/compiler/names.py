"""A model's names, which may hold any text, in C and in Markdown."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator

from alignpool.model.report import printable

LONGEST_IDENTIFIER = 48
LONGEST_STRING = 1000  # bytes; C99 need not take more than 4,095 characters in a literal


def _words(name: str) -> str:
    unaccented = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return "_".join(re.findall("[a-z0-9]+", unaccented.lower()))[-LONGEST_IDENTIFIER:].strip("_")


def prefix(name: str) -> str:
    """An identifier to start all others with."""
    words = _words(name)
    return words if words[:1].isalpha() else f"model_{words}".strip("_")


def identifiers(names: Iterable[str]) -> Iterator[str]:
    """A lower-case ending of an identifier for each name. A repeat is numbered."""
    counts: dict[str, int] = {}
    for name in names:
        unique = words = _words(name) or "unnamed"
        while unique in counts:
            counts[words] += 1
            unique = f"{words}_{counts[words]}"
        counts[unique] = 1
        yield unique


def c_string(text: str) -> str:
    """A literal that is also safe inside a comment: it has no asterisk, trigraph or line break."""
    shown = text.encode(errors="replace")[:LONGEST_STRING].decode(errors="ignore").encode()
    return '"' + re.sub(rb"[^\w ./:;,=+()\[\]-]", lambda byte: b"\\%03o" % ord(byte[0]), shown).decode() + '"'


def markdown(text: str) -> str:
    """A code span that can stand in a table."""
    quoted = printable(json.dumps(text, ensure_ascii=False))[1:-1] or " "
    return "`" + re.sub("[`|]", lambda mark: f"\\u{ord(mark[0]):04x}", quoted) + "`"
