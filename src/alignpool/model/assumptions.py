"""Stand-ins for the shapes and boxes that only a run on real input would give. Each leaves a note."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from alignpool import InputError
from alignpool.host import boxes as box_lists
from alignpool.model import feeds, loading
from alignpool.model.layers import Input, Layer, Model, Shape, known, spell
from alignpool.model.operations import Array, Regions

DEFAULT_BOXES = 100
MAX_BOXES = 100_000
MAX_ELEMENTS = 1 << 30  # of a tensor that is made up
SMALLEST_BOX = 1 / 32  # of the image's side
CANONICAL_CELLS = 224 / 16  # a box takes the coarsest level on which it is this many cells a side, as in FPN

# A count of random boxes, or what gives the boxes for the height and width that a map covers, in image pixels.
BoxSource = int | Callable[[Array], object]


def input_shapes(
    inputs: Sequence[Input], given: Mapping[str | None, Shape], notes: list[str]
) -> dict[str, Shape | None]:
    """Each input's shape: the one given for its name or for no name, else the model's with a batch of one."""
    if None in given and len(inputs) != 1:
        raise InputError(f"--shape needs NAME=, as the model's inputs are {', '.join(i.name for i in inputs)}")
    shapes: dict[str, Shape | None] = {}
    for input in inputs:
        shape = given.get(input.name) or given.get(None)
        if shape:
            feeds.check_shape(input, shape, "--shape")
        elif input.shape and len(input.shape) > 2 and input.shape[0] is None:
            shape = (1, *input.shape[1:])
            notes.append(f"the input {input.name} has a batch of 1")
        shapes[input.name] = shape or input.shape
    return shapes


def blank(shape: Shape | None, dtype: object) -> Array:
    sizes = [size or 0 for size in shape or ()]
    if math.prod(sizes) > MAX_ELEMENTS:
        raise InputError(f"a tensor of {spell(shape)} is too large to simulate; the limit is {MAX_ELEMENTS:,} values")
    return np.zeros(sizes, str(dtype))


def _blank_run(model: Model, layers: Sequence[Layer], shapes: Mapping[str, Shape | None], notes: list[str]) -> None:
    try:
        runs = loading.run(
            model, layers, {input.name: blank(shapes[input.name], input.dtype) for input in model.inputs}
        )
    except InputError as error:
        notes.append(f"a run to find the map sizes failed: {error}")
        return
    notes.append(f"map sizes come from a run on zeros of {', '.join(map(spell, shapes.values()))}")
    for layer, samples in zip(layers, runs, strict=True):
        if samples:
            shape = samples[0].input.shape
            layer.shape = (shape[0] or None, *shape[1:])


def fill_shapes(
    model: Model,
    layers: Sequence[Layer],
    shapes: Mapping[str, Shape | None],
    given: Mapping[str | None, Shape],
    notes: list[str],
) -> None:
    """Complete the layers' shapes from those given by name, and the rest from a run on blank input."""
    if stray := given.keys() - {None, *shapes, *(layer.name for layer in layers)}:
        raise InputError(f"--shape names {stray.pop()}, which is neither an input nor a pooling layer of the model")
    for layer in layers:
        layer.shape = given.get(layer.name, layer.shape)
    supported = [layer for layer in layers if layer.operation]
    unsized = [layer for layer in supported if not layer.shape or not known(layer.shape[1:])]
    if unsized and all(map(known, shapes.values())):
        _blank_run(model, unsized, shapes, notes)
    for layer in supported:
        if layer.shape and layer.shape[0] is None and known(layer.shape[1:]):
            layer.shape = (1, *layer.shape[1:])
            layer.notes.append("its batch is taken as 1")


def _heads(layers: Sequence[Layer]) -> list[dict[float, Layer]]:
    """Layers by spatial scale. Those that follow each other and differ only in that scale are one feature pyramid."""
    heads: list[dict[float, Layer]] = []
    previous = None
    for layer in layers:
        if isinstance(layer.operation, Regions) and layer.boxes is None:
            kind = replace(layer.operation, spatial_scale=1)
            if kind != previous or layer.operation.spatial_scale in heads[-1] or layer.box_count:
                heads.append({})
            heads[-1][layer.operation.spatial_scale] = layer
            previous = None if layer.box_count else kind
    return heads


def _random_boxes(count: int, images: int, size: Array) -> Array:
    """Boxes inside an image of `size` (x, y), evenly spread in the logarithms of side and aspect ratio."""
    if count > MAX_BOXES:
        raise InputError(f"{count:,} boxes are too many to simulate; the limit is {MAX_BOXES:,}")
    random = np.random.default_rng(0)
    side = np.sqrt(size.prod()) * SMALLEST_BOX ** random.random((count, 1))
    sides = np.minimum(side * 2 ** (random.uniform(-0.5, 0.5, (count, 1)) * [1, -1]), size)
    corner = random.random((count, 2)) * (size - sides)
    return np.column_stack([np.arange(count) % images, corner, corner + sides])


def _share(head: Mapping[float, Layer], boxes: Array) -> None:
    scales = sorted(head, reverse=True)
    area = (boxes[:, 3:] - boxes[:, 1:3]).prod(1) * (1 + 1e-6)  # torchvision, too, leans upward on a threshold
    levels = np.searchsorted([(CANONICAL_CELLS / scale) ** 2 for scale in scales[1:]], area, side="right")
    for level, scale in enumerate(scales):
        head[scale].boxes = boxes[levels == level]


def fill_boxes(layers: Sequence[Layer], given: Sequence[BoxSource]) -> None:
    """Give each head its boxes, or a count of random ones. The last that is given also serves any further heads."""
    heads = _heads(layers)
    if len(given) > len(heads):
        raise InputError(f"--boxes is given {len(given)} times, but {len(heads)} of the model's heads need boxes")
    for index, head in enumerate(heads):
        scale, finest = max(head.items(), key=lambda item: item[0])
        if not known(finest.shape):
            continue
        shape = np.array(finest.shape)
        choice = given[min(index, len(given) - 1)] if given else finest.box_count or DEFAULT_BOXES
        size = shape[:-3:-1] / scale
        if isinstance(choice, int):
            boxes = _random_boxes(choice, shape[0], size)
            note = f"{choice} random boxes, from 1/{1 / SMALLEST_BOX:g} of a {size[1]:g}×{size[0]:g} image to all of it"
        else:
            boxes = box_lists.table(choice(size[::-1]), shape[0])
            note = f"the {len(boxes)} boxes given"
        if len(head) > 1:
            note += f", shared among {len(head)} levels by FPN's rule (224 pixels at scale 1/16)"
        _share(head, boxes)
        for layer in head.values():
            layer.notes.append(note)
