"""Random descriptors with sizes up to a build's own limits: maps, windows, bins, samples, channels, items, strides."""

from dataclasses import replace

import numpy as np

from alignpool.golden.axis_walker import steps
from alignpool.golden.block import overflows, regions
from alignpool.golden.sweep_sequencer import pixel_words, strip_bins, tile_words
from alignpool.spec import formats, legality, modes
from alignpool.spec.descriptor import Axis, Kind, Tensor
from tests.faults.cases import Case, hull
from tests.hdl.jobs import (
    BOXES,
    COUNT,
    between,
    chance,
    may_slide,
    random_job,
    resize_axis,
    store,
    store_boxes,
    up_to,
    wide_axis,
    with_axes,
)

MEMORY_BYTES = 1 << 22
DIMENSIONS = ("y", "x", "channels", "items")
SWEEP_CYCLES = 200  # about what it costs, in cycles of the simulator, to scale a box or to check a sweep


def _few(rng, most):
    return between(rng, 1, min(most, 3))


def _most(config, field):
    return (1 << legality.live_bits(config)[field].stop) - 1


def _window_axis(rng, config, job, name, draw):
    size = draw(rng, config.max_size)
    if job.extension.interpolate:
        return resize_axis(rng, size, draw(rng, config.max_size))
    longest, most_stride = (_most(config, "x.extent") >> 14) + 1, _most(config, "x.step") >> 23
    most_padding = _most(config, "x.padding_after")
    if job.kind == Kind.EXTENDED_WINDOW:
        longest, most_stride, most_padding = (formats.MAX_LONG_WINDOW + more for more in (0, 0, -1))
    if job.average:
        most_count = 1 << config.long_count_bits if job.extension.long_bins else config.max_count
        longest = min(longest, most_count >> (job.packed and name == "x"))
    kernel = between(rng, 1, config.taps) if chance(rng, 0.3) else draw(rng, longest)
    stride = draw(rng, most_stride) if chance(rng) else 1
    last_start = min(size + kernel, (1 << legality.origin_bits(config) - 1) - 1)
    outputs = draw(rng, min((last_start + kernel) // stride + 1, _most(config, "x.outputs")))
    # The windows begin near the map's first cell, or end near its last.
    start = min(-between(rng, 0, kernel) if chance(rng) else size, last_start - (outputs - 1) * stride)
    start = max(start - between(rng, 0, 2 * kernel) * (start > 0), -kernel)
    origin, step, extent = start << 16, stride << 23, (kernel - 1) << 14
    if config.uneven_bins and chance(rng, 0.3):
        origin, step = origin - between(rng, 0, 1 << 16), step - between(rng, 0, 1 << 23)
        extent -= between(rng, 0, min(extent, 1 << 14))
    slide = may_slide(job, name, extent, config) and chance(rng, 0.8)
    padding = (draw(rng, most_padding + 1) - 1) * job.count_padding
    return wide_axis(
        size=size, outputs=outputs, origin=origin, step=step << 9, extent=extent, padding_after=padding, slide=slide
    )


def _shape(rng, config, large):
    """A job without addresses, in which the `large` dimensions go up to their limits and the others are tiny."""
    job = random_job(rng, config)[0]
    draw = {name: up_to if name in large else _few for name in DIMENSIONS}
    if modes.has_boxes(job):
        for name in modes.AXES:
            axis = Axis(size=draw[name](rng, config.max_size), outputs=draw[name](rng, formats.MAX_BINS))
            samples = draw[name](rng, formats.MAX_SAMPLES) * chance(rng)
            job = replace(job, boxes=replace(job.boxes, **{f"{name}_samples": samples}), **{name: axis})
    else:
        job = with_axes(job, *(_window_axis(rng, config, job, name, draw[name]) for name in modes.AXES))
    most_words = _most(config, "source.pixel_stride") // config.lanes >> job.packed
    words = draw["channels"](rng, min(-(-_most(config, "channels") // config.lanes), most_words))
    channels = min(words * config.lanes - between(rng, 0, config.lanes - 1), _most(config, "channels"))
    strip = up_to(rng, config.line_words // min(job.tile, words))
    job = replace(job, channels=channels, strip=strip, items=draw["items"](rng, _most(config, "items")))
    if modes.has_boxes(job):
        job = replace(job, boxes=replace(job.boxes, images=draw["items"](rng, _most(config, "boxes.images"))))
    return job


def _tensor(rng, config, address, rows, columns, channels):
    unit = 1 << config.alignment_bits
    size, most = -(-channels // unit), _most(config, "source.pixel_stride") // unit
    pixel = (max(size, up_to(rng, most)) if chance(rng, 0.2) else size) * unit
    return Tensor(address=address, pixel_stride=pixel, row_stride=columns * pixel, item_stride=rows * columns * pixel)


def _placed(rng, config, job, boxes):
    """The job with addresses and the memory's size, or None. The source comes last, and may end where memory does."""
    room, unit = min(MEMORY_BYTES, 1 << config.offset_bits), 1 << config.alignment_bits
    wrap, images = 1 << config.offset_bits, job.boxes.images if modes.has_boxes(job) else job.items
    start = -(-(BOXES + boxes * job.boxes.stride) // 64) * 64 + between(rng, 0, 64 // unit) * unit
    target = _tensor(rng, config, start, job.y.outputs, job.x.outputs, job.channels)
    start += (boxes or job.items) * target.item_stride
    source = _tensor(rng, config, 0, job.y.size, job.x.size, job.channels << job.packed)
    if start + images * source.item_stride > room:  # rows and images that overlap let a large map fit
        source = replace(source, row_stride=up_to(rng, 30) * unit, item_stride=_few(rng, 3) * unit)
    pixel = job.channels if config.byte_addresses else pixel_words(job, config) * config.lanes
    size = len(hull(source, images, job.y.size, job.x.size, pixel << job.packed))
    if start + size > room or max(source.row_stride, source.item_stride, target.item_stride) >= wrap:
        return None
    start = room - size if room == wrap and chance(rng, 0.3) else start
    source = replace(source, address=start)
    if chance(rng, 0.2):  # upside down, with a stride that wraps and so uses every bit of an address
        last_row = start + (job.y.size - 1) * source.row_stride
        source = replace(source, address=last_row, row_stride=wrap - source.row_stride)
    return replace(job, source=source, target=target), start + size


def _within(budget, job, memory, config):
    """Whether the job takes no more than about that many cycles."""
    words = pixel_words(job, config)
    for region in regions(job, memory):
        strips = -(-job.x.outputs // strip_bins(job))
        down, across = (len(steps(job, name, getattr(region, name), config)) for name in modes.AXES)
        budget -= down * (across + strips * config.taps) * words << job.packed
        budget -= SWEEP_CYCLES * strips * -(-words // tile_words(job, region, config))
        if budget < 0:
            return False
    return True


def limit_case(rng, config, large=None, budget=20_000):
    """`large` names the `DIMENSIONS` that go up to their limits, by default a random few. `budget` is in cycles."""
    large = large or rng.choice(DIMENSIONS, between(rng, 1, 3), replace=False).tolist()
    while True:
        job = _shape(rng, config, large)
        # With a count in memory, `items` can be at its limit while few boxes run.
        count = up_to(rng, min(job.items, budget // SWEEP_CYCLES)) if job.boxes.count_address else job.items
        boxes = count * modes.has_boxes(job)
        if count * SWEEP_CYCLES > budget or overflows(job, config) or not (placed := _placed(rng, config, job, boxes)):
            continue
        job, size = placed
        memory = np.frombuffer(bytearray(rng.bytes(size)), np.uint8)
        store(memory, COUNT, count.to_bytes(4, "little"))
        store_boxes(rng, memory, job, boxes)
        if _within(budget, job, memory, config):
            return Case.of(config, job, Case.holding(memory, job))
