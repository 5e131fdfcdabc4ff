"""Stand-ins for the shapes and boxes that only a run on real input would give. Each leaves a note."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from alignpool import InputError
from alignpool.golden import real
from alignpool.host import boxes as box_lists
from alignpool.model import feeds, loading
from alignpool.model.layers import Layer, Model, Shape, Tensor, known, spell
from alignpool.model.operations import Array
from alignpool.model.regions import Regions
from alignpool.model.resizes import Resize

DEFAULT_BOXES = 100
MAX_BOXES = 100_000
MAX_ELEMENTS = 1 << 30  # of a tensor that is made up
SMALLEST_BOX = 1 / 32  # of the image's side

# A count of random boxes, or what gives the boxes for the height and width that a map covers, in image pixels.
BoxSource = int | Callable[[Array], object]


def input_shapes(
    inputs: Sequence[Tensor], given: Mapping[str | None, Shape], notes: list[str]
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
            maps, operand, result = samples[0]
            for tensor, value in zip(layer.maps, maps, strict=True):
                tensor.shape = (value.shape[0] or None, *value.shape[1:])
            if not layer.varies and not isinstance(layer.operation, Regions):
                layer.operand, layer.output.shape = operand, np.asarray(result).shape


def _is_unsized(layer: Layer) -> bool:
    if layer.varies:
        return False  # zeros would give it a size that means nothing
    if isinstance(layer.operation, Resize):
        return not layer.is_sized
    tensors = layer.maps if layer.operation else [*layer.maps, layer.output]
    return any(not tensor.shape or not known(tensor.shape[1:]) for tensor in tensors)


def fill_shapes(
    model: Model,
    layers: Sequence[Layer],
    shapes: Mapping[str, Shape | None],
    given: Mapping[str | None, Shape],
    notes: list[str],
) -> None:
    """Complete the layers' shapes from those given by name, and the rest from a run on blank input."""
    if stray := given.keys() - {None, *shapes, *(layer.name for layer in layers)}:
        raise InputError(f"--shape names {stray.pop()}, which is neither an input nor a listed layer that lacks a run")
    for layer in layers:
        if shape := given.get(layer.name):
            if len(layer.maps) > 1:
                raise InputError(f"--shape names {layer.name}, which has several maps; give the input's shape instead")
            layer.maps[0].shape, layer.output.shape = shape, None
    unsized = [layer for layer in layers if layer.name not in given and _is_unsized(layer)]
    if unsized and all(map(known, shapes.values())):
        _blank_run(model, unsized, shapes, notes)
    for layer in layers:
        open_batches = [x for x in layer.maps if x.shape and x.shape[0] is None and known(x.shape[1:])]
        for x in open_batches:
            x.shape = (1, *(x.shape or ())[1:])
        if open_batches:
            layer.notes.append("its batch is taken as 1")


def _box_count(layer: Layer) -> int | None:
    """As many boxes as the model fixes."""
    return (layer.operands[0].shape or (None,))[0]


def _heads(layers: Sequence[Layer]) -> list[dict[float, Layer]]:
    """Layers by their finest scale. Those that follow each other and differ only in that scale are one pyramid."""
    heads: list[dict[float, Layer]] = []
    previous = None
    for layer in layers:
        if isinstance(layer.operation, Regions) and layer.operand is None:
            scale, kind = layer.operation.spatial_scales[0], replace(layer.operation, spatial_scales=(1,))
            alone = layer.operation.canonical or _box_count(layer)
            if kind != previous or scale in heads[-1] or alone:
                heads.append({})
            heads[-1][scale] = layer
            previous = None if alone else kind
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
    levels = real.box_levels(boxes, scales)
    for level, scale in enumerate(scales):
        head[scale].operand = boxes[levels == level]


def fill_boxes(layers: Sequence[Layer], given: Sequence[BoxSource]) -> None:
    """Give each head its boxes, or a count of random ones. The last that is given also serves any further heads."""
    heads = _heads(layers)
    if len(given) > len(heads):
        raise InputError(f"--boxes is given {len(given)} times, but {len(heads)} of the model's heads need boxes")
    for index, head in enumerate(heads):
        scale, finest = max(head.items(), key=lambda item: item[0])
        if not known(finest.maps[0].shape) or len(finest.maps[0].shape or ()) != 4:
            continue
        shape = np.array(finest.maps[0].shape)
        choice = given[min(index, len(given) - 1)] if given else _box_count(finest) or DEFAULT_BOXES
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
