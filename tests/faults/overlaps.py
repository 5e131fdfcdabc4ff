"""Cached jobs whose boxes share pixels, on maps both smaller and larger than the pixel cache."""

from dataclasses import replace

import numpy as np

from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Axis, Kind
from tests.faults.cases import Case
from tests.hdl.jobs import COUNT, between, chance, place, random_job, store, up_to

IMAGES = 3
SECOND, THIRD = DESCRIPTOR_BYTES, 4 * DESCRIPTOR_BYTES  # where a chain goes on
BOX_TABLE = THIRD + DESCRIPTOR_BYTES + 4


def _clustered_boxes(rng, job, count):
    """Boxes of a few cells around a few centres, in no order. Some repeat, and some are bad."""
    boxes, sides = job.boxes, np.array([job.x.size, job.y.size])
    centres = rng.uniform(0, sides, (between(rng, 1, 6), 2))
    corners = rng.choice(centres, count) + rng.normal(0, 2, (count, 2))
    cells = np.hstack([corners, corners + rng.uniform(0, 8 if count < 100 else 2, (count, 2))])
    words = np.rint(cells * 2.0 ** (47 - boxes.shift) / ([boxes.x_scale, boxes.y_scale] * 2))
    words = np.column_stack([rng.integers(IMAGES, size=count), words]).astype("<i4")
    words[rng.random(count) < 0.1] = words[0]
    words[rng.random(count) < 0.03 * chance(rng), 1] = 2**31 - 1
    return words[:, 1 - boxes.indexed :]


def cached_case(rng, config, count=None, kind=None):
    """`count` boxes, by default up to 40. Many boxes are tiny, so that the job stays short."""
    job = random_job(rng, config, kind or Kind(rng.choice([Kind.ROI_ALIGN, Kind.ROI_ALIGN, Kind.ROI_POOL])))[0]
    count, few = count or up_to(rng, 40), (count or 0) < 100
    y, x = (Axis(size=up_to(rng, 90), outputs=between(rng, 1, 3 if few else 1)) for _ in "yx")
    channels = min(job.channels, 5 * config.lanes - 1) if few else config.lanes + 1
    boxes = replace(job.boxes, cached=True, address=BOX_TABLE, images=IMAGES)
    boxes = boxes if few else replace(boxes, x_samples=1, y_samples=1)
    source, end = place(rng, config, BOX_TABLE + count * boxes.stride, (IMAGES, y.size, x.size, channels))
    target, end = place(rng, config, end, (count, y.outputs, x.outputs, channels))
    items = count + between(rng, 0, 5) * bool(boxes.count_address)
    job = replace(job, y=y, x=x, channels=channels, items=items, boxes=boxes, source=source, target=target)
    memory = rng.integers(0, 256, end + 6 * target.item_stride + 64, np.uint8)
    store(memory, COUNT, count.to_bytes(4, "little"))
    for index, box in enumerate(_clustered_boxes(rng, job, count)):
        store(memory, BOX_TABLE + index * boxes.stride, box.tobytes())
    return Case.of(config, job, Case.holding(memory, job))


def small_cached_case(rng, config, kind):
    """Three boxes, in few tiles, with their count in memory. Some result changes."""
    while True:
        case = cached_case(rng, config, 3, kind)
        job = case.job
        few_tiles = job.channels <= min(2 * job.tile, 3) * config.lanes
        if few_tiles and job.boxes.count_address and not job.boxes.shift and (case.before != case.after).any():
            return case


def changing_map_case(rng, config):
    """A cached job, a job that clips its map in place, and the cached job again with a target of its own."""
    first = cached_case(rng, config)
    job, size = first.job, len(first.before)
    y, x = (Axis(size=axis.size, outputs=axis.size, step=1 << 23) for axis in (job.y, job.x))
    clip = replace(random_job(rng, config, Kind.WINDOW)[0], average=False, packed=False, count_padding=False, y=y, x=x)
    clip = replace(clip, source=job.source, target=job.source, channels=job.channels, items=IMAGES, low=7, high=9)
    memory = Case.holding(np.tile(first.before, 2), job, next=SECOND)
    memory = Case.holding(memory, clip, SECOND, next=THIRD)
    memory = Case.holding(memory, job, THIRD, target=replace(job.target, address=job.target.address + size))
    return Case.of(config, job, memory)
