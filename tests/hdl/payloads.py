"""What the golden model gives, as the payloads of `hdl/layouts.py` and `hdl/walk/payloads.py`."""

import itertools

import numpy as np

from alignpool.golden.axis_walker import spans
from alignpool.golden.datapath import run_region
from alignpool.golden.read_aligner import aligned_words
from alignpool.golden.reader import SourceImage
from alignpool.golden.sweep_sequencer import sweeps
from alignpool.hdl import layouts
from alignpool.spec import modes
from alignpool.spec.descriptor import Axis, Job
from alignpool.spec.formats import POSITION_FRACTION, WEIGHT_FRACTION


def address(byte_address, config):
    """A byte address as the ports carry it."""
    return int(byte_address) % (1 << config.offset_bits) >> config.alignment_bits


def request(byte_address, size, config):
    return {"address": address(byte_address, config), "length_minus_1": size - 1 >> config.alignment_bits}


def run_of(request, config):
    """The byte address and the size of a request that a unit has made."""
    return request.address << config.alignment_bits, request.length_minus_1 + 1 << config.alignment_bits


def words(memory, byte_address, size, config):
    """A run as a reader gives it, with 0 past its end."""
    return aligned_words(memory, np.array([byte_address]), size, config)[0].tolist()


def pieces(values, width):
    """A run's bytes in words or chunks. A lane past its end may hold anything, and so is left out."""
    return [dict(enumerate(map(int, values[first : first + width]))) for first in range(0, len(values), width)]


def beat(memory, beat_address, config):
    return int.from_bytes(memory[beat_address << config.bus_bits :][: config.bus_bytes].tobytes(), "little")


def position(value, config):
    return value >> (POSITION_FRACTION - config.position_fraction)


def grid(model, config):
    return {
        "origin": position(model.origin, config),
        "step": position(model.step, config),
        "extent": model.extent >> (WEIGHT_FRACTION - layouts.extent_fraction(config)),
        "samples_minus_1": model.samples - 1,
    }


def region(job, visit, config):
    item, model, words = visit
    return {
        "y": grid(model.y, config),
        "x": grid(model.x, config),
        "source_offset": address(model.image * job.source.item_stride, config),
        "target_offset": address(item * job.target.item_stride, config),
        "words": {"first": words[0], "last": words[-1]} if config.pixel_cache_bytes else {},
        "blank": int(model.blank),
    }


def _spans(walk, samples, config):
    parts = (walk.low, walk.high, walk.weight, walk.outside)
    return [
        {
            "first_cell": low,
            "last_cell": high,
            "weight": weight * config.roi,
            "outside": int(outside),
            "starts_walk": int(index == 0),
            "starts_bin": int(index % samples == 0),
            "ends_bin": int((index + 1) % samples == 0),
        }
        for index, (low, high, weight, outside) in enumerate(zip(*(part.tolist() for part in parts), strict=True))
    ]


def unclamped_spans(job, name, model, config):
    """The spans of one axis of a region. On an endless map whose padding counts, the model moves none."""
    endless, axis_grid = Axis(size=1 << 30, outputs=getattr(job, name).outputs), getattr(model, name)
    walk = spans(Job(count_padding=True, x=endless), "x", axis_grid, config)
    return [span | {"outside": int(model.blank)} for span in _spans(walk, axis_grid.samples, config)]


def clamped_spans(job, name, model, config):
    axis_grid = getattr(model, name)
    walk = spans(job, name, axis_grid, config, blank=model.blank)
    clamped = _spans(walk, axis_grid.samples, config)
    if not (job.count_padding and modes.centres_codes(job, config)):
        return clamped
    return [span | {"counted_minus_1": cells - 1} for span, cells in zip(clamped, walk.counted.tolist(), strict=True)]


def action(step, config):
    tap_bits = layouts.action(config)["taps_minus_1"].width
    return {name: int(getattr(step, name)) for name in ("load", "emit", "first", "last", "negate", "weight")} | {
        "taps_minus_1": int(step.length - 1) % (1 << tap_bits),
        "count_minus_1": int(step.count - 1),
    }


def axis_steps(steps, config):
    """Padding has no cell."""
    return [
        {"action": action(step, config), "padding": int(step.padding)}
        | ({} if step.padding else {"cell": int(step.cell)})
        for step in steps
    ]


def _run_size(walk):
    return walk.sweep.size << walk.job.packed


def pixel_steps(walks):
    return [
        {
            "action": action(step, walk.config),
            "padding": int(step.padding),
            "words_minus_1": walk.source_words - 1,
            "lacks_last_word": int(_run_size(walk) <= (walk.source_words - 1) * walk.config.lanes),
        }
        for walk in walks
        for step in walk.pixel_steps
    ]


def row_steps(walks):
    return [
        {
            "action": action(step, walk.config),
            "words_minus_1": len(walk.sweep.words) - 1,
            "columns_minus_1": walk.sweep.columns - 1,
            "is_last_tile": int(walk.sweep.ends_pixel),
            "target": address(target, walk.config),
        }
        for walk in walks
        for step, target in zip(walk.row_steps, walk.row_targets, strict=True)
    ]


def _cache_place(walk, row, column):
    if not walk.config.pixel_cache_bytes:
        return {}
    side = 1 << layouts.cache_place(walk.config)["row"].width
    flags = {"is_last_tile": int(walk.sweep.ends_pixel), "cacheable": int(walk.sweep.cacheable)}
    return {"row": int(row) % side, "column": int(column) % side} | flags


def reads(walks):
    return [
        {"run": request(first, _run_size(walk), walk.config), "place": _cache_place(walk, *cell)}
        for walk in walks
        for first, cell in zip(walk.reads.flat, itertools.product(*walk.cells_read), strict=True)
    ]


def pixels(case):
    """The words that answer `reads`."""
    runs = ((first, _run_size(walk), walk.config) for walk in case.walks for first in walk.reads.flat)
    return [word for run in runs for word in words(case.memory, *run)]


def writes(walks):
    return [request(first, walk.sweep.size, walk.config) for walk in walks for first in walk.writes.flat]


def chunks(case, config):
    """The model's results, in the order of `writes`."""
    job = case.job
    for item, model, words in case.visits:
        result = run_region(job, model, SourceImage(job, case.memory, model.image, config.offset_bits), config)
        for sweep in sweeps(job, model, item, config, words):
            for pixel in result[:, sweep.bins].reshape(-1, job.channels):
                *earlier, last = pieces(pixel[sweep.words.start * config.lanes :][: sweep.size], config.chunk_bytes)
                yield from ({"lanes": lanes, "ends_pixel": 0} for lanes in earlier)
                yield {"lanes": last, "ends_pixel": int(sweep.ends_pixel and not config.byte_addresses)}
