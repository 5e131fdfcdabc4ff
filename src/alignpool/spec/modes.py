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
    return (job.kind == Kind.ROI_ALIGN) | (job.kind == Kind.ROI_POOL)


def cached(job: Fields) -> Truth:
    """The boxes are sorted by place and share the pixel cache. Each tile of channels goes through all of them."""
    return has_boxes(job) & job.boxes.cached


def has_tail(job: Fields) -> Truth:
    """The descriptor goes on past `next`, with the boxes and the extension."""
    return job.kind != Kind.WINDOW


def step(job: Fields, name: AxisName) -> Number:
    """A window job's step, with `POSITION_FRACTION` fraction bits."""
    axis, more = getattr(job, name), getattr(job.extension, name)
    return more.step_low | (axis.step | more.step_high << 32) << (formats.POSITION_FRACTION - formats.STEP_FRACTION)


def extent(job: Fields, name: AxisName) -> Number:
    """A window job's extent, with `WEIGHT_FRACTION` fraction bits."""
    return getattr(job, name).extent | getattr(job.extension, name).extent_high << 23


def padding_after(job: Fields, name: AxisName) -> Number:
    return getattr(job, name).padding_after | getattr(job.extension, name).padding_high << 9


def rounds_corners(job: Fields) -> Truth:
    """RoiPool: a box's corners are rounded to whole cells, and its bins are windows."""
    return job.kind == Kind.ROI_POOL


def interpolates(job: Fields) -> Truth:
    """RoiAlign and resize: a span is the two neighbours of a sample, and goes through the bilinear MAC."""
    return (job.kind == Kind.ROI_ALIGN) | job.extension.interpolate


def max_of_samples(job: Fields) -> Truth:
    """RoiAlign's max mode. A maximum does not commute with the interpolation down, so the pass across may not reduce.

    A strip is then one bin, its columns are that bin's samples, and they meet in the accumulator of the pass down.
    """
    return (job.kind == Kind.ROI_ALIGN) & (job.average == 0)


def fits_taps(job: Fields, name: AxisName, taps: int) -> Truth:
    """No window of the axis has more cells than that."""
    cells, longest = extent(job, name) >> formats.WEIGHT_FRACTION, max(taps - 1, 0)
    is_whole = extent(job, name) & ((1 << formats.WEIGHT_FRACTION) - 1) == 0
    return (cells >> 3 == 0) & ((cells & 7 < longest) | ((cells & 7 == longest) & is_whole))  # no long compare


def long_average(job: Fields, config: Config) -> Truth:
    """An average whose windows are too long for the pooling engine, on either axis."""
    short = fits_taps(job, "y", config.taps) & fits_taps(job, "x", config.taps)
    return job.average & (interpolates(job) == 0) & (short == 0)


def slides(job: Fields, name: AxisName, config: Config) -> Truth:
    """The axis' windows go through the pooling engine."""
    # A step below one cell can repeat a window, and without a new cell the engine is one tap short.
    may_repeat = step(job, name) >> formats.POSITION_FRACTION == 0
    fits = (may_repeat == 0) | fits_taps(job, name, config.taps - 1)
    return getattr(job, name).slide & fits & (long_average(job, config) == 0)


def centres_codes(job: Fields, config: Config) -> Truth:
    """The passes add up each code less the zero point, and the zero point is put back before the mean is taken.

    Padding then adds nothing, so it is counted without being walked, and a cell can be taken off a sum again.
    """
    return long_average(job, config) & config.long_windows


def runs_sum(job: Fields, name: AxisName, config: Config) -> Truth:
    """A window's sum is that of the window before, less the cells that have left and plus those that have entered."""
    return getattr(job, name).slide & centres_codes(job, config)


def keeps_cells(job: Fields, name: AxisName, config: Config) -> Truth:
    """A span takes the cells that it shares with the one before from the history. Otherwise it loads them all."""
    return interpolates(job) | slides(job, name, config)


def shortens_tile(job_takes_max: Truth, samples_minus_1: Number, config: Config) -> Truth:
    """With `max_of_samples`, a bin's samples across must all fit the line buffers, so many take a `short_tile`."""
    return job_takes_max & (samples_minus_1 >= config.line_words // config.max_tile)


def short_tile(config: Config) -> int:
    """The longest tile, in words, with which the most samples of a bin fit the line buffers."""
    return config.line_words // formats.MAX_SAMPLES
