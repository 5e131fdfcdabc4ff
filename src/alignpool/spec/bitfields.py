"""Records of bit fields, declared once as dataclasses for the RTL, the hosts and the docs to read."""

import dataclasses
from collections.abc import Iterator
from enum import IntEnum
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

Record = TypeVar("Record")


class Field(NamedTuple):
    """One leaf of a record. `path` is dotted, `offset` counts bits from the record's start."""

    path: str
    offset: int
    width: int
    signed: bool
    kind: type
    doc: str

    @property
    def mask(self) -> int:
        return ((1 << self.width) - 1) << self.offset

    @property
    def choices(self) -> type[IntEnum] | None:
        return self.kind if issubclass(self.kind, IntEnum) else None


def bits(width: int, doc: str, *, default: Any = 0, signed: bool = False, gap: int = 0) -> Any:
    """Declare a field, followed by `gap` reserved bits."""
    return dataclasses.field(default=default, metadata={"width": width, "doc": doc, "signed": signed, "gap": gap})


def flag(doc: str, *, gap: int = 0) -> Any:
    return bits(1, doc, default=False, gap=gap)


def _members(record: Any) -> Iterator[tuple[dataclasses.Field[Any], int]]:
    offset = 0
    for member in dataclasses.fields(record):
        yield member, offset
        offset += _span(member)


def _span(member: dataclasses.Field[Any]) -> int:
    if dataclasses.is_dataclass(member.type):
        return sum(map(_span, dataclasses.fields(member.type)))
    return int(member.metadata["width"] + member.metadata["gap"])


@cache
def fields(record: type) -> tuple[Field, ...]:
    """The leaves of a record, nested records included, from bit 0 up."""
    leaves: list[Field] = []
    for member, offset in _members(record):
        assert isinstance(member.type, type)
        if dataclasses.is_dataclass(member.type):
            leaves += [
                f._replace(path=f"{member.name}.{f.path}", offset=offset + f.offset) for f in fields(member.type)
            ]
        else:
            meta = member.metadata
            leaves.append(Field(member.name, offset, meta["width"], meta["signed"], member.type, meta["doc"]))
    return tuple(leaves)


def pack(record: Any) -> int:
    """The record's bits. A value that its field cannot hold raises `OverflowError`."""
    packed = 0
    record_type: type = type(record)
    for field in fields(record_type):
        value = int(attrgetter(field.path)(record))
        if (value + (field.signed << (field.width - 1))) >> field.width:
            raise OverflowError(f"{field.path} is {value}, which does not fit {field.width} bits")
        packed |= (value << field.offset) & field.mask
    return packed


def unpack(record: type[Record], packed: int) -> Record:
    """The inverse of `pack`. Reserved bits are ignored; a value outside an enumeration raises `ValueError`."""
    values = {}
    for member, offset in _members(record):
        assert isinstance(member.type, type)
        if dataclasses.is_dataclass(member.type):
            values[member.name] = unpack(member.type, packed >> offset)
        else:
            width = member.metadata["width"]
            sign = member.metadata["signed"] << (width - 1)
            values[member.name] = member.type((((packed >> offset) & ((1 << width) - 1)) ^ sign) - sign)
    return record(**values)
