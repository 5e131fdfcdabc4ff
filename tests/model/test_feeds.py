import numpy as np
import pytest
from PIL import Image

from alignpool import InputError
from alignpool.model import feeds
from alignpool.model.layers import Quantization, Tensor

FLOAT, INT8, UINT8 = map(np.dtype, ["float32", "int8", "uint8"])


@pytest.mark.parametrize(
    ("shape", "dtype", "fed", "pixel"),
    [
        ((1, 3, 8, 9), FLOAT, (1, 3, 8, 9), [1, 0.2, 0]),
        ((3, None, None), FLOAT, (3, 20, 30), [1, 0.2, 0]),
        ((None, 8, 9, 3), UINT8, (1, 8, 9, 3), [255, 51, 0]),
        ((2, 8, 9, 3), INT8, (2, 8, 9, 3), [127, -77, -128]),
        ((1, 8, 9, 1), UINT8, (1, 8, 9, 1), [106]),
    ],
)
def test_photo(tmp_path, shape, dtype, fed, pixel):
    Image.new("RGB", (30, 20), (255, 51, 0)).save(tmp_path / "photo.png")
    notes = []
    x = feeds.prepare(tmp_path / "photo.png", [Tensor("x", shape, dtype)], notes)["x"]
    assert (x.shape, x.dtype, len(notes)) == (fed, dtype, 1)
    first = x[(0,) * (x.ndim - 3)]
    assert (first[0, 0] if shape[-1] in (1, 3) else first[:, 0, 0]) == pytest.approx(pixel)


def test_reals_are_quantised_for_a_quantised_input():
    input = Tensor("x", (3,), INT8, Quantization("int8", 0.1, 5))
    assert feeds.prepare({"any": np.array([-100, 0.26, 100])}, [input], [])["x"].tolist() == [-128, 8, 127]


@pytest.mark.parametrize(
    ("values", "inputs", "cause"),
    [
        ([200], [Tensor("x", (1,), INT8)], "cannot hold"),
        ([0.5], [Tensor("x", (1,), INT8)], "cannot hold"),
        ([1, 2], [Tensor("x", (1, 2), FLOAT)], "is 2, but the model's input x is 1×2"),
        ([1], [Tensor("x", (1,), FLOAT), Tensor("y", (1,), FLOAT)], "lacks y"),
        (["a"], [Tensor("x", (1,), FLOAT)], "does not suit"),
    ],
)
def test_bad_input(values, inputs, cause):
    with pytest.raises(InputError, match=cause):
        feeds.prepare({"x": np.array(values)}, inputs, [])
