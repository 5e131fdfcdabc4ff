"""What the names in a header, or the keys of a JSON object, say about the values under them."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from alignpool.cli._box_files.options import BoxOptions
from alignpool.spec.errors import InputError

# Names are compared as `key` gives them.
_CORNERS = ["x1 y1 x2 y2", "x0 y0 x1 y1", "xmin ymin xmax ymax", "left top right bottom", "xtl ytl xbr ybr"]
_FIRST_CORNERS = ["x0 y0", "xmin ymin", "left top", "x1 y1"]
_CENTRES = ["cx cy", "xc yc", "xcenter ycenter", "centerx centery", "xcentre ycentre", "centrex centrey"]
_SIZES = ["w h", "width height"]
# The four names of a box, best first, and the formats that each allows. The first format is the default.
_NAMINGS: list[tuple[str, tuple[str, ...]]] = [(names, ("xyxy",)) for names in _CORNERS]
_NAMINGS += [(f"x y {size}", ("xywh", "cxcywh")) for size in _SIZES]
_NAMINGS += [(f"{corner} {size}", ("xywh",)) for corner, size in product(_FIRST_CORNERS, _SIZES)]
_NAMINGS += [(f"{centre} {size}", ("cxcywh",)) for centre, size in product(_CENTRES, _SIZES)]
_PREFIXES = ("", "bbox", "box", "bb")
_PREFIXED = [([prefix + name for name in names.split()], fits) for prefix in _PREFIXES for names, fits in _NAMINGS]

# Words that may stand in brackets after a coordinate's name.
_CENTRE_WORDS = {"center", "centre", "mid", "middle"}
_SHARE_WORDS = {"normalized", "normalised", "norm", "relative", "rel"}
_PLAIN_WORDS = {"px", "pixel", "pixels", "in", "left", "top", "upper", "min", "corner", "int", "float"}
_FAR_CORNER_WORDS = {"right", "bottom", "lower", "max"}

_BATCH_INDEX = ("batch", "batchindex", "batchidx", "batchid", "image", "imageindex", "imageidx", "img")
_IMAGE_NAME = ("imageid", "filename", "file", "imagename")
_MAY_NAME_IMAGE = re.compile(
    r"(image|img|photo|picture|frame|page|video)(id|name|path|file|filename|url|uri|no|num|number|index|idx)?"
    r"|(file)?(path|url|uri)|fileid|fname"
)
_PHOTO = re.compile(r"\.(jpe?g|png|bmp|gif|tiff?|webp|heic|dcm)\s*$", re.IGNORECASE)
_FORMAT = ("bboxmode", "boxmode", "bboxformat", "boxformat")
_ANGLE = ("angle", "rotation", "theta")
_OTHER_GEOMETRY = {"x3": "a polygon's corners", "originalwidth": "Label Studio's percentages"}
EXPECTED = "x1, y1, x2, y2, or x, y, width, height, or cx, cy, width, height"


def key(name: str) -> str:
    """A name without case, punctuation or a remark in brackets: "X_min (px)" is "xmin"."""
    return re.sub(r"\([^()]*\)|[\W_]", "", name).lower()


def _naming(keys: Sequence[str]) -> tuple[list[str], tuple[str, ...]] | None:
    present = set(keys)
    return next(((names, fits) for names, fits in _PREFIXED if present.issuperset(names)), None)


def names_a_box(names: Sequence[str]) -> bool:
    return len(names) >= 4 and _naming(list(map(key, names))) is not None


def coordinate_places(names: Sequence[str]) -> list[int]:
    keys = list(map(key, names))
    if not (naming := _naming(keys)):
        raise InputError(f"a box needs {EXPECTED}, or a bbox")
    if twice := [name for name in naming[0] if keys.count(name) > 1]:
        raise InputError(f"the header names {twice[0]} twice; give --box-columns, with another name for one of them")
    return [keys.index(name) for name in naming[0]]


def is_format_name(name: str) -> bool:
    return key(name) in _FORMAT


def _remarks(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+|%", " ".join(re.findall(r"\([^()]*\)|%", name.lower()))))


def choose_format(fits: Sequence[str], given: str | None, source: str) -> str:
    """The format of values that `source` says to have one of `fits`."""
    if given and given not in fits:
        raise InputError(f"--box-format is {given}, but {source} means {' or '.join(fits)}")
    return given or fits[0]


@dataclass(frozen=True)
class Columns:
    """The places of a record's values."""

    coordinates: list[int]
    box_format: str | None
    """None for a JSON `bbox`, whose name leaves it open."""
    normalized: bool | None
    batch_index: int | None
    images: list[int]
    """Those that tell images apart. `--image-id` chooses by the first."""
    surely_images: bool
    """Whether the first of `images` can mean nothing else."""
    stated_format: int | None
    angle: int | None

    @classmethod
    def of(cls, names: Sequence[str], sample: Sequence[object], listed: bool, options: BoxOptions) -> "Columns":
        """`sample` is a record under those names. If `listed`, they end in four that stand for a JSON `bbox`."""
        keys = list(map(key, names))

        def places(wanted: Sequence[str]) -> list[int]:
            return [keys.index(name) for name in wanted if name in keys]

        for name in _OTHER_GEOMETRY.keys() & keys:
            options.doubt(f"{names[keys.index(name)]!r} suggests {_OTHER_GEOMETRY[name]}", "convert them to boxes")
        coordinates = list(range(len(names)))[-4:] if listed else coordinate_places(names)
        box_format, normalized = (None, None) if listed else _meaning(names, coordinates, options)
        sure = places(_IMAGE_NAME + _BATCH_INDEX)
        likely = [n for n, name in enumerate(keys) if _MAY_NAME_IMAGE.fullmatch(name)]
        if not sure and not likely:
            likely = [n for n, cell in enumerate(sample) if isinstance(cell, str) and _PHOTO.search(cell)]
        batch_index, stated_format, angle = (next(iter(places(of)), None) for of in (_BATCH_INDEX, _FORMAT, _ANGLE))
        images = list(dict.fromkeys(sure + likely))
        return cls(coordinates, box_format, normalized, batch_index, images, bool(sure), stated_format, angle)


def _meaning(names: Sequence[str], places: Sequence[int], options: BoxOptions) -> tuple[str, bool | None]:
    """The format of the coordinates at `places`, and whether their names call them shares of the image."""
    own = [names[place] for place in places]
    header = repr(",".join(own))
    naming = _naming(list(map(key, own)))
    assert naming
    fits = naming[1]
    near, far = _remarks(" ".join(own[:2])), _remarks(" ".join(own[2:]))
    if near & _CENTRE_WORDS and "cxcywh" in fits:
        fits, near = ("cxcywh",), near - _CENTRE_WORDS
    remarks = (near | far - _FAR_CORNER_WORDS) - _PLAIN_WORDS
    if unknown := remarks - _SHARE_WORDS:
        cause = f"the header {header} says {min(unknown)!r}, so these may not be pixels"
        options.doubt(cause, "convert them, or give plain names with --box-columns")
    normalized = True if remarks & _SHARE_WORDS else None
    if options.box_format == "xyxy" and "xyxy" not in fits:
        warnings.warn(f"the header {header} names a size, so it is read as a corner and a size", stacklevel=1)
        return "xywh", normalized
    return choose_format(fits, options.box_format, f"the header {header}"), normalized
