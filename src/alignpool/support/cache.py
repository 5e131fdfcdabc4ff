"""Build products kept between runs, by a hash of everything they were made from."""

import hashlib
import importlib
import json
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import filelock
import platformdirs

_SEAL = "contents.json"  # the hash of each file of a product


def cache_root() -> Path:
    """The user's cache folder, or `$ALIGNPOOL_CACHE`. It is safe to delete."""
    return Path(os.environ.get("ALIGNPOOL_CACHE") or platformdirs.user_cache_dir("alignpool")).absolute()


def digest(parts: Iterable[object]) -> str:
    """A hash of the contents of each `Path` and the `repr` of anything else."""
    total = hashlib.sha256()
    for part in parts:
        total.update(hashlib.sha256(part.read_bytes() if isinstance(part, Path) else repr(part).encode()).digest())
    return total.hexdigest()[:24]


def sources(*packages: str) -> list[Path]:
    """The Python files of subpackages such as "hdl" or "synth.export", and of every package inside them."""
    folders = (Path(importlib.import_module(f"alignpool.{name}").__path__[0]) for name in packages)
    return [path for folder in folders for path in sorted(folder.rglob("*.py"))]


_DESIGN_AT_IMPORT = digest(sources("hdl", "spec"))


def design_key() -> tuple[str, str]:
    """What the block's RTL is made from, found without elaborating it.

    A process that outlives an edit may hold either version of a module, so its builds must pass for neither.
    """
    return _DESIGN_AT_IMPORT, digest(sources("hdl", "spec"))


def cached(kind: str, key: Iterable[object], build: Callable[[Path], object]) -> Path:
    """The folder that `build` filled for this key, calling it only if there is none yet or it has been damaged.

    `build` gets an empty folder, which is renamed once it returns, so no one sees half a build.
    Processes that want the same key wait for the first.
    """
    folder = cache_root() / kind / digest(key)
    if not _is_intact(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder.with_suffix(".lock")):
            if not _is_intact(folder):
                with tempfile.TemporaryDirectory(dir=folder.parent, prefix="building-") as scratch:
                    product = Path(scratch, "product")
                    product.mkdir()
                    build(product)
                    _seal(product)
                    if folder.exists():
                        folder.rename(Path(scratch, "damaged"))
                    product.rename(folder)
    return folder


def _seal(folder: Path) -> None:
    hashes = {str(path.relative_to(folder)): digest([path]) for path in folder.rglob("*") if path.is_file()}
    (folder / _SEAL).write_text(json.dumps(hashes))


def _is_intact(folder: Path) -> bool:
    """Whether every file is as it was built. Loading a library that has been cut short would kill the process."""
    try:
        hashes = dict(json.loads((folder / _SEAL).read_bytes()))
        return all(digest([folder / name]) == expected for name, expected in hashes.items())
    except (OSError, ValueError, TypeError):
        return False
