"""The tensor files of `run`, and the settings that a .npz holds beside its tensor."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from alignpool.cli._arrays import Array, Arrays
from alignpool.host import arguments
from alignpool.spec.errors import InputError

DEFAULT_LAYOUT = "NHWC"
MAX_SETTING_BYTES = 4096
MAX_MAPS = 64
# The names that a .npz may give to the value of each of the API's keywords.
STORED_NAMES = {
    "input_scale": ("input_scale", "scale"),
    "input_zero_point": ("input_zero_point", "zero_point"),
    "spatial_scale": ("spatial_scale",),
    "spatial_scales": ("spatial_scales",),
}


def _tensor_names(file: Arrays) -> list[str]:
    if "input" in file:
        return ["input"]
    if not (names := [name for name in file if len(file) == 1 or len(file.shape(name)) == 4]):
        raise InputError(f"{file.path} holds {list(file)}, but no array with four axes")
    return names


def _stored(file: Arrays, *names: str) -> Array | None:
    """The first of these arrays that the file holds beside its tensor."""
    return next((file.read(name, MAX_SETTING_BYTES) for name in names if name in file and len(file) > 1), None)


def _stored_layout(file: Arrays) -> str | None:
    if (stored := _stored(file, "layout")) is None:
        return None
    name = "".join(stored.astype(str).flat).upper() if stored.dtype.kind in "SU" else stored
    return arguments.choice(f"the layout in {file.path}", name, arguments.LAYOUTS)


class TensorFiles:
    """The input files of one call."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._files = [Arrays(path) for path in paths]
        self._tensors = [(file, name) for file in self._files for name in _tensor_names(file)]
        if len(self) > MAX_MAPS:
            raise InputError(f"the input has {len(self):,} tensors; the limit is {MAX_MAPS}")

    def __len__(self) -> int:
        return len(self._tensors)

    def tensors(self) -> list[Array]:
        return [file[name] for file, name in self._tensors]

    def box_file(self) -> Path | None:
        """The input, if it is one .npz that holds boxes too."""
        first, *others = self._files
        return first.path if not others and "boxes" in first and len(first) > 1 else None

    def layout(self, given: str | None) -> str:
        """The layout that the files store, which `--layout` may repeat but not contradict."""
        stored = {file.path: _stored_layout(file) for file in self._files}
        chosen = given or next(filter(None, stored.values()), DEFAULT_LAYOUT)
        for path, layout in stored.items():
            if layout and layout != chosen:
                raise InputError(f"{path} is stored as {layout}, but {'--layout' if given else 'another'} is {chosen}")
            if not layout and not given and chosen != DEFAULT_LAYOUT:
                raise InputError(f"{path} has no layout, but another is {chosen}; give --layout {chosen} if both are")
        return chosen

    def settings(self, wanted: Collection[str]) -> dict[str, object]:
        """The stored values of those keywords. Several files give a list, with a value for each."""
        found: dict[str, object] = {}
        for keyword in STORED_NAMES.keys() & wanted:
            one_each = len(self._files) > 1
            names = STORED_NAMES["spatial_scale" if one_each and keyword == "spatial_scales" else keyword]
            values = [_stored(file, *names) for file in self._files]
            if any(value is not None for value in values):
                default = 0 if keyword == "input_zero_point" else None
                found[keyword] = [default if value is None else value for value in values] if one_each else values[0]
        return found


def write_result(file: IO[bytes], suffix: str, result: Array, keywords: Mapping[str, object]) -> None:
    """A .npz also takes the result's layout, scale and zero point, so that it can be the next command's input."""
    if suffix == ".npy":
        np.save(file, result)
        return
    found = {name: keywords.get(f"output_{name}", keywords.get(f"input_{name}")) for name in ("scale", "zero_point")}
    quantisation = {name: np.asarray(value).flat[0] for name, value in found.items() if value is not None}
    np.savez(file, output=result, layout=str(keywords["layout"]), **quantisation)
