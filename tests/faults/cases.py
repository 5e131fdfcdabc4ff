"""Jobs together with the memory before and after them."""

from dataclasses import dataclass, replace

import numpy as np

from alignpool.golden.block import run_chain
from alignpool.spec.descriptor import Axis, Job, Tensor
from tests.hdl.jobs import DESCRIPTOR, TENSORS, random_job, store


@dataclass
class Case:
    job: Job
    before: np.ndarray
    after: np.ndarray
    bad_box: bool

    @classmethod
    def of(cls, config, job, before):
        after = before.copy()
        outcome = run_chain(config, after, DESCRIPTOR)
        assert not outcome.fault
        return cls(job, before, after, outcome.bad_box)

    @staticmethod
    def holding(memory, job, address=DESCRIPTOR, **changes):
        """A copy of the memory with a changed job in it."""
        memory = memory.copy()
        store(memory, address, replace(job, **changes).to_bytes())
        return memory

    def is_partial_result(self, memory):
        """Whether every byte is either as it was or as the whole job leaves it."""
        return ((memory == self.before) | (memory == self.after)).all()


def random_case(rng, config, kind=None):
    return Case.of(config, *random_job(rng, config, kind))


def small_case(rng, config, kind=None):
    """A random job that writes something, and is short enough for an interpreted simulator."""
    while True:
        job, memory = random_job(rng, config, kind)
        cells = max(job.y.size * job.x.size, 4 * job.y.outputs * job.x.outputs)
        if 16 <= job.items * cells * -(-job.channels // config.lanes) <= 150:
            case = Case.of(config, job, memory)
            if (case.before != case.after).any():
                return case


def busy_case(config, rows, columns=4, words=3, dense=False):
    """A 1 × 2 maximum with a partial last word, which keeps reads and writes in flight and writes across 4 KiB.

    The pixels of `dense` tensors follow each other at once, and so share beats.
    """
    channels = words * config.lanes - 1
    pixel = channels + (not dense)

    def tensor(address, width):
        return Tensor(address=address, pixel_stride=pixel, row_stride=width * pixel)

    page = (TENSORS + rows * (columns + 2) * pixel) // 4096 + 1
    source, target = tensor(TENSORS, columns + 1), tensor(page * 4096 - pixel, columns)
    y = Axis(size=rows, outputs=rows, step=1 << 23)
    x = Axis(size=columns + 1, outputs=columns, step=1 << 23, extent=1 << 14, slide=config.taps > 1)
    job = Job(unsigned=True, high=255, tile=min(words, config.max_tile), strip=columns, channels=channels, items=1)
    job = replace(job, y=y, x=x, source=source, target=target)
    noise = np.random.default_rng(rows).integers(0, 256, target.address + (rows + 1) * target.row_stride, np.uint8)
    return Case.of(config, job, Case.holding(noise, job))


def hull(tensor, items, rows, columns, channels):
    """From a tensor's first byte to its last."""
    last = (items - 1) * tensor.item_stride + (rows - 1) * tensor.row_stride + (columns - 1) * tensor.pixel_stride
    return range(tensor.address, tensor.address + last + channels)


def target_hull(job):
    return hull(job.target, max(job.items, 1), job.y.outputs, job.x.outputs, job.channels)


def whole_words(addresses, config):
    return range(addresses.start & -config.lanes, -(-addresses.stop & -config.lanes))
