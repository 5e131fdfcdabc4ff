"""Runs a damaged descriptor, and holds the block to as much as can be known about it.

Damage can leave a descriptor legal, and then enormous or chained to itself. So a job that the golden model cannot
predict gets `BUDGET` cycles. If it is still running, it must prove that it is alive by moving another word, and an
abort must then end it promptly.
"""

from operator import attrgetter

import numpy as np

from alignpool.golden.block import run_chain
from alignpool.sim.bench import PATIENCE
from alignpool.spec import bitfields, legality, modes, registers
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Job
from alignpool.spec.registers import Fault
from tests.faults.cases import hull, target_hull, whole_words
from tests.faults.runs import abort, set_window
from tests.hdl.jobs import BOXES, COUNT, DESCRIPTOR, TENSORS, between

BUDGET = 20_000
ABORT_CYCLES = 5_000  # enough for the queued reads and writes to drain through the slowest memory of the tests
MOST_CELLS = 100_000  # of a job that is worth modelling
FIELDS = bitfields.fields(Job)


def corrupt(rng, job):
    """Flipped bits, a random byte or word, a field at an edge of its range, or a chain into itself."""
    packed, style = bitfields.pack(job), rng.random()
    for _ in range(between(rng, 1, 2)):
        field = FIELDS[rng.integers(len(FIELDS))]
        if style < 0.3:
            packed ^= 1 << between(rng, 0, 8 * DESCRIPTOR_BYTES - 1)
        elif style < 0.4:
            packed ^= between(rng, 1, 256 ** between(rng, 1, 4) - 1) << 8 * between(rng, 0, DESCRIPTOR_BYTES - 4)
        elif style < 0.6:
            packed ^= 1 << field.offset + between(rng, 0, field.width - 1)
        elif style < 0.99:
            power, near = 1 << between(rng, 0, field.width), int(attrgetter(field.path)(job))
            value = [0, power, power - 1, power + 1, near + 1, near - 1, between(rng, 0, power)][rng.integers(7)]
            packed = packed & ~field.mask | value << field.offset & field.mask
        else:
            packed |= bitfields.pack(Job(next=DESCRIPTOR))
    return packed.to_bytes(DESCRIPTOR_BYTES, "little")


def _within(inner, outer):
    return outer.start <= inner.start and inner.stop <= outer.stop


def _predictable(job, config, window):
    """Whether the job is small, reads only what it does not write, and writes each byte once."""
    boxes, target, boxed = job.boxes, job.target, modes.has_boxes(job)
    pixel = -(-job.channels // config.lanes) * config.lanes
    source = hull(job.source, max(boxes.images if boxed else job.items, 1), job.y.size, job.x.size, pixel << job.packed)
    cells = job.items * job.y.outputs * job.x.outputs * pixel // config.lanes
    for name, samples in [("y", boxes.y_samples), ("x", boxes.x_samples)]:
        cells *= max(samples, 4) if boxed else (modes.extent(job, name) >> 14) + 1
    return (
        not job.next
        and cells <= MOST_CELLS
        and _within(source, range(window.start))
        and _within(target_hull(job), window)
        and target.pixel_stride >= job.channels
        and target.row_stride >= job.x.outputs * target.pixel_stride
        and target.item_stride >= job.y.outputs * target.row_stride
        and not (boxed and (boxes.address != BOXES or boxes.count_address not in (0, COUNT)))
        and not (boxed and BOXES + job.items * boxes.stride + 20 > TENSORS)
    )


def _ends_within(sim, cycles):
    deadline = sim.now + cycles
    while not sim.irq and sim.now < deadline:
        sim.step(100)
    return sim.irq


def _run_on_a_budget(sim):
    def traffic():
        return sim.read_register(registers.WORDS_READ), sim.read_register(registers.WORDS_WRITTEN)

    if _ends_within(sim, BUDGET):
        return sim.finish()
    seen, deadline = traffic(), sim.now + 8 * PATIENCE
    while not _ends_within(sim, 1000) and traffic() == seen:
        assert sim.now < deadline, "the block has hung"
    abort(sim)
    ended_first = sim.irq
    assert _ends_within(sim, ABORT_CYCLES), "the abort did not end the chain"
    outcome = sim.finish()
    assert outcome.fault or ended_first, "the abort was lost"
    return outcome


def run_damaged(sim, job, memory, descriptor):
    """Returns how the job ended. Only the sound job's target is in the write window; all else is guard bytes."""
    config, before, window = sim.config, memory.copy(), whole_words(target_hull(job), sim.config)
    before[DESCRIPTOR : DESCRIPTOR + DESCRIPTOR_BYTES] = list(descriptor)
    before = np.resize(before, sim.memory_bytes)
    sim.write(0, before)
    set_window(sim, window)
    sim.start(DESCRIPTOR)
    refused = legality.objection(descriptor, config)
    modelled = refused or _predictable(Job.from_bytes(descriptor), config, window)
    outcome = sim.finish() if modelled else _run_on_a_budget(sim)
    after = sim.read(0, len(before))
    changed = np.flatnonzero(after != before)
    assert not len(changed) or window.start <= changed[0] <= changed[-1] < window.stop
    if not modelled:
        return outcome.fault.name if outcome.fault else "result, not modelled"
    story = refused or Job.from_bytes(descriptor)
    expected = run_chain(config, before, DESCRIPTOR)
    assert (outcome.fault, outcome.descriptor) == (expected.fault, DESCRIPTOR), story
    if refused or not expected.fault:
        assert np.array_equal(after, before) and outcome.bad_box == expected.bad_box, story
    return Fault.ILLEGAL_DESCRIPTOR.name if expected.fault else "result, equal to the model"
