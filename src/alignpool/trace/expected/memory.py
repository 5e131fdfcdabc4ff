"""The streams between the walker or the requantiser and the bus."""

from collections.abc import Iterator

import numpy as np

from alignpool.golden.axis_walker import Indices
from alignpool.golden.beat_finder import NO_RUN, Beats, read_beats, write_beats
from alignpool.golden.pixel_cache import PixelCache
from alignpool.golden.read_aligner import aligned_words
from alignpool.golden.walker import SweepWalk
from alignpool.golden.write_aligner import WriteAligner
from alignpool.spec import modes
from alignpool.spec.backend import Bytes
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job
from alignpool.trace.expected.batch import WALKER, Batch, Labels, as_numbers, chosen, lane_names


def _places(kind: str, rows: Indices | range, columns: Indices | range) -> Labels:
    """Labels for a rectangle, row by row."""
    return {f"{kind} row": np.repeat(rows, len(columns)), f"{kind} column": np.tile(columns, len(rows))}


class Traffic:
    """One job's reads and writes. What a run does depends on those before it, so sweeps must come in their order."""

    def __init__(self, job: Job, memory: Bytes, config: Config) -> None:
        self._job, self._memory, self._config = job, memory, config
        self._cache = PixelCache(job, config) if modes.cached(job) else None
        self._aligner, self._last_read = WriteAligner(config), NO_RUN

    def reads(self, item: str, walk: SweepWalk) -> Iterator[Batch]:
        config, addresses, size = self._config, walk.reads.ravel(), walk.sweep.size << self._job.packed
        labels = _places("map", *walk.cells_read)
        yield self._requests("walker.read", item, labels, addresses, size)
        if self._cache and walk.sweep.cacheable:
            lines = self._cache.lines(*walk.cells_read).ravel()
            hits = self._cache.look_up(lines, addresses, walk.sweep.ends_pixel)
            yield Batch.of_fields("cache.lookup", "the pixel cache", item, labels, line=lines, hit=hits)
            addresses, labels = addresses[~hits], chosen(labels, ~hits)
        if config.byte_addresses and len(addresses):
            beats, self._last_read = read_beats(addresses, size, self._last_read, config), addresses[-1] + size - 1
            yield self._beats("read_aligner.request", "the reader's beat finder", item, labels, beats)
            words = aligned_words(self._memory, addresses, size, config).reshape(len(addresses), -1)
            lanes, values = np.arange(words.shape[1]), as_numbers(self._job, words)
            axes = [labels, {"channel": walk.sweep.words.start * config.lanes + (lanes >> self._job.packed)}]
            yield Batch(
                "read_aligner.output", "the read aligner", item, lane_names(config.lanes), values, axes, lanes < size
            )

    def writes(self, item: str, walk: SweepWalk, bins: range, result: Bytes, following: int) -> Iterator[Batch]:
        """`result` holds the tiles of those rows of `bins`, and the next run of the job is at `following`."""
        config, addresses, size = self._config, walk.writes.ravel(), walk.sweep.size
        labels, first_channel = _places("bin", bins, walk.sweep.bins), walk.sweep.words.start * config.lanes
        yield self._requests("writer.request", item, labels, addresses, size)
        beats = write_beats(addresses, size, following, config)
        if config.byte_addresses:
            yield self._beats("write_aligner.request", "the writer's beat finder", item, labels, beats)
        runs = result.reshape(len(addresses), -1)[:, : self._job.channels - first_channel]
        written = self._aligner.place(addresses, runs, beats)
        strobes = (written.strobes << np.arange(config.bus_bytes)).sum(1)
        yield Batch(
            "writer.w",
            "the write aligner" if config.byte_addresses else "the writer",
            item,
            ["strobes", *lane_names(config.bus_bytes)],
            np.column_stack([strobes, as_numbers(self._job, written.data)]),
            [{**chosen(labels, written.run), "channel": first_channel + written.byte}, {}],
            np.pad(written.strobes, [(0, 0), (1, 0)], constant_values=True),
        )

    def _requests(self, stream: str, item: str, labels: Labels, addresses: Indices, size: int) -> Batch:
        words = -(-size // self._config.lanes)
        return Batch.of_fields(stream, WALKER, item, labels, address=addresses, words=words, bytes=size)

    def _beats(self, stream: str, unit: str, item: str, labels: Labels, beats: Beats) -> Batch:
        asks = beats.number > 0
        addresses = (beats.first[asks] << self._config.bus_bits) % (1 << self._config.offset_bits)
        return Batch.of_fields(stream, unit, item, chosen(labels, asks), address=addresses, beats=beats.number[asks])
