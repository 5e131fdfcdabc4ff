import dataclasses

import numpy as np

from alignpool.spec.descriptor import Axis, Job, Tensor

PIXELS, DATA = 16, 0x400
RAMP = np.repeat(np.arange(PIXELS, dtype=np.uint8), 4)


def shift_job(**fields):
    """In place, each pixel of a rising row takes its right neighbour's value. So the row tells how often it ran."""
    row = Tensor(address=DATA, pixel_stride=4, row_stride=4 * PIXELS)
    x = Axis(size=PIXELS, outputs=PIXELS, step=1 << 23, extent=1 << 14)
    job = Job(y=Axis(size=1, outputs=1), x=x, source=row, target=row, tile=1, strip=PIXELS, channels=4, items=1)
    return np.frombuffer(dataclasses.replace(job, low=0x80, high=0x7F, **fields).to_bytes(), np.uint8)


def shifted(runs):
    return np.minimum(RAMP + runs, PIXELS - 1)
