"""One pass of the datapath, used across and then down: the bilinear MAC or the pooling engine, then the accumulator."""

from typing import NamedTuple

from alignpool.golden.axis_walker import Spans
from alignpool.golden.bilinear_mac import Values, interpolate
from alignpool.golden.bin_accumulator import accumulate
from alignpool.golden.pooling_engine import reduce_windows
from alignpool.spec import modes
from alignpool.spec.descriptor import Job
from alignpool.spec.formats import VALUE_FRACTION


class Pass(NamedTuple):
    """What a pass works out, each as its own axis × the other axis × channels, with `VALUE_FRACTION` fraction bits."""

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
        if fraction < VALUE_FRACTION:
            samples <<= VALUE_FRACTION - fraction
    return Pass(samples, accumulate(samples, spans_per_total, job.average))
