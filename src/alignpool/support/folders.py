"""A folder of generated files. A manifest in it lists them, so that the next run replaces those and no other."""

import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from alignpool.spec.errors import InputError
from alignpool.support.files import replacing

_GENERATED = re.compile(r"(rtl/|driver/)?\w+\.\w+")  # a manifest can name nothing outside its folder


def check_folders(paths: Iterable[Path]) -> None:
    """Call it early, to refuse before long work what would fail after it."""
    for path in paths:
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file, where a folder is needed")


def _record(manifest: Path, names: Iterable[str]) -> None:
    with replacing(manifest) as scratch:
        scratch.write_text("".join(f"{name}\n" for name in sorted(names)), "utf-8")


def write_folder(folder: Path, texts: Mapping[str, str], manifest: str, vouched: Iterable[str] = ()) -> list[Path]:
    """Write the texts by name, and return the files. None is replaced until all are complete.

    `vouched` are the names that may be replaced in a folder with no manifest.
    """
    earlier = set(vouched)
    if (folder / manifest).is_file():
        listed = (folder / manifest).read_text("utf-8", "replace").splitlines()
        earlier = {manifest, *filter(_GENERATED.fullmatch, listed)}
    for name in [*texts, manifest]:
        if (folder / name).is_dir() or ((folder / name).exists() and name not in earlier):
            raise InputError(f"{folder} holds a {name} that this command did not write; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".alignpool-") as scratch:
        for name, text in texts.items():
            for home in (Path(scratch), folder):
                (home / name).parent.mkdir(exist_ok=True)
            Path(scratch, name).write_text(text, "utf-8")
        _record(folder / manifest, earlier | texts.keys())  # if this run is cut short, the next still knows every file
        written = [Path(scratch, name).replace(folder / name) for name in texts]
    for name in earlier - {manifest, *texts}:
        (folder / name).unlink(missing_ok=True)
    _record(folder / manifest, texts)
    return [*written, folder / manifest]
