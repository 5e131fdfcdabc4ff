"""Tensor files in, and results out."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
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


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` once the block has ended without an error."""
    final = path.resolve()
    if not final.parent.is_dir() or (final.exists() and not final.is_file()):
        raise InputError(f"{path} cannot be written: it must be a file in a folder that exists")
    with tempfile.TemporaryDirectory(dir=final.parent, prefix=".alignpool-") as folder:
        scratch = Path(folder, path.name)
        yield scratch
        if final.exists():
            scratch.chmod(final.stat().st_mode)
        scratch.replace(final)
