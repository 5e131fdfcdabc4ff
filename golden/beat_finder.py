"""The beats that cross the bus for a series of runs. A *run* is the bytes of one tile of one pixel.

Beats are numbered by their address over the bus width. Two runs in a row may share a beat, which then crosses once.
"""

from typing import NamedTuple

import numpy as np

from alignpool.golden.axis_walker import Flags, Indices
from alignpool.spec.config import Config

NO_RUN = -1
"""In place of an address, before a job's first run and after its last."""


class Beats(NamedTuple):
    """For each run, the beats that it asks for: `number` of them, which may be 0, from `first` on."""

    first: Indices
    number: Indices
    shares: Flags
    """It has one more beat, which its neighbour asks for."""


def _own_beats(addresses: Indices, size: int, config: Config) -> tuple[Indices, Indices]:
    return addresses >> config.bus_bits, addresses + size - 1 >> config.bus_bits


def read_beats(addresses: Indices, size: int, last_read: int, config: Config) -> Beats:
    """A run that starts in the beat in which the one before ended shares it. `last_read` is the last byte so far."""
    first, last = _own_beats(addresses, size, config)
    shares = first == np.append(last_read >> config.bus_bits, last)[:-1]
    return Beats(first + shares, last - first + 1 - shares, shares)


def write_beats(addresses: Indices, size: int, following: int, config: Config) -> Beats:
    """A run that ends in mid-beat leaves that beat to the next, if that starts in it. Another run is at `following`."""
    first, last = _own_beats(addresses, size, config)
    ends_mid_beat = (addresses + size) % config.bus_bytes != 0
    shares = ends_mid_beat & (last == np.append(first[1:], following >> config.bus_bits))
    return Beats(first, last - first + 1 - shares, shares)
