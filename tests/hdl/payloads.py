"""What the golden model gives, as the payloads of `hdl/layouts.py` and `hdl/walk/payloads.py`."""

from alignpool.golden.axis_walker import spans
from alignpool.hdl import layouts
from alignpool.spec.descriptor import Axis, Job
from alignpool.spec.formats import POSITION_FRACTION, WEIGHT_FRACTION


def address(byte_address, config):
    """A byte address as the ports carry it. No other part of these tests knows that form."""
    return int(byte_address) % (1 << config.offset_bits) >> config.lane_bits


def request(byte_address, words, config):
    return {"address": address(byte_address, config), "words_minus_1": words - 1}


def position(value, config):
    return value >> (POSITION_FRACTION - config.position_fraction)


def grid(model, config):
    return {
        "origin": position(model.origin, config),
        "step": position(model.step, config),
        "extent": model.extent >> (WEIGHT_FRACTION - layouts.extent_fraction(config)),
        "samples_minus_1": model.samples - 1,
    }


def region(job, model, item, config):
    return {
        "y": grid(model.y, config),
        "x": grid(model.x, config),
        "source_offset": address(model.image * job.source.item_stride, config),
        "target_offset": address(item * job.target.item_stride, config),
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
    return _spans(spans(job, name, axis_grid, config, blank=model.blank), axis_grid.samples, config)


def action(step, config):
    tap_bits = layouts.action(config)["taps_minus_1"].width
    return {name: int(getattr(step, name)) for name in ("load", "emit", "first", "last", "weight")} | {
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


def pixel_steps(walks):
    return [
        {"action": action(step, walk.config), "padding": int(step.padding), "words_minus_1": walk.source_words - 1}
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


def reads(walks):
    return [request(first, walk.source_words, walk.config) for walk in walks for first in walk.reads.flat]


def writes(walks):
    return [request(first, len(walk.sweep.words), walk.config) for walk in walks for first in walk.writes.flat]
