"""Tensor files."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alignpool.spec.errors import InputError


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """The arrays of a .npz file by name, or the one of a .npy file under the file's stem."""
    with path.open("rb") as file:
        if not file.read(6).startswith((np.lib.format.MAGIC_PREFIX, b"PK")):
            raise InputError(f"{path} is not a .npy or .npz file")
        file.seek(0)
        try:
            loaded = np.load(file)
            return {path.stem: loaded} if isinstance(loaded, np.ndarray) else {k: np.asarray(loaded[k]) for k in loaded}
        except Exception as error:  # damage surfaces as any of numpy's, zipfile's, zlib's or the tokenizer's errors
            raise InputError(f"{path} cannot be read: {error}") from error
