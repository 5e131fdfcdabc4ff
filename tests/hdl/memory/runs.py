"""Runs of bytes at every alignment, and the beats that the golden model makes of them."""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest

from alignpool.golden.beat_finder import NO_RUN, read_beats, write_beats
from alignpool.golden.write_aligner import WriteAligner
from alignpool.spec.config import Config
from tests.hdl import payloads
from tests.hdl.jobs import between, chance

BUSES = {"narrow": Config(lanes=16, bus_bytes=4), "equal": Config(lanes=8), "wide": Config(lanes=4, bus_bytes=16)}
on_every_bus = pytest.mark.parametrize("config", BUSES.values(), ids=BUSES)

_PORTS = BUSES | {"whole words": Config(byte_addresses=False)}
SHORT_QUEUES = {
    name: replace(config, roi=False, tile_bits=2, line_bits=6, address_bits=40, max_burst=4)
    for name, config in _PORTS.items()
}
with_short_queues = pytest.mark.parametrize("config", SHORT_QUEUES.values(), ids=SHORT_QUEUES)


class Run(NamedTuple):
    address: int
    size: int

    def of(self, memory):
        return memory[self.address : self.address + self.size]

    def request(self, config):
        return payloads.request(*self, config)


def aligned_every_way(rng, config):
    """Runs that start and end at every pair of places in a beat, and a memory of noise that holds them.

    Some follow the one before with no gap, and some lie just below it. All others have guard bytes on both sides.
    """
    bus, unit, longest = config.bus_bytes, 1 << config.alignment_bits, config.max_tile * config.lanes
    shapes = list(itertools.product(range(0, bus, unit), range(1, bus + 1)))
    runs, end = [], bus
    for first_byte, size in rng.permutation(shapes * max(32 // len(shapes), 1)).tolist():
        address = end + (first_byte - end) % bus + bus * chance(rng, 0.3)
        size += bus * between(rng, 0, min(longest - size, 2 * config.lanes) // bus)
        runs.append(Run(address, longest if chance(rng, 0.03) else size))
        while chance(rng, 0.25):
            runs.append(Run(-(-sum(runs[-1]) // unit) * unit, between(rng, 1, config.lanes + 1)))
        end = sum(runs[-1]) + 1
        if len(runs) > 1 and chance(rng, 0.1):
            runs[-2:] = runs[-1], runs[-2]
    return runs, rng.integers(256, size=end + 2 * max(bus, config.lanes), dtype=np.uint8)


def beats_read(runs, config):
    """The model's `Beats` for each run."""
    ends = [NO_RUN, *(sum(run) - 1 for run in runs)]
    return [read_beats(np.array([run.address]), run.size, end, config) for run, end in zip(runs, ends, strict=False)]


def beats_written(runs, config):
    following = [*(run.address for run in runs[1:]), NO_RUN]
    pairs = zip(runs, following, strict=False)
    return [write_beats(np.array([run.address]), run.size, address, config) for run, address in pairs]


def beat_addresses(beats):
    return [address for first, number, _ in beats for address in range(first.item(), (first + number).item())]


def beat_requests(beats):
    return [{"address": first.item(), "beats_minus_1": number.item() - 1} for first, number, _ in beats if number]


def _shape(run, beats, config):
    return {
        "first_byte": run.address % config.bus_bytes,
        "last_byte": (sum(run) - 1) % config.bus_bytes,
        "chunks_minus_1": (run.size - 1) // config.chunk_bytes,
        "shares_beat": beats.shares.item(),
    }


def write_runs(runs, config):
    """As the beat finder gives them to the write aligner."""
    return [_shape(run, beats, config) for run, beats in zip(runs, beats_written(runs, config), strict=True)]


def read_runs(runs, config):
    for run, beats in zip(runs, beats_read(runs, config), strict=True):
        straddles = run.address % config.bus_bytes + min(run.size, config.chunk_bytes) > config.bus_bytes
        yield _shape(run, beats, config) | {"starts_with_two_beats": straddles and not beats.shares.item()}


def chunks_of(rng, run, results, config):
    """With noise in the lanes past the run's end."""
    noise = rng.integers(256, size=-run.size % config.chunk_bytes)
    return np.append(run.of(results), noise).reshape(-1, config.chunk_bytes).tolist()


def written_beats(runs, results, config):
    """The model's data and strobes."""
    aligner = WriteAligner(config)
    for run, beats in zip(runs, beats_written(runs, config), strict=True):
        placed = aligner.place(np.array([run.address]), run.of(results)[None], beats)
        for data, strobes in zip(placed.data, placed.strobes, strict=True):
            mask = sum(1 << byte for byte in np.flatnonzero(strobes).tolist())
            yield {"data": int.from_bytes(data.tobytes(), "little"), "strobes": mask}
