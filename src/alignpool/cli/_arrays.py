""".npy and .npz files. An array's header is checked before its values are read, and only the arrays in use are."""

import io
import math
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from alignpool.spec.errors import InputError

SUFFIXES = (".npy", ".npz")
MAX_ARRAY_BYTES = 4 << 30
HEADER_BYTES = 1 << 14  # numpy reads no header longer than 10,000 bytes

Array = NDArray[np.generic]


class Arrays(Mapping[str, Array]):
    """The arrays of a .npz file by name, or the one of a .npy file under the file's stem. Each is read on demand."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            magic = file.read(len(npy.MAGIC_PREFIX))
        self._zipped = magic.startswith(b"PK")
        if self._zipped:
            with self._blaming_the_file(), zipfile.ZipFile(path) as archive:
                self.names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        elif magic == npy.MAGIC_PREFIX:
            self.names = [path.stem]
        else:
            raise InputError(f"{path} is not a .npy or .npz file")

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __getitem__(self, name: str) -> Array:
        if name not in self:
            raise KeyError(name)
        return self.read(name)

    def shape(self, name: str) -> tuple[int, ...]:
        return self._header(name)[0]

    def read(self, name: str, most_bytes: int = MAX_ARRAY_BYTES) -> Array:
        shape, dtype, held = self._header(name)
        promised = math.prod(shape) * max(dtype.itemsize, 1)
        if promised > most_bytes:
            raise InputError(f"{self.path}: {name} has {promised:,} bytes; the limit is {most_bytes:,}")
        if promised > held and not dtype.hasobject:
            raise InputError(f"{self.path} is cut short: {name} has {held:,} of its {promised:,} bytes")
        with self._open(name) as (file, _):
            return npy.read_array(file)

    def _header(self, name: str) -> tuple[tuple[int, ...], np.dtype[np.generic], int]:
        """The shape, the dtype, and how many bytes follow."""
        with self._open(name) as (file, size):
            start = io.BytesIO(file.read(HEADER_BYTES))
            read_header = npy.read_array_header_1_0 if npy.read_magic(start) == (1, 0) else npy.read_array_header_2_0
            shape, _, dtype = read_header(start)
            return shape, dtype, size - start.tell()

    @contextmanager
    def _open(self, name: str) -> Iterator[tuple[IO[bytes], int]]:
        """An array's bytes, and their count."""
        with self._blaming_the_file():
            if self._zipped:
                with zipfile.ZipFile(self.path) as archive, archive.open(f"{name}.npy") as member:
                    yield member, archive.getinfo(member.name).file_size
            else:
                with self.path.open("rb") as file:
                    yield file, self.path.stat().st_size

    @contextmanager
    def _blaming_the_file(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # damage surfaces as any of numpy's, zipfile's, zlib's or the tokenizer's errors
            raise InputError(f"{self.path} cannot be read: {error}") from error
