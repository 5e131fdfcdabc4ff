"""A model's inputs, from the user's arrays or photo."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from alignpool import InputError
from alignpool.model.layers import Shape, Tensor, spell
from alignpool.model.loading import blaming
from alignpool.model.operations import Array


def check_shape(input: Tensor, shape: Shape, source: str) -> None:
    if input.shape is not None and (
        len(shape) != len(input.shape)
        or any(want not in (None, size) for want, size in zip(input.shape, shape, strict=True))
    ):
        raise InputError(f"{source} is {spell(shape)}, but the model's input {input.name} is {spell(input.shape)}")


def _converted(input: Tensor, values: Array, notes: list[str]) -> Array:
    codes = input.quantization
    if values.dtype.kind == "f" and codes and codes.scale and np.isfinite(values).all():
        notes.append(f"{input.name} is quantised with the model's scale and zero point")
        limits = np.iinfo(input.dtype)
        return (np.rint(values / codes.scale) + codes.zero_point).clip(limits.min, limits.max).astype(input.dtype)
    with np.errstate(invalid="ignore"):
        converted = values.astype(input.dtype)
    if np.dtype(input.dtype).kind != "f" and not np.array_equal(converted, values):
        raise InputError(f"the model's input {input.name} is {input.dtype}, which cannot hold the {values.dtype} given")
    return converted


def _photo(path: Path, input: Tensor, notes: list[str]) -> Array:
    shape = input.shape or ()
    if len(shape) not in (3, 4) or not {shape[-1], shape[-3]} & {1, 3}:
        raise InputError(
            f"the model's input {input.name} is {spell(input.shape)}, not a photo's shape; give a .npy file"
        )
    last = shape[-1] in (1, 3)
    height, width, channels = shape[-3:] if last else (*shape[-2:], shape[-3])
    with Image.open(path) as opened:
        photo = ImageOps.exif_transpose(opened).convert("RGB" if channels == 3 else "L")
    photo = photo.resize((width or photo.width, height or photo.height))
    pixels = np.atleast_3d(np.asarray(photo, np.int16))
    values = pixels / 255 if np.dtype(input.dtype).kind == "f" else pixels - 128 * (input.dtype == "int8")
    values = values if last else values.transpose(2, 0, 1)
    span = "0 to 1" if np.dtype(input.dtype).kind == "f" else "−128 to 127" if input.dtype == "int8" else "0 to 255"
    notes.append(f"the photo is fed as {photo.mode}, {photo.height}×{photo.width}, with values from {span}")
    return values if len(shape) == 3 else np.stack([values] * (shape[0] or 1))


def prepare(given: Mapping[str, Array] | Path, inputs: Sequence[Tensor], notes: list[str]) -> dict[str, Array]:
    """A value for each input, from arrays by name. For a single input, any one array or a photo's path will do."""
    if len(inputs) == 1 and isinstance(given, Path):
        with blaming(f"{given} cannot be read"):
            given = {inputs[0].name: _photo(given, inputs[0], notes)}
    arrays = {} if isinstance(given, Path) else given
    if len(inputs) == len(arrays) == 1:
        arrays = dict(zip([inputs[0].name], arrays.values(), strict=True))
    if missing := [input.name for input in inputs if input.name not in arrays]:
        raise InputError(f"--input must be a .npz file with an array for each input; it lacks {', '.join(missing)}")
    for input in inputs:
        check_shape(input, arrays[input.name].shape, "--input")
    with blaming("--input does not suit the model"):
        return {input.name: _converted(input, arrays[input.name], notes) for input in inputs}
