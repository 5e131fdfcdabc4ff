"""The whole block: a chain of descriptors, run on a memory image."""

import numpy as np

from alignpool.golden.axis_walker import spans
from alignpool.golden.coordinate_scaling_unit import Region, scale_box, window_grid
from alignpool.golden.datapath import Cells, bin_counts, run_region
from alignpool.spec import legality
from alignpool.spec.backend import Bytes, Outcome
from alignpool.spec.config import Config
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Job, Kind, Tensor
from alignpool.spec.registers import Fault


def tensor_view(memory: Bytes, tensor: Tensor, shape: tuple[int, int, int, int]) -> Bytes:
    strides = (tensor.item_stride, tensor.row_stride, tensor.pixel_stride, 1)
    return np.ndarray(shape, np.uint8, memory.data, tensor.address, strides)


class SourceImage:
    """One image of a job's source. Addresses wrap, so a host may keep just the cells that its boxes touch in memory."""

    def __init__(self, job: Job, memory: Bytes, image: int, address_bits: int) -> None:
        self._tensor, self._wrap = job.source, 1 << address_bits
        self._address = job.source.address + image * job.source.item_stride
        channels = job.channels << job.packed
        self._pixels: Bytes = np.ndarray((len(memory) - channels + 1, channels), np.uint8, memory.data, 0, (1, 1))

    def __getitem__(self, cells: tuple[Cells, Cells]) -> Bytes:
        rows, columns = cells
        addresses = (self._address + rows * self._tensor.row_stride + columns * self._tensor.pixel_stride) % self._wrap
        # A cell off the map is gathered from anywhere and then replaced by real zero.
        return self._pixels[np.minimum(addresses, len(self._pixels) - 1)]


def regions(job: Job, memory: Bytes) -> list[Region]:
    if job.kind == Kind.WINDOW:
        return [Region(window_grid(job.y), window_grid(job.x), image) for image in range(job.items)]
    boxes, count = job.boxes, job.items
    if boxes.count_address:
        count = min(count, int(memory[boxes.count_address :][:4].view("<u4")[0]))
    words = np.ndarray((count, 4 + boxes.indexed), "<i4", memory.data, boxes.address, (boxes.stride, 4))
    return [scale_box(job, box) for box in words.tolist()]


def overflows(job: Job, config: Config) -> bool:
    """Whether a job outgrows a line buffer or an accumulator, which the hardware finds out as it goes."""
    columns = 1 if job.kind == Kind.ROI_ALIGN and not job.average else min(job.strip, job.x.outputs)
    if columns * min(job.tile, -(-job.channels // config.lanes)) > config.line_words:
        return True
    return job.kind == Kind.WINDOW and any(
        bin_counts(job, spans(job, axis, window_grid(axis)), folded).max() > config.max_count
        for axis, folded in [(job.y, False), (job.x, job.packed)]
    )


def run_job(job: Job, memory: Bytes, address_bits: int) -> bool:
    """Run one legal job in place. Returns whether it met a bad box."""
    items = regions(job, memory)
    target = tensor_view(memory, job.target, (len(items), job.y.outputs, job.x.outputs, job.channels))
    for result, region in zip(target, items, strict=True):
        if not region.skip:
            result[...] = run_region(job, region, SourceImage(job, memory, region.image, address_bits))
    return any(region.bad for region in items)


def run_chain(config: Config, memory: Bytes, address: int) -> Outcome:
    """Run the chain at `address` in place. Its tensors must lie inside `memory`: there is no bus to fail."""
    bad_box = False
    while True:
        descriptor = memory[address : address + DESCRIPTOR_BYTES].tobytes()
        if legality.objection(descriptor, config) or overflows(job := Job.from_bytes(descriptor), config):
            return Outcome(fault=Fault.ILLEGAL_DESCRIPTOR, descriptor=address, bad_box=bad_box)
        bad_box |= run_job(job, memory, config.offset_bits)
        if not job.next:
            return Outcome(descriptor=address, bad_box=bad_box)
        address = job.next
