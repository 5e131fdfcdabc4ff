"""The whole block: a chain of descriptors, run on a memory image."""

import numpy as np

from alignpool.golden.axis_walker import counts, spans
from alignpool.golden.coordinate_scaling_unit import Region, scale_box, window_grid
from alignpool.golden.datapath import run_region
from alignpool.golden.reader import SourceImage
from alignpool.golden.sweep_sequencer import pixel_words, strip_bins
from alignpool.spec import legality, modes
from alignpool.spec.backend import Bytes, Outcome
from alignpool.spec.config import Config
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Job, Tensor
from alignpool.spec.registers import Fault


def tensor_view(memory: Bytes, tensor: Tensor, shape: tuple[int, int, int, int]) -> Bytes:
    strides = (tensor.item_stride, tensor.row_stride, tensor.pixel_stride, 1)
    return np.ndarray(shape, np.uint8, memory.data, tensor.address, strides)


def regions(job: Job, memory: Bytes) -> list[Region]:
    """The job's items: each of its images, or each of its boxes after scaling."""
    if not modes.has_boxes(job):
        return [Region(window_grid(job, "y"), window_grid(job, "x"), image) for image in range(job.items)]
    boxes, count = job.boxes, job.items
    if boxes.count_address:
        count = min(count, int(memory[boxes.count_address :][:4].view("<u4")[0]))
    words = np.ndarray((count, 4 + boxes.indexed), "<i4", memory.data, boxes.address, (boxes.stride, 4))
    return [scale_box(job, box) for box in words.tolist()]


def overflows(job: Job, config: Config) -> bool:
    """Whether a job outgrows a line buffer or an accumulator, which the hardware finds out as it goes."""
    if strip_bins(job) * min(job.tile, pixel_words(job, config)) > config.line_words:
        return True
    if modes.has_boxes(job):  # the coordinate-scaling unit refuses a box with too many samples
        return False
    most = 1 << config.long_count_bits if job.extension.long_bins else config.max_count
    grids = {name: window_grid(job, name) for name in modes.AXES}
    return any(np.max(counts(job, name, grid, spans(job, name, grid, config))) > most for name, grid in grids.items())


def load_job(config: Config, memory: Bytes, address: int) -> Job | None:
    """The job at that address, or None if the block ends it as illegal."""
    descriptor = memory[address : address + DESCRIPTOR_BYTES].tobytes()
    if legality.objection(descriptor, config):
        return None
    job = Job.from_bytes(descriptor)
    # A job with nothing to walk never finds out.
    return None if overflows(job, config) and not all(region.skip for region in regions(job, memory)) else job


def run_job(job: Job, memory: Bytes, config: Config) -> bool:
    """Run one legal job in place. Returns whether it met a bad box."""
    items = regions(job, memory)
    target = tensor_view(memory, job.target, (len(items), job.y.outputs, job.x.outputs, job.channels))
    for result, region in zip(target, items, strict=True):
        if not region.skip:
            result[...] = run_region(job, region, SourceImage(job, memory, region.image, config.offset_bits), config)
    return any(region.bad for region in items)


def run_chain(config: Config, memory: Bytes, address: int) -> Outcome:
    """Run the chain at `address` in place. Its tensors must lie inside `memory`: there is no bus to fail."""
    bad_box = False
    while job := load_job(config, memory, address):
        bad_box |= run_job(job, memory, config)
        if not job.next:
            return Outcome(descriptor=address, bad_box=bad_box)
        address = job.next
    return Outcome(fault=Fault.ILLEGAL_DESCRIPTOR, descriptor=address, bad_box=bad_box)
