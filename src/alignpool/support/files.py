"""Output files that replace an earlier one only once they are complete, and never replace an input."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from alignpool.spec.errors import InputError


def destination(path: Path) -> Path:
    """Where a file of that name would go. Call it early to refuse before long work what would fail after it."""
    final = Path(os.path.realpath(path))  # unlike Path.resolve, it takes a loop of links
    if not final.parent.is_dir() or (final.exists() and not final.is_file()):
        raise InputError(f"{path} cannot be written: it must be a file in a folder that exists")
    return final


def _same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)


def keep_apart(inputs: Iterable[Path], outputs: Mapping[str, Path]) -> None:
    """Refuse an output that is an input or another output, under any name. `outputs` are by their options."""
    taken = [(f"the input {path}", path) for path in inputs]
    for option, path in outputs.items():
        for owner, other in taken:
            if _same_file(path, other):
                raise InputError(f"{option} would write {path} over {owner}; choose another name")
        taken.append((f"the file of {option}", path))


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
