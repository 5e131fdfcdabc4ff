"""The box sorter: the order in which a batch of keys leaves it."""

import numpy as np

from alignpool.golden.axis_walker import Indices


def sorted_order(keys: Indices, key_bits: int) -> Indices:
    """A pass for each bit, lowest first, puts the keys that have it behind the others, and reverses them."""
    order = np.arange(len(keys))
    for bit in range(key_bits):
        is_set = keys[order] >> bit & 1 == 1
        order = np.concatenate([order[~is_set], order[is_set][::-1]])
    return order
