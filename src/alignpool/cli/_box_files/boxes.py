"""A file's boxes, and their way to corners in image pixels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from alignpool.cli._box_files.options import FORMATS, BoxOptions
from alignpool.host import arguments
from alignpool.host.boxes import Reals
from alignpool.spec import formats
from alignpool.spec.errors import InputError

LARGEST_SHARE = 1.5  # a detector's boxes can overhang the image
SIZE_TOLERANCE = 1.1  # a map without padding covers a little less than its image


def could_be_shares(values: Reals) -> bool:
    return bool(values.any() and (np.abs(values) <= LARGEST_SHARE).all())


def corners(values: Reals, box_formats: str | NDArray[np.str_]) -> Reals:
    """x1, y1, x2, y2 from K × 4 values, which have one of `FORMATS`, or one each."""
    _, from_corner, from_centre = (np.reshape(box_formats == name, (-1, 1)) for name in FORMATS)
    first, second = values[:, :2], values[:, 2:]
    with np.errstate(invalid="ignore", over="ignore"):  # the API names a box that is not finite
        start = np.where(from_centre, first - second / 2, first)
        return np.hstack([start, np.where(from_corner | from_centre, start + second, second)])


@dataclass
class FileBoxes:
    """Corners in the file's own unit. The boxes lie on one image, unless `images` or `counts` says otherwise."""

    options: BoxOptions
    corners: Reals
    images: Reals | None = None
    """Each box's index in the batch."""
    counts: list[int] | None = None
    """How many of the boxes, in their order, each image has."""
    normalized: bool | None = None
    """Whether the file says that its coordinates are shares of the image."""

    def in_pixels(self, extent: Reals) -> Reals | list[Reals]:
        """The boxes as the API takes them. `extent` is the height and width that the map covers, in image pixels."""
        pixels = self.corners * np.tile(self._image_size(extent)[::-1], 2) if self._are_shares(extent) else self.corners
        if self.images is not None:
            return np.column_stack([self.images, pixels])
        return pixels if self.counts is None else np.split(pixels, np.cumsum(self.counts)[:-1])

    def _are_shares(self, extent: Reals) -> bool:
        given = self.options.normalized
        if given is None and self.normalized is None:
            # A spatial scale as large as the map makes shares and pixels the same.
            if could_be_shares(self.corners) and extent.max() > LARGEST_SHARE:
                self.options.doubt(
                    "the boxes' coordinates all lie between about 0 and 1",
                    "give --normalized for shares of the image (with --box-format cxcywh for YOLO's labels), "
                    "or --no-normalized for pixels",
                )
            return False
        shares = bool(self.normalized if given is None else given)
        if shares and (beyond := np.abs(self.corners) > 2 * LARGEST_SHARE).any():
            raise InputError(
                f"a box reaches {self.corners[beyond][0]:g}, which is no share of the image; "
                "give --no-normalized for pixels, or name the columns with --box-columns"
            )
        return shares

    def _image_size(self, extent: Reals) -> Reals:
        if self.options.image_size is None:
            return extent
        given = self.options.image_size
        size = np.array(arguments.pair(arguments.real, "--image-size", given, 1, formats.MAX_COORDINATE))
        if (size > extent * SIZE_TOLERANCE).any() and (size[::-1] <= extent * SIZE_TOLERANCE).all():
            raise InputError(
                f"--image-size is {size[0]:g},{size[1]:g}, but the map covers {extent[0]:g},{extent[1]:g} pixels; "
                "give the height first"
            )
        return size
