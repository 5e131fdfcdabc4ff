"""Opening and running a model with its format's library."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from alignpool import InputError
from alignpool.model.layers import Layer, Model, Sample
from alignpool.model.operations import Array


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """Turn a failure into an `InputError`. The formats' libraries raise every kind of exception on a bad file."""
    try:
        yield
    except (InputError, OSError):
        raise
    except Exception as error:
        raise InputError(f"{what}: {' '.join(str(error).split()) or type(error).__name__}") from error


def _reader(path: Path) -> type:
    extra = path.suffix.lower().lstrip(".")
    try:
        if extra == "onnx":
            from alignpool.model.onnx_files.reader import OnnxModel

            return OnnxModel
        if extra == "tflite":
            from alignpool.model.tflite_reader import TfliteModel

            return TfliteModel
    except ModuleNotFoundError as error:
        raise InputError(f"reading {path.name} needs {error.name}: in a clone, pip install '.[{extra}]'") from error
    raise InputError(f"{path} is neither a .onnx nor a .tflite file")


def load(path: Path) -> Model:
    reader = _reader(path)
    with blaming(f"{path} is damaged"):
        model: Model = reader(path)
    return model


def run(model: Model, layers: Sequence[Layer], feeds: Mapping[str, Array]) -> list[list[Sample] | None]:
    """`model.run` in a process of its own, because a damaged model can crash its runtime."""
    with blaming(f"{model.runtime} cannot run the model"), ProcessPoolExecutor(1) as pool:
        try:
            return pool.submit(model.run, layers, feeds).result()
        except BrokenExecutor as error:
            raise InputError(f"{model.runtime} crashed on the model, which may be damaged") from error
