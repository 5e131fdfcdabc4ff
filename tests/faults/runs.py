"""Steps that the fault tests share. The bench itself checks the bus's rules, `irq` and `idle` in every cycle."""

import numpy as np

from alignpool.spec import registers
from alignpool.spec.bitfields import pack
from alignpool.spec.registers import Control, Fault
from tests.hdl.jobs import DESCRIPTOR


def run(sim, memory, descriptor=DESCRIPTOR):
    """The outcome, and the memory afterwards."""
    sim.write(0, memory)
    return sim.run(descriptor), sim.read(0, len(memory))


def check(sim, case):
    outcome, memory = run(sim, case.before)
    assert (outcome.fault, outcome.descriptor, outcome.bad_box) == (Fault.NONE, DESCRIPTOR, case.bad_box), case.job
    assert np.array_equal(memory, case.after), case.job
    return outcome


def abort(sim):
    sim.write_register(registers.CONTROL, pack(Control(abort=True)))


def set_window(sim, window):
    sim.write_register(registers.WINDOW_FIRST, window[0])
    sim.write_register(registers.WINDOW_LAST, window[-1])


def open_window(sim):
    set_window(sim, range(1 << 32))
