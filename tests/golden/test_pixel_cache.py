import numpy as np
import pytest

from alignpool.golden.pixel_cache import PixelCache
from alignpool.spec.descriptor import Job
from tests.hdl.builds import CACHED


@pytest.mark.parametrize(("tile", "rows", "columns"), [(1, 32, 64), (2, 32, 32), (3, 16, 32), (16, 8, 16)])
def test_the_cache_holds_any_rectangle_of_its_size_and_no_more(tile, rows, columns):
    def hits(rows, columns):
        cache, y, x = PixelCache(Job(tile=tile), CACHED), np.arange(rows) + 5, np.arange(columns) + 11
        return [cache.look_up(cache.lines(y, x), 1000 * y[:, None] + x, False).mean() for _ in range(2)]

    assert hits(rows, columns) == [0, 1]
    assert hits(2 * rows, columns) == hits(rows, 2 * columns) == [0, 0]


def test_a_run_hits_only_if_the_last_on_its_line_was_the_same():
    cache = PixelCache(Job(tile=1), CACHED)
    lines, addresses = np.array([0, 1, 0, 0, 0, 1]), np.array([8, 16, 8, 24, 8, 16])
    assert cache.look_up(lines, addresses, False).tolist() == [False, False, True, False, False, True]
    assert not cache.look_up(lines[:2], addresses[:2], True).any()  # a pixel's last tile may be shorter
