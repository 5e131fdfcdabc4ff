"""From a model file to its findings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from alignpool import InputError
from alignpool.model import assumptions, feeds, loading
from alignpool.model.layers import Layer, Shape, known, spell
from alignpool.model.operations import Array


@dataclass(frozen=True)
class Survey:
    """A model's layers, ready to run. `notes` are the assumptions that concern the whole model."""

    runtime: str
    terms: Mapping[str, str]
    layers: list[Layer]
    notes: list[str]
    open_inputs: dict[str, Shape | None]
    """The model's inputs whose shapes are still open."""
    failure: str | None
    """Why the model could not be run on the input that was given."""


def survey(
    path: Path,
    input: Mapping[str, Array] | Path | None = None,
    shapes: Mapping[str | None, Shape] | None = None,
    boxes: Sequence[assumptions.BoxSource] = (),
) -> Survey:
    """Read a model, and run it on `input`: arrays or a photo. Where that leaves sizes or boxes open, the rest stand in.

    `shapes` are by the name of an input or a layer; None names the only input. `boxes` has an entry for each head.
    """
    model, given = loading.load(path), shapes or {}
    notes: list[str] = []
    values = None if input is None else feeds.prepare(input, model.inputs, notes)
    if values is None:
        sizes = assumptions.input_shapes(model.inputs, given, notes)
    else:
        sizes = {name: value.shape for name, value in values.items()}
        for name, value in values.items():
            if (shape := given.get(name) or given.get(None)) and shape != value.shape:
                raise InputError(f"--shape is {spell(shape)}, but --input gives {name} as {spell(value.shape)}")
    with loading.blaming(f"{path} is damaged"):
        layers = model.layers(sizes)
    failure = None
    if values is not None:
        try:
            runs = loading.run(model, layers, values)
        except InputError as error:
            failure = f"no layer is checked, as {error}"
        else:
            for layer, samples in zip(layers, runs, strict=True):
                layer.samples = samples
                if samples is None and layer.operation:
                    layer.notes.append(f"it is not checked, as {model.runtime} does not show its subgraph's tensors")
    unseen = [layer for layer in layers if layer.samples is None]
    assumptions.fill_shapes(model, unseen, sizes, given, notes)
    assumptions.fill_boxes(unseen, boxes)
    open_inputs = {name: shape for name, shape in sizes.items() if not known(shape)}
    return Survey(model.runtime, model.terms, layers, notes, open_inputs, failure)
