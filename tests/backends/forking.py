import subprocess
import sys
from textwrap import indent

_PROGRAM = """
import os, signal, sys, threading
import numpy as np, alignpool
x = np.random.default_rng(0).integers(-128, 128, (1, 12, 12, 4), np.int8)
def is_right(device):
    return np.array_equal(device.max_pool(x, 2), x.reshape(1, 6, 2, 6, 2, 4).max((2, 4)))
with alignpool.open({opening}) as device:
    assert is_right(device)
{before}
    if not os.fork():
        signal.alarm(30)  # a deadlock must not outlive the test
        try:
            print(is_right(device))
        except alignpool.DeviceError as error:
            print(error)
        sys.exit()  # closes the device and runs every finalizer
    assert os.wait()[1] == 0
{after}
    assert is_right(device)
"""


def answer_in_child(opening, before="", after=""):
    """What a forked child gets from its parent's device: "True" for the right bytes, or else the refusal.

    The parent must get the right bytes both before the child's life and after it.
    """
    program = _PROGRAM.format(opening=opening, before=indent(before, "    "), after=indent(after, "    "))
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
