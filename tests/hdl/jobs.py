"""Random legal descriptors with their memory image, including shapes that the Python host never plans."""

from dataclasses import replace

import numpy as np

from alignpool.golden.block import overflows
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Axis, Boxes, Job, Kind, Rounding, Tensor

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


def window_axis(rng, config, counted, may_slide=True):
    size = between(rng, 1, 14)
    if config.uneven_bins and not counted and chance(rng, 0.2):
        outputs = between(rng, 1, 9)
        axis = Axis(size=size, outputs=outputs, step=-(-(size << 23) // outputs), extent=(size << 14) // outputs - 1)
    else:
        kernel, stride = between(rng, 1, 7), between(rng, 1, 4)
        before = between(rng, -1, kernel)
        axis = Axis(
            size=size,
            outputs=between(rng, 1, (size + kernel) // stride + 1),
            origin=-before << 16,
            step=stride << 23,
            extent=(kernel - 1) << 14,
            padding_after=between(rng, 0, 3) * counted,
        )
    fits = config.taps > 1 and axis.extent <= (config.taps - 1) << 14
    return replace(axis, slide=may_slide and fits and chance(rng, 0.7))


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


def place(rng, config, address, items, rows, columns, words):
    """A tensor with random gaps between its pixels, rows and items, and the address past it."""

    def gap():
        return between(rng, 0, 2) * chance(rng, 0.3) * config.lanes

    pixel = words * config.lanes + gap()
    row = columns * pixel + gap()
    item = rows * row + gap()
    address += between(rng, 1, 40) * config.lanes
    return Tensor(address=address, pixel_stride=pixel, row_stride=row, item_stride=item), address + items * item


def _draw_job(rng, config, kind):
    """A job that may be too large for the build, and the address past its tensors."""
    if kind is None:
        kind = Kind(rng.choice([0, 0, 1, 1, 2])) if config.roi else Kind.WINDOW
    window, unsigned = kind == Kind.WINDOW, chance(rng)
    counted, packed = window and chance(rng, 0.3), window and config.packed and chance(rng, 0.15)
    if window:
        y, x = window_axis(rng, config, counted), window_axis(rng, config, counted, not packed)
    else:
        y, x = (Axis(size=between(rng, 1, 14), outputs=between(rng, 1, 6)) for _ in "yx")
    most_channels = (1 << config.channel_bits) - 1
    words = min(int(rng.choice([1, 1, 2, 3, 5, 18 if config.tile_bits else 4])), -(-most_channels // config.lanes))
    low, high = sorted(rng.integers(0, 256, 2).tolist()) if chance(rng, 0.3) else (0, 255)
    flip, items = 0 if unsigned else 0x80, between(rng, 1, 2 if window else 4) * chance(rng, 0.98)
    source, end = place(rng, config, TENSORS, 2, y.size, x.size, words << packed)
    target, end = place(rng, config, end, items, y.outputs, x.outputs, words)
    job = Job(
        kind=kind,
        average=kind != Kind.ROI_POOL and chance(rng, 0.6),
        rounding=Rounding.RESCALE if kind == Kind.ROI_ALIGN else Rounding(between(rng, 0, 2 + config.rescale)),
        unsigned=unsigned,
        packed=packed,
        count_padding=counted,
        tile=between(rng, 1, config.max_tile >> packed),
        strip=between(rng, 1, 20),
        channels=min(words * config.lanes - between(rng, 0, config.lanes - 1), most_channels),
        items=items,
        y=y,
        x=x,
        source=source,
        target=target,
        input_zero_point=between(rng, 0, 255),
        output_zero_point=between(rng, 0, 255),
        low=low ^ flip,
        high=high ^ flip,
        rescale=int(rng.choice([1 << 14, int(2 ** rng.uniform(6, 17))])) * config.rescale,
        coarse=config.rescale and chance(rng, 0.15),
        boxes=Boxes() if window else random_boxes(rng),
    )
    return job, end


def random_job(rng, config, kind=None):
    """A small job at `DESCRIPTOR` that the build accepts, and a memory image of noise that holds it."""
    while True:
        job, end = _draw_job(rng, config, kind)
        size = -(-end // 64) * 64 + 256
        if size <= 1 << config.offset_bits and not overflows(job, config):
            break
    memory, flip = rng.integers(0, 256, size, dtype=np.uint8), 0 if job.unsigned else 0x80
    if chance(rng, 0.2):
        memory = rng.choice(np.uint8([flip, flip ^ 255]), len(memory))
    store(memory, DESCRIPTOR, job.to_bytes())
    if job.kind != Kind.WINDOW:
        store(memory, COUNT, int(rng.choice([0, 1, 2, 3, 2**20, 2**32 - 1])).to_bytes(4, "little"))
        store_boxes(rng, memory, job, job.items)
    return job, memory


def store_boxes(rng, memory, job, count):
    for index in range(count):
        box = box_words(rng, job.boxes, job.y.size, job.x.size)
        store(memory, job.boxes.address + index * job.boxes.stride, box.tobytes())


def store(memory, address, data):
    memory[address : address + len(data)] = np.frombuffer(data, np.uint8)
