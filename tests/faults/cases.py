"""Jobs together with the memory before and after them."""

from dataclasses import dataclass, replace

import numpy as np

from alignpool.golden.block import overflows, run_chain
from alignpool.spec.descriptor import Axis, Job, Kind, Tensor
from tests.hdl.jobs import BOXES, DESCRIPTOR, TENSORS, between, box_words, chance, place, random_job, store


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


def _up_to(rng, most):
    """Every order of magnitude is equally likely, and the limit itself is not rare."""
    return most if chance(rng, 0.1) else int((most + 1) ** rng.random())


def _long_axis(rng, job, axis):
    size = _up_to(rng, 600)
    if job.kind != Kind.WINDOW:
        return Axis(size=size, outputs=_up_to(rng, 64))
    kernel, stride = _up_to(rng, 256), _up_to(rng, 256) if chance(rng) else 1
    origin, step, extent = -between(rng, 0, kernel) << 16, stride << 23, (kernel - 1) << 14
    if chance(rng, 0.3):
        origin, step, extent = (value - between(rng, 0, min(abs(value), 1 << 23)) for value in (origin, step, extent))
    outputs = between(rng, 1, min((size + kernel) // stride + 1, 3000 // kernel))
    long = replace(axis, size=size, outputs=outputs, origin=origin, step=step, extent=extent)
    return replace(long, slide=axis.slide and extent <= 4 << 14)


def long_case(rng, config):
    """A random job with one axis stretched towards the limits of windows, bins and samples, in any fractions."""
    while True:
        job, short = random_job(rng, config)
        name = "yx"[rng.integers(2)]
        job = replace(job, **{name: _long_axis(rng, job, getattr(job, name))})
        if job.kind == Kind.ROI_ALIGN and chance(rng):
            samples = min(_up_to(rng, 256), 1024 // getattr(job, name).outputs)
            job = replace(job, boxes=replace(job.boxes, **{f"{name}_samples": samples}))
        words = -(-job.channels // config.lanes)
        if words <= 5 and not overflows(job, config):
            break
    source, end = place(rng, config, TENSORS, 2, job.y.size, job.x.size, words << job.packed)
    target, end = place(rng, config, end, job.items, job.y.outputs, job.x.outputs, words)
    job = replace(job, source=source, target=target)
    memory = np.concatenate([short[:TENSORS], rng.integers(0, 256, end, np.uint8)])
    for index in range(job.items * (job.kind != Kind.WINDOW)):
        store(memory, BOXES + index * job.boxes.stride, box_words(rng, job.boxes, job.y.size, job.x.size).tobytes())
    return Case.of(config, job, Case.holding(memory, job))


def small_case(rng, config, kind=None):
    """A random job that writes something, and is short enough for an interpreted simulator."""
    while True:
        job, memory = random_job(rng, config, kind)
        cells = max(job.y.size * job.x.size, 4 * job.y.outputs * job.x.outputs)
        if 16 <= job.items * cells * -(-job.channels // config.lanes) <= 150:
            case = Case.of(config, job, memory)
            if (case.before != case.after).any():
                return case


def busy_case(config, rows, columns=4, words=3):
    """A 1 × 2 maximum with a partial last word, which keeps reads and writes in flight and writes across 4 KiB."""
    pixel = words * config.lanes

    def tensor(address, width):
        return Tensor(address=address, pixel_stride=pixel, row_stride=width * pixel)

    page = (TENSORS + rows * (columns + 2) * pixel) // 4096 + 1
    source, target = tensor(TENSORS, columns + 1), tensor(page * 4096 - pixel, columns)
    y = Axis(size=rows, outputs=rows, step=1 << 23)
    x = Axis(size=columns + 1, outputs=columns, step=1 << 23, extent=1 << 14, slide=config.taps > 1)
    job = Job(unsigned=True, high=255, tile=min(words, config.max_tile), strip=columns, channels=pixel - 1, items=1)
    job = replace(job, y=y, x=x, source=source, target=target)
    noise = np.random.default_rng(rows).integers(0, 256, target.address + (rows + 1) * target.row_stride, np.uint8)
    return Case.of(config, job, Case.holding(noise, job))


def hull(tensor, items, rows, columns, channels):
    """From a tensor's first byte to its last."""
    last = (items - 1) * tensor.item_stride + (rows - 1) * tensor.row_stride + (columns - 1) * tensor.pixel_stride
    return range(tensor.address, tensor.address + last + channels)


def target_hull(job):
    return hull(job.target, max(job.items, 1), job.y.outputs, job.x.outputs, job.channels)
