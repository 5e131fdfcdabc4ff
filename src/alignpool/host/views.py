"""Other ways to look at the same bytes. Each gives the same result, in a different number of cycles.

Only addresses and strides change: no byte is moved. A function gives None where its view does not apply.
"""

from dataclasses import replace
from typing import NamedTuple

from alignpool.host.windows import Piece, Windows, ceil_div, cut, identity
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job, Rounding, Tensor

FLAT_ROW_WORDS = 16  # a row of a flat view is about one burst


class View(NamedTuple):
    """Windows over `items` images. Of `job`, only the fields that say how cells become a code are set."""

    job: Job
    source: Tensor
    target: Tensor
    items: int
    channels: int
    rows: Windows
    columns: Windows


def moved(tensor: Tensor, offset: int) -> Tensor:
    return replace(tensor, address=tensor.address + offset)


def _swapped(tensor: Tensor) -> Tensor:
    return replace(tensor, pixel_stride=tensor.row_stride, row_stride=tensor.pixel_stride)


def transposed(view: View) -> View | None:
    """Columns become rows. A row of the pass down lasts four cycles at least, which a narrow map cannot fill."""
    # In these two, the passes round differently when they change places.
    if view.rows.interpolates and view.columns.interpolates:
        return None
    if view.job.packed and view.job.average and view.job.rounding == Rounding.RESCALE:
        return None
    return view._replace(
        source=_swapped(view.source), target=_swapped(view.target), rows=view.columns, columns=view.rows
    )


def _one_image(tensor: Tensor, rows: int) -> Tensor | None:
    if rows == 1:
        return replace(tensor, row_stride=tensor.item_stride)
    return tensor if tensor.item_stride == rows * tensor.row_stride else None


def stacked(view: View) -> View | None:
    """The batch is one tall image, if the windows repeat from image to image. The walker then never drains."""
    rows = view.rows
    stride = rows.size * rows.unit if rows.outputs == 1 else rows.stride
    repeats = rows.outputs * stride == rows.size * rows.unit and rows.dilation == 1 and not rows.sampled
    if view.items == 1 or not repeats or rows.origin < 0 or rows.last(rows.outputs - 1) >= rows.size:
        return None
    source, target = _one_image(view.source, rows.size), _one_image(view.target, rows.outputs)
    if not source or not target:
        return None
    tall = replace(rows, size=rows.size * view.items, outputs=rows.outputs * view.items, stride=stride)
    return view._replace(source=source, target=target, items=1, rows=tall)


def _has_dense_rows(view: View) -> bool:
    return view.source.pixel_stride == view.target.pixel_stride == view.channels


def _some_columns(view: View, start: int, stop: int) -> View:
    columns = view.columns
    cells, _, part = cut(Piece(range(columns.size), range(columns.outputs), columns), start, stop)
    source, target = moved(view.source, cells.start * view.channels), moved(view.target, start * view.channels)
    return view._replace(source=source, target=target, columns=part)


def widened(view: View) -> list[View] | None:
    """At stride 1, a row is one wide pixel, and the next cell of every window is that pixel one column on.

    Every lane then works, however few the channels. Windows that hang over an edge stay as they are.
    """
    columns = view.columns
    start, stop = max(-columns.origin, 0), min(columns.size - columns.last(0), columns.outputs)
    if not _has_dense_rows(view) or columns.stride != 1 or columns.unit != 1 or start >= stop:
        return None
    inside = _some_columns(view, start, stop)
    pixel_stride = view.channels if columns.kernel > 1 else 0  # a stride that is never taken need not be aligned
    wide = inside._replace(
        source=replace(inside.source, pixel_stride=pixel_stride * columns.dilation),
        target=replace(inside.target, pixel_stride=pixel_stride),
        channels=view.channels * (stop - start),
        columns=Windows(size=columns.kernel, outputs=1, kernel=columns.kernel),
    )
    edges = [(0, start), (stop, columns.outputs)]
    return [wide, *(_some_columns(view, first, end) for first, end in edges if first < end)]


def packs(channels: int, columns: Windows, config: Config) -> bool:
    """Whether these are the pairs of neighbouring columns of a one-channel plane."""
    pairs = (columns.kernel, columns.stride, columns.origin, columns.dilation, columns.unit) == (2, 2, 0, 1, 1)
    return config.packed and channels == 1 and pairs and 2 * columns.outputs <= columns.size


def packed(view: View, config: Config) -> list[View] | None:
    """A row of a plane is one pixel, whose pairs of bytes the packed mode reduces."""
    if not _has_dense_rows(view) or not packs(view.channels, view.columns, config):
        return None
    row = view._replace(
        job=replace(view.job, packed=True),
        source=replace(view.source, pixel_stride=0),
        target=replace(view.target, pixel_stride=0),
        channels=view.columns.outputs,
        columns=identity(1),
    )
    return [row]


def _is_contiguous(tensor: Tensor, view: View) -> bool:
    row = view.columns.size * view.channels
    return tensor.row_stride == row and (view.items == 1 or tensor.item_stride == view.rows.size * row)


def flattened(view: View, config: Config) -> list[View] | None:
    """Where an output needs only its own cell, the tensor is a run of bytes: whole rows, whole tiles, and the rest."""
    if not (view.rows.is_identity and view.columns.is_identity and _has_dense_rows(view)):
        return None
    if not (_is_contiguous(view.source, view) and _is_contiguous(view.target, view)):
        return None
    size = left = view.items * view.rows.size * view.columns.size * view.channels
    pixel, most_columns = config.max_tile * config.lanes, ceil_div(FLAT_ROW_WORDS, config.max_tile)
    parts = []
    while left:
        channels = min(left, pixel)
        columns = min(left // channels, most_columns)
        rows = left // (columns * channels)
        source, target = (
            Tensor(address=tensor.address + size - left, pixel_stride=pixel, row_stride=columns * pixel)
            for tensor in (view.source, view.target)
        )
        parts.append(View(view.job, source, target, 1, channels, identity(rows), identity(columns)))
        left -= rows * columns * channels
    return parts
