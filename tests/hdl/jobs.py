"""Random legal descriptors with their memory image, including shapes that the Python host never plans."""

from dataclasses import replace

import numpy as np

from alignpool.golden.block import overflows
from alignpool.spec import modes
from alignpool.spec.descriptor import (
    DESCRIPTOR_BYTES,
    Axis,
    AxisExtension,
    Boxes,
    Extension,
    Job,
    Kind,
    Rounding,
    Tensor,
)
from alignpool.spec.formats import MAX_LONG_WINDOW

DESCRIPTOR = 2 * DESCRIPTOR_BYTES
COUNT = DESCRIPTOR + DESCRIPTOR_BYTES
BOXES = COUNT + 4
TENSORS = 1024


def between(rng, low, high):
    return int(rng.integers(low, high + 1))


def chance(rng, probability=0.5):
    return bool(rng.random() < probability)


def up_to(rng, most):
    """From 1 to `most`. Every order of magnitude is equally likely, and the limit itself is not rare."""
    return most if chance(rng, 0.2) else int((most + 1) ** rng.random())


def wide_axis(*, step=0, extent=0, padding_after=0, **fields):
    """An `Axis` and its extension, from a step with 32 fraction bits and an extent and padding of any size."""
    axis = Axis(step=step >> 9 & 2**32 - 1, extent=extent % 2**23, padding_after=padding_after % 2**9, **fields)
    high = {"step_high": step >> 41, "extent_high": extent >> 23, "padding_high": padding_after >> 9}
    return axis, AxisExtension(step_low=step % 2**9, **high)


def with_axes(job, y, x):
    """The window job with two results of `wide_axis`. It becomes an extended one if it must."""
    extension = replace(job.extension, y=y[1], x=x[1])
    kind = job.kind if extension == Extension() else Kind.EXTENDED_WINDOW
    return replace(job, kind=kind, y=y[0], x=x[0], extension=extension)


def may_slide(job, name, extent, config):
    fits = config.taps > 1 and extent <= (config.taps - 1) << 14
    return (fits or (job.average and config.long_windows)) and not (job.packed and name == "x")


def _window_axis(rng, config, job, name):
    size, counted, origin, after = between(rng, 1, 14), job.count_padding, 0, 0
    if config.uneven_bins and not counted and chance(rng, 0.2):
        outputs = between(rng, 1, 9)
        step, extent = -(-(size << 23) // outputs), (size << 14) // outputs - 1
    else:
        kernel, stride, spare = between(rng, 1, 12 if config.long_windows else 7), between(rng, 1, 4), 3
        # The padding of a maximum is walked, so a long one would take too long.
        if job.kind == Kind.EXTENDED_WINDOW and (job.average or not counted) and chance(rng):
            kernel = spare = up_to(rng, MAX_LONG_WINDOW)
            stride = max(up_to(rng, MAX_LONG_WINDOW), kernel // 8) if chance(rng) else stride
        outputs = between(rng, 1, min((size + kernel) // stride + 3, 20))
        before = between(rng, -1, kernel + 1) if chance(rng) else kernel - between(rng, -2, min(kernel, size))
        origin, step, extent = -before << 16, stride << 23, (kernel - 1) << 14
        after = between(rng, 0, spare - chance(rng)) % MAX_LONG_WINDOW * counted
        if config.uneven_bins and chance(rng, 0.15):  # uneven windows that overlap, or even repeat
            origin, step = origin + between(rng, 0, 1 << 16), step - between(rng, 0, 1 << 23)
            extent -= between(rng, 0, min(extent, 1 << 14))
    slide = may_slide(job, name, extent, config) and chance(rng, 0.7)
    return wide_axis(
        size=size, outputs=outputs, origin=origin, step=step << 9, extent=extent, padding_after=after, slide=slide
    )


def resize_axis(rng, size, outputs):
    """Mostly a grid over the map, with any offset; sometimes one that runs off it."""
    step = int((size << 32) // outputs * (1 if chance(rng, 0.7) else rng.uniform(0, 1.5)))
    origin = int(rng.choice([0, (step >> 17) - (1 << 15) + 2, between(rng, -3 << 16, 1 << 16)]))
    extent = int(rng.choice([0, 2**14 - 1, 2**14 - 1, between(rng, 0, 2**14 - 1)]))
    return wide_axis(size=size, outputs=outputs, origin=origin, step=step, extent=extent)


def box_words(rng, boxes, height, width):
    """One box, mostly on or near the map, sometimes any bit pattern."""
    cells = rng.uniform(-3, [width + 3, height + 3], (2, 2))
    if chance(rng, 0.9):
        cells.sort(axis=0)
    if chance(rng, 0.3):
        cells = np.rint(cells * 2) / 2
    words = np.rint(cells * 2.0 ** (47 - boxes.shift) / [boxes.x_scale, boxes.y_scale]).astype(np.int64).ravel()
    words = np.array([between(rng, 0, boxes.images - 1), *words])
    if chance(rng, 0.1):
        words[rng.integers(5)] = rng.choice([-(2**31), 2**31 - 1, -1, 2**30 + 1, boxes.images])
    return words[1 - boxes.indexed :].astype("<i4")


def random_boxes(rng):
    levelled = chance(rng, 0.25)
    return Boxes(
        address=BOXES,
        count_address=COUNT * chance(rng, 0.25),
        x_scale=int(rng.choice([2**31, 2**29, between(rng, 2**27, 2**32 - 1)])),
        y_scale=int(rng.choice([2**31, 2**29, between(rng, 2**27, 2**32 - 1)])),
        x_samples=between(rng, 0, 3),
        y_samples=between(rng, 0, 3),
        shift=int(rng.choice([0, 0, 3, 16])),
        aligned=chance(rng),
        indexed=chance(rng),
        levelled=levelled,
        images=2,
        stride=int(rng.choice([20, 24, 32])),
        least_area=levelled * between(rng, 0, 20 << 16),
        area_limit=levelled * between(rng, 20 << 16, 900 << 16),
    )


def place(rng, config, address, shape, overlap=False):
    """A tensor of that NHWC shape after some guard bytes, and the address past it.

    It is dense or has random gaps between its pixels, rows and items. With `overlap` its pixels may share bytes.
    """
    items, rows, columns, channels = shape
    unit = 1 << config.alignment_bits if chance(rng, 0.8) else config.lanes
    gaps, size = float(rng.choice([0, 0.3, 0.6])), -(-channels // unit)

    def gap():
        return between(rng, 0, 2 * max(config.lanes, config.bus_bytes) // unit) * chance(rng, gaps) * unit

    pixel = between(rng, 0, size) * unit if overlap and chance(rng, 0.15) else size * unit + gap()
    row = columns * pixel + gap()
    item = rows * row + gap()
    address = (-(-address // unit) + between(rng, 1, 40 * config.lanes // unit)) * unit
    tensor = Tensor(address=address, pixel_stride=pixel, row_stride=row, item_stride=item)
    return tensor, address + items * item + size * unit


def _with_windows(rng, config, job):
    if job.kind == Kind.EXTENDED_WINDOW and config.resizes and chance(rng, 0.4):
        extension = Extension(interpolate=True, long_bins=chance(rng, 0.1))
        job = replace(job, average=True, rounding=Rounding.RESCALE, extension=extension)
        return with_axes(job, *(resize_axis(rng, between(rng, 1, 14), between(rng, 1, 20)) for _ in "yx"))
    extension = Extension(long_bins=job.kind == Kind.EXTENDED_WINDOW and chance(rng, 0.7))
    job = replace(job, count_padding=chance(rng, 0.4), packed=config.packed and chance(rng, 0.15), extension=extension)
    return with_axes(job, *(_window_axis(rng, config, job, name) for name in "yx"))


def _with_boxes(rng, config, job):
    y, x = (Axis(size=between(rng, 1, 14), outputs=between(rng, 1, 6)) for _ in "yx")
    boxes = replace(random_boxes(rng), cached=config.pixel_cache_bytes > 0 and chance(rng, 0.7))
    if job.kind == Kind.ROI_POOL:
        return replace(job, y=y, x=x, boxes=boxes, average=False)
    if not job.average and chance(rng, 0.15):  # enough samples to shorten the tile
        boxes, x = replace(boxes, x_samples=between(rng, 15, 40), y_samples=1), replace(x, outputs=between(rng, 1, 2))
    return replace(job, y=y, x=x, boxes=boxes, rounding=Rounding.RESCALE)


def _draw_job(rng, config, kind):
    """A job that may be too large for the build, and the address past its tensors."""
    if kind is None:
        boxed = [Kind.ROI_ALIGN, Kind.ROI_ALIGN, Kind.ROI_POOL] * (config.roi + (config.pixel_cache_bytes > 0))
        kind = Kind(rng.choice([Kind.WINDOW] * 2 + [Kind.EXTENDED_WINDOW] * 2 * config.long_windows + boxed))
    unsigned, most_channels = chance(rng), (1 << config.channel_bits) - 1
    words = min(int(rng.choice([1, 1, 2, 3, 5, 18 if config.tile_bits else 4])), -(-most_channels // config.lanes))
    low, high = sorted(rng.integers(0, 256, 2).tolist()) if chance(rng, 0.3) else (0, 255)
    flip = 0 if unsigned else 0x80
    job = Job(
        kind=kind,
        average=chance(rng, 0.6),
        rounding=Rounding(between(rng, 0, 2 + config.rescale)),
        unsigned=unsigned,
        strip=between(rng, 1, 20),
        channels=min(words * config.lanes - between(rng, 0, config.lanes - 1), most_channels),
        input_zero_point=between(rng, 0, 255),
        output_zero_point=between(rng, 0, 255),
        low=low ^ flip,
        high=high ^ flip,
        rescale=int(rng.choice([1 << 14, int(2 ** rng.uniform(6, 17))])) * config.rescale,
        coarse=config.rescale and chance(rng, 0.15),
    )
    job = (_with_boxes if modes.has_boxes(job) else _with_windows)(rng, config, job)
    items = between(rng, 1, 8 if job.boxes.cached else 4 if modes.has_boxes(job) else 2) * chance(rng, 0.98)
    source, end = place(rng, config, TENSORS, (2, job.y.size, job.x.size, job.channels << job.packed), overlap=True)
    target, end = place(rng, config, end, (items, job.y.outputs, job.x.outputs, job.channels))
    tile = between(rng, 1, config.max_tile >> job.packed if chance(rng) else min(config.max_tile >> job.packed, 3))
    return replace(job, tile=tile, items=items, source=source, target=target), end


def random_job(rng, config, kind=None):
    """A small job at `DESCRIPTOR` that the build accepts, and a memory image of noise that holds it."""
    while True:
        job, end = _draw_job(rng, config, kind)
        size = -(-end // 64) * 64 + 256
        fits = job.source.pixel_stride | job.target.pixel_stride < config.lanes << config.pixel_stride_bits
        if fits and size <= 1 << config.offset_bits and not overflows(job, config):
            break
    memory, flip = rng.integers(0, 256, size, dtype=np.uint8), 0 if job.unsigned else 0x80
    if chance(rng, 0.2):
        memory = rng.choice(np.uint8([flip, flip ^ 255]), len(memory))
    store(memory, DESCRIPTOR, job.to_bytes())
    if modes.has_boxes(job):
        store(memory, COUNT, int(rng.choice([0, 1, 2, 3, 2**20, 2**32 - 1])).to_bytes(4, "little"))
        store_boxes(rng, memory, job, job.items)
    return job, memory


def store_boxes(rng, memory, job, count):
    for index in range(count):
        box = box_words(rng, job.boxes, job.y.size, job.x.size)
        store(memory, job.boxes.address + index * job.boxes.stride, box.tobytes())


def store(memory, address, data):
    memory[address : address + len(data)] = np.frombuffer(data, np.uint8)
