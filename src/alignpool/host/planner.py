"""From geometry and addresses to jobs. These functions are pure, and the C driver follows the same rules."""

from dataclasses import replace

from alignpool.host.windows import Piece, Windows, ceil_div, cut, phases
from alignpool.spec import formats
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Axis, Job, Tensor

LEAST_TILE = 8  # shorter bursts waste the bus, so a wide map is cut into strips instead
LEAST_LAST_TILE = 4  # a row of the pass down lasts at least this many cycles
MAX_UNEVEN_OUTPUTS = 256  # beyond these, the rounding of the step could add up to a wrong edge


def _even_share(total: int, most: int) -> int:
    return ceil_div(total, ceil_div(total, most))


def tiled(job: Job, config: Config) -> Job:
    """The job with the tile and strip that suit its channels and output width."""
    words = ceil_div(job.channels, config.lanes)
    wanted = min(max(config.line_words // job.x.outputs, LEAST_TILE), config.max_tile >> job.packed)
    even = _even_share(words, wanted)
    tile = next((t for t in range(even, LEAST_LAST_TILE - 1, -1) if not 0 < words % t < LEAST_LAST_TILE), even)
    return replace(job, tile=tile, strip=_even_share(job.x.outputs, config.line_words // tile))


def _most_outputs(windows: Windows, config: Config) -> int:
    """How many undilated windows one job takes."""
    most = windows.outputs
    if windows.unit > 1:
        most = MAX_UNEVEN_OUTPUTS if config.uneven_bins else 1
    if windows.size > config.max_size:
        room = (config.max_size - 1) * windows.unit + 1 - windows.kernel
        most = min(most, max(room, 0) // windows.stride + 1)
    return most


def job_pieces(windows: Windows, config: Config) -> list[Piece]:
    """Pieces of one axis that each fit a descriptor."""
    pieces = []
    for phase in phases(windows):
        outputs, most = phase.windows.outputs, _most_outputs(phase.windows, config)
        pieces += [cut(phase, start, min(start + most, outputs)) for start in range(0, outputs, most)]
    return pieces


def window_axis(windows: Windows, taps: int, count_padding: bool) -> Axis:
    """Origin and step round up and an uneven extent rounds down, so that an edge on a cell's border stays there."""
    extent = (windows.kernel - 1) << formats.WEIGHT_FRACTION
    if windows.unit > 1:
        extent = (windows.kernel << formats.WEIGHT_FRACTION) // windows.unit - 1
    return Axis(
        size=windows.size,
        slide=windows.overlap and extent <= (taps - 1) << formats.WEIGHT_FRACTION,
        outputs=windows.outputs,
        origin=ceil_div(windows.origin << formats.ORIGIN_FRACTION, windows.unit),
        step=ceil_div(windows.stride << formats.STEP_FRACTION, windows.unit),
        extent=extent,
        padding_after=windows.padding_after if count_padding else 0,
    )


def view(tensor: Tensor, rows: range, columns: range, config: Config) -> Tensor:
    """Some rows and columns of a tensor. Addresses wrap as they do in the hardware."""
    wrap = 1 << config.offset_bits
    return Tensor(
        address=(tensor.address + rows.start * tensor.row_stride + columns.start * tensor.pixel_stride) % wrap,
        pixel_stride=tensor.pixel_stride * columns.step,
        row_stride=tensor.row_stride * rows.step % wrap,
        item_stride=tensor.item_stride,
    )


def window_jobs(whole: Job, rows: Windows, columns: Windows, config: Config) -> list[Job]:
    """The jobs of one pooling layer. `whole` has every field but the axes, the tile and the strip."""
    across = job_pieces(columns, config)
    jobs = [
        replace(
            whole,
            y=window_axis(y.windows, config.taps, whole.count_padding),
            x=window_axis(x.windows, 0 if whole.packed else config.taps, whole.count_padding),
            source=view(whole.source, y.source, x.source, config),
            target=view(whole.target, y.target, x.target, config),
        )
        for y in job_pieces(rows, config)
        for x in across
    ]
    return [tiled(job, config) for job in jobs]
