"""From a view to its jobs. These functions are pure, and the C driver follows the same rules."""

from dataclasses import replace

from alignpool.host import samples, tiling
from alignpool.host.views import View, moved
from alignpool.host.windows import Piece, Windows, ceil_div, cut, most_covered, phases, trimmed
from alignpool.spec import formats
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Axis, AxisExtension, Extension, Job, Kind, Tensor

MAX_UNEVEN_OUTPUTS = 256  # beyond these, the rounding of the step could add up to a wrong edge


def longest_window(config: Config, average: bool) -> int:
    """In cells along an axis."""
    if config.long_windows:
        return min(formats.MAX_LONG_WINDOW, config.max_size)
    return min(formats.MAX_WINDOW, config.max_size, config.max_count if average else formats.MAX_WINDOW)


def most_outputs(windows: Windows, config: Config) -> int:
    """How many undilated windows one job takes."""
    if windows.sampled:
        return windows.outputs
    if windows.stride > longest_window(config, average=False) * windows.unit:
        return 1
    most = min(windows.outputs, config.max_size)
    if windows.unit > 1:
        most = min(most, MAX_UNEVEN_OUTPUTS if config.uneven_bins else 1)
    if windows.size > config.max_size:
        room = (config.max_size - 1) * windows.unit + 1 - windows.kernel
        most = min(most, max(room, 0) // windows.stride + 1)
    return most


def job_pieces(windows: Windows, job: Job, config: Config) -> list[Piece]:
    """Pieces of one axis that each fit a descriptor."""
    pieces = []
    for phase in phases(windows):
        if windows.sampled:
            pieces += samples.snapped(phase)
            continue
        too_long = phase.windows.cells > longest_window(config, job.average)
        for part in trimmed(phase, job.count_padding) if too_long else [phase]:
            outputs, most = part.windows.outputs, most_outputs(part.windows, config)
            pieces += [cut(part, start, min(start + most, outputs)) for start in range(0, outputs, most)]
    return pieces


def _extent(windows: Windows) -> int:
    """An uneven bin's extent rounds down, so that an end on a cell's border stays there."""
    if windows.unit > 1 and not windows.sampled:
        return (windows.kernel << formats.WEIGHT_FRACTION) // windows.unit - 1
    return ((windows.kernel - 1) << formats.WEIGHT_FRACTION) // windows.unit


def _fits_taps(windows: Windows, config: Config) -> bool:
    return _extent(windows) <= (config.taps - 1) << formats.WEIGHT_FRACTION


def is_long_average(job: Job, rows: Windows, columns: Windows, config: Config) -> bool:
    """As `modes.long_average`: neither axis then goes through the pooling engine."""
    return (
        job.average and not job.extension.interpolate and not (_fits_taps(rows, config) and _fits_taps(columns, config))
    )


def slides(windows: Windows, long_average: bool, config: Config) -> bool:
    """Whether a window should build on the one before. A running sum takes two steps for each cell of the stride."""
    if windows.sampled or not windows.overlap or config.taps == 1:
        return False
    if long_average:
        return config.long_windows and 2 * windows.stride < windows.kernel
    return _fits_taps(windows, config)


def _axis(windows: Windows, slide: bool) -> tuple[Axis, AxisExtension]:
    """Origin and step round up, so that a start on a cell's border stays there."""
    step = ceil_div(windows.stride << formats.STEP_FRACTION, windows.unit)
    step_low = 0
    if windows.sampled:
        step, step_low = divmod(windows.stride, 1 << (formats.POSITION_FRACTION - formats.STEP_FRACTION))
    step_high, step = divmod(step, 1 << 32)
    extent_high, extent = divmod(_extent(windows), 1 << 23)
    padding_high, padding_after = divmod(windows.padding_after, 1 << 9)
    axis = Axis(
        size=windows.size,
        slide=slide,
        outputs=windows.outputs,
        origin=ceil_div(windows.origin << formats.ORIGIN_FRACTION, windows.unit),
        step=step,
        extent=extent,
        padding_after=padding_after,
    )
    more = AxisExtension(step_low=step_low, step_high=step_high, extent_high=extent_high, padding_high=padding_high)
    return axis, more


def part_of(tensor: Tensor, rows: range, columns: range, config: Config) -> Tensor:
    """Some rows and columns of a tensor. Addresses wrap as they do in the hardware."""
    wrap = 1 << config.offset_bits
    return Tensor(
        address=(tensor.address + rows.start * tensor.row_stride + columns.start * tensor.pixel_stride) % wrap,
        pixel_stride=tensor.pixel_stride * columns.step,
        row_stride=tensor.row_stride * rows.step % wrap,
        item_stride=tensor.item_stride,
    )


def _job(view: View, y: Piece, x: Piece, config: Config) -> Job:
    job, rows, columns = view.job, y.windows, x.windows
    long_average = is_long_average(job, rows, columns, config)
    y_axis, y_more = _axis(rows, slides(rows, long_average, config))
    x_axis, x_more = _axis(columns, slides(columns, long_average, config) and not job.packed)
    count = max(most_covered(rows, job.count_padding), most_covered(columns, job.count_padding) << job.packed)
    extension = replace(job.extension, y=y_more, x=x_more, long_bins=job.average and count > config.max_count)
    tile, strip = tiling.for_windows(view.channels, columns, job.packed, config)
    return replace(
        job,
        kind=Kind.WINDOW if extension == Extension() else Kind.EXTENDED_WINDOW,
        tile=tile,
        strip=strip,
        channels=view.channels,
        items=view.items,
        y=y_axis,
        x=x_axis,
        source=part_of(view.source, y.source, x.source, config),
        target=part_of(view.target, y.target, x.target, config),
        extension=extension,
    )


def most_channels(channels: int, config: Config) -> int:
    """How many of a pixel's channels one job takes."""
    limit = 1 << config.channel_bits
    return channels if channels < limit else limit // 2


def window_jobs(view: View, config: Config) -> list[Job]:
    """By channels, then down, then across."""
    down, across = (job_pieces(windows, view.job, config) for windows in (view.rows, view.columns))
    most, jobs = most_channels(view.channels, config), []
    for first in range(0, view.channels, most):
        source, target = moved(view.source, first << view.job.packed), moved(view.target, first)
        part = view._replace(source=source, target=target, channels=min(view.channels - first, most))
        jobs += [_job(part, y, x, config) for y in down for x in across]
    return jobs
