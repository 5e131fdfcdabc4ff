"""The options that say how to read a box file."""

import argparse
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Self

from alignpool.cli import _values
from alignpool.spec.errors import InputError

FORMATS = ("xyxy", "xywh", "cxcywh")  # as torchvision names them


def add_arguments(
    parser: argparse.ArgumentParser, size_help: str = "for --normalized (default: the map's, over the spatial scale)"
) -> None:
    add = parser.add_argument_group("how to read a box file").add_argument
    add("--box-format", choices=FORMATS, help="two corners, a corner and a size, or the centre and a size")
    add(
        "--box-columns",
        metavar="NAME,...",
        type=lambda names: _values.text(names).split(","),
        help="a header for the file's columns, such as x1,y1,x2,y2,score",
    )
    add("--normalized", action=argparse.BooleanOptionalAction, help="coordinates are shares of the image, or pixels")
    add(
        "--image-size",
        metavar="H,W",
        type=_values.numbers,
        help=f"the image's height and width {size_help}",
    )
    add("--image-id", metavar="ID", type=_values.text, nargs="+", help="the file's images to take, in batch order")
    add("--decimal-mark", choices=["point", "comma"], help="the other one then separates thousands")


@dataclass
class BoxOptions:
    """The options of `add_arguments`. None stands for one that is not given."""

    box_format: str | None = None
    box_columns: Sequence[str] | None = None
    normalized: bool | None = None
    image_size: float | Sequence[float] | None = None
    image_id: Sequence[str] | None = None
    decimal_mark: str | None = None
    _warned: set[str] = field(default_factory=set, init=False)

    def __post_init__(self) -> None:
        if self.image_id and len(set(self.image_id)) < len(self.image_id):
            raise InputError(f"--image-id is {list(self.image_id)}; name each image once")
        if self.image_size is not None and not self.normalized:
            raise InputError("--image-size needs --normalized; boxes in pixels are not resized")

    @classmethod
    def of(cls, args: argparse.Namespace, has_file: bool, file_option: str = "--boxes") -> Self:
        values = {option.name: getattr(args, option.name) for option in fields(cls) if option.init}
        if not has_file and (given := [name for name, value in values.items() if value is not None]):
            raise InputError(f"--{given[0].replace('_', '-')} needs {file_option}, the file to read")
        return cls(**values)

    def doubt(self, cause: str, remedy: str) -> None:
        """Refuse what could mean two things. `--box-format xyxy` vouches for the file, and leaves one warning."""
        if self.box_format != "xyxy":
            raise InputError(f"{cause}; {remedy}")
        if remedy not in self._warned:
            self._warned.add(remedy)
            warnings.warn(f"{cause}; --box-format xyxy takes the file as it stands", stacklevel=1)
