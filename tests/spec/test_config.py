import dataclasses

import numpy as np
import pytest

from alignpool import Config, InputError
from alignpool.spec.config import CHOICES


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("lanes", 5), ("lanes", 4.0), ("lanes", "4"), ("max_burst", 3), ("address_bits", 65), ("roi", "no")],
        *[("tile_bits", 5), ("line_bits", 2), ("line_bits", 10), ("size_bits", 16), ("cache", 0b0100)],
        *[("rescale", False), ("line_bits", 7), ("taps", 2), ("tile_bits", 0), ("item_bits", None)],
    ],
)
def test_a_build_that_would_not_work_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=f"{name} is {value!r}; it must be"):
        Config(**{name: value})


def test_every_parameter_has_its_choices():
    assert list(CHOICES) == [field.name for field in dataclasses.fields(Config)]


def test_numpy_integers_make_the_same_build():
    assert repr(Config(lanes=np.int64(16), roi=1)) == repr(Config(lanes=16))
