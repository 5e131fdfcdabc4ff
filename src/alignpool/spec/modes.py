"""What a descriptor asks of the hardware: where its grid comes from, how each axis samples, and how long a tile is.

The RTL, the golden model and the checker all decode a job with these rules. Each evaluates on a `Job`'s integers
and on the Amaranth values of the same names, so they use `&`, `|` and `== 0`, never `and`, `or` and `not`.
"""

from typing import TYPE_CHECKING, Literal, TypeAlias

from alignpool.spec import formats
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job, Kind

if TYPE_CHECKING:
    from amaranth.hdl import Value
    from amaranth.lib.wiring import PureInterface

AxisName: TypeAlias = Literal["y", "x"]
Fields: TypeAlias = "Job | PureInterface"
Number: TypeAlias = "int | Value"
Truth: TypeAlias = "bool | Value"

AXES: tuple[AxisName, AxisName] = ("y", "x")


def has_boxes(job: Fields) -> Truth:
    """Each item is a box, whose grid the coordinate-scaling unit works out. Otherwise the descriptor holds the grid."""
    return job.kind != Kind.WINDOW


def rounds_corners(job: Fields) -> Truth:
    """RoiPool: a box's corners are rounded to whole cells, and its bins are windows."""
    return job.kind == Kind.ROI_POOL


def interpolates(job: Fields) -> Truth:
    """RoiAlign: a span is the two neighbours of a sample, and goes through the bilinear MAC."""
    return job.kind == Kind.ROI_ALIGN


def max_of_samples(job: Fields) -> Truth:
    """RoiAlign's max mode. A maximum does not commute with the interpolation down, so the pass across may not reduce.

    A strip is then one bin, its columns are that bin's samples, and they meet in the accumulator of the pass down.
    """
    return interpolates(job) & (job.average == 0)


def slides(job: Fields, name: AxisName, config: Config) -> Truth:
    """The axis' windows go through the pooling engine: its `slide` flag, except where that would change the result."""
    axis, cell = getattr(job, name), 1 << formats.WEIGHT_FRACTION
    # A step below one cell can repeat a window, and without a new cell the engine is one tap short.
    unfit = (axis.step < 1 << formats.STEP_FRACTION) & (axis.extent > max(config.taps - 2, 0) * cell)
    if name == "y":
        # The engine of the pass down has only the fraction bits of a sum of this many values across.
        most = 1 << formats.count_shift(config.taps)
        halved = job.packed & (job.x.extent > (most // 2 - 1) * cell)
        unfit |= job.average & (halved | (job.x.extent > (most - 1) * cell))
    return axis.slide & (unfit == 0)


def keeps_cells(job: Fields, name: AxisName, config: Config) -> Truth:
    """A span takes the cells that it shares with the one before from the history. Otherwise it loads them all."""
    return interpolates(job) | slides(job, name, config)


def shortens_tile(job_takes_max: Truth, samples_minus_1: Number, config: Config) -> Truth:
    """With `max_of_samples`, a bin's samples across must all fit the line buffers, so many take a `short_tile`."""
    return job_takes_max & (samples_minus_1 >= config.line_words // config.max_tile)


def short_tile(config: Config) -> int:
    """The longest tile, in words, with which the most samples of a bin fit the line buffers."""
    return config.line_words // formats.MAX_SAMPLES
