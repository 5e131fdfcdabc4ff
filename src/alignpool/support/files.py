"""Output files that replace an earlier one only once they are complete."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alignpool.spec.errors import InputError


def destination(path: Path) -> Path:
    """Where a file of that name would go. Call it early to refuse before long work what would fail after it."""
    final = path.resolve()
    if not final.parent.is_dir() or (final.exists() and not final.is_file()):
        raise InputError(f"{path} cannot be written: it must be a file in a folder that exists")
    return final


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` once the block has ended without an error."""
    final = destination(path)
    with tempfile.TemporaryDirectory(dir=final.parent, prefix=".alignpool-") as folder:
        scratch = Path(folder, path.name)
        yield scratch
        if final.exists():
            scratch.chmod(final.stat().st_mode)
        scratch.replace(final)
