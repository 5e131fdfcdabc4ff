"""One pass of the datapath, used across and then down: the bilinear MAC or the pooling engine, then the accumulator."""

from typing import NamedTuple

import numpy as np

from alignpool.golden.axis_walker import Spans
from alignpool.golden.bilinear_mac import Values, interpolate
from alignpool.golden.bin_accumulator import accumulate, value_fraction
from alignpool.golden.pooling_engine import reduce_windows
from alignpool.spec import modes
from alignpool.spec.descriptor import Job


class Pass(NamedTuple):
    """What a pass works out, each as its own axis × the other axis × channels, with the `value_fraction`."""

    samples: Values
    """One for each span: its interpolation, or the sum or maximum of its window."""
    totals: Values
    """From the bin accumulator: the sum or maximum of each run of samples."""


def run_pass(job: Job, cells: Values, fraction: int, walk: Spans, spans_per_total: int) -> Pass:
    """The spans of `walk` index the first axis of `cells`, whose values have `fraction` fraction bits."""
    if modes.interpolates(job):
        samples = interpolate(cells[walk.low], cells[walk.high], walk.weight[:, None, None], fraction)
    else:
        samples = reduce_windows(cells, walk.low, walk.high, job.average)
        if job.extension.long_bins:
            samples = samples.astype(np.int64, copy=False)
        if gained := value_fraction(job) - fraction:
            samples <<= gained
    return Pass(samples, accumulate(samples, spans_per_total, job.average))
